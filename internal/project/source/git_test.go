package source

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

type repo struct {
	testing.TB
	dir string
}

func newRepo(t testing.TB, first files) repo {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	r := repo{t, t.TempDir()}
	r.git("init", "--initial-branch=main")
	if first != nil {
		r.commit(first)
	}
	return r
}

func (r repo) git(args ...string) string {
	r.Helper()
	options := []string{"-C", r.dir, "-c", "user.name=test", "-c", "user.email=test@example.invalid"}
	out, err := exec.Command("git", append(options, args...)...).CombinedOutput()
	if err != nil {
		r.Fatalf("git %s: %v\n%s", args[0], err, out)
	}
	return string(out)
}

func (r repo) commit(f files) {
	f.writeTo(r, r.dir)
	r.git("add", ".")
	r.git("commit", "--message=change")
}

func wantSides(t *testing.T, req Request, base, head []string) {
	t.Helper()
	change, err := Load(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, placedSQL(change.Base.Statements), base)
	equal(t, placedSQL(change.Head.Statements), head)
}

func TestMergeBaseAndWorkingTree(t *testing.T) {
	r := newRepo(t, files{".gitignore": "build/", "db/größe 1.sql": "A", "gone.sql": "GONE", "link.sql": "-> x.txt", "x.txt": "L"})
	r.git("branch", "feature")
	r.commit(files{"later.sql": "LATER"})
	r.git("switch", "feature")
	r.commit(files{"db/größe 1.sql": "A2"})
	files{"db/größe 1.sql": "A3", "new.sql": "NEW", "build/out.sql": "IGNORED"}.writeTo(t, r.dir)
	if err := os.Remove(filepath.Join(r.dir, "gone.sql")); err != nil {
		t.Fatal(err)
	}
	before := r.git("status", "--porcelain")

	base := []string{"db/größe 1.sql:1 A", "gone.sql:1 GONE", "link.sql:1 L"}
	working := []string{"db/größe 1.sql:1 A3", "link.sql:1 L", "new.sql:1 NEW"}
	wantSides(t, Request{Dir: r.dir}, base, working)
	wantSides(t, Request{Dir: r.dir, Head: "."}, base, working)
	wantSides(t, Request{Dir: filepath.Join(r.dir, "db")}, base, working)
	wantSides(t, Request{Dir: r.dir, Head: "feature", Paths: []string{"db"}}, base[:1], []string{"db/größe 1.sql:1 A2"})
	wantSides(t, Request{Dir: r.dir, Base: "main", Paths: []string{"later.sql"}}, []string{"later.sql:1 LATER"}, nil)
	equal(t, r.git("status", "--porcelain"), before)

	for _, ref := range []string{"nowhere", "--help", "main~9"} {
		_, err := Load(t.Context(), Request{Dir: r.dir, Base: ref})
		wantInputError(t, err, "is neither a directory nor a git ref")
	}
}

func TestDefaultBranch(t *testing.T) {
	r := newRepo(t, nil)
	files{"s.sql": "A"}.writeTo(t, r.dir)
	wantSides(t, Request{Dir: r.dir}, nil, []string{"s.sql:1 A"})

	r.commit(nil)
	r.git("branch", "--move", "develop")
	r.git("switch", "--create", "feature")
	r.commit(files{"s.sql": "B"})
	_, err := Load(t.Context(), Request{Dir: r.dir})
	wantInputError(t, err, "cannot tell which is the default branch")

	r.git("update-ref", "refs/remotes/origin/develop", "develop")
	r.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
	wantSides(t, Request{Dir: r.dir}, []string{"s.sql:1 A"}, []string{"s.sql:1 B"})

	r.git("switch", "--orphan", "unrelated")
	r.commit(files{"s.sql": "C"})
	_, err = Load(t.Context(), Request{Dir: r.dir})
	wantInputError(t, err, "share no commit")
}

func TestNearestConfigurationIsTheRoot(t *testing.T) {
	r := newRepo(t, files{"other.sql": "OTHER"})
	r.commit(files{"service/chgate.yml": "schema: db", "service/db/s.sql": "A"})
	dir := filepath.Join(r.dir, "service", "db")
	wantSides(t, Request{Dir: dir, Base: "HEAD"}, []string{"db/s.sql:1 A"}, []string{"db/s.sql:1 A"})
	wantSides(t, Request{Dir: dir, Base: "HEAD~"}, nil, []string{"db/s.sql:1 A"})
}

func TestBaseFolderInsideTheHead(t *testing.T) {
	r := newRepo(t, files{"s.sql": "B", "deployed/s.sql": "A"})
	wantSides(t, Request{Dir: r.dir, Base: "deployed"}, []string{"s.sql:1 A"}, []string{"s.sql:1 B"})
}

func TestRefHasTheSameGuards(t *testing.T) {
	r := newRepo(t, files{"big.sql": string(make([]byte, 17<<20)), "out.sql": "-> ../x.sql", "s.sql": "A"})
	_, err := LoadSide(t.Context(), Request{Dir: r.dir, Head: "HEAD", Paths: []string{"out.sql"}})
	wantInputError(t, err, "leaves the repository")

	r.git("rm", "big.sql", "out.sql")
	change, err := Load(t.Context(), Request{Dir: r.dir})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, len(change.Base.Faults), 2)
	equal(t, sqlOf(change.Base.Statements), []string{"A"})
}

func TestInterruptIsNotWrongUsage(t *testing.T) {
	r := newRepo(t, files{"s.sql": "A"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Load(ctx, Request{Dir: r.dir, Base: "main"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTheDateIsThatOfTheHeadsCommit(t *testing.T) {
	t.Setenv("GIT_COMMITTER_DATE", "2025-02-03T04:05:06Z")
	r := newRepo(t, files{"s.sql": "A", "chgate.yml": "production: p.yml", "p.yml": "version: 1"})
	for _, head := range []string{"", "git:main"} {
		change, err := Load(t.Context(), Request{Dir: r.dir, Base: "main", Head: head})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, change.Date.Unix(), 1738555506)
	}
}
