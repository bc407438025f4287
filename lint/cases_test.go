package lint_test

import (
	"cmp"
	"errors"
	"flag"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"chgate/internal/engine/process"
	"chgate/internal/testkit/kafkatest"
	"chgate/lint"
	"chgate/report"
	"chgate/sandbox"
)

var casesDir = flag.String("cases", "../testdata/cases", "the folder whose subfolders hold the cases")

// engines limits how many cases run at once: each has a ClickHouse of its own.
var engines = make(chan struct{}, 3)

// testCase is a change, as the folders base and head of an archive, and what checking it must give.
type testCase struct {
	name    string
	archive *txtar.Archive
	want    expectation
}

func loadCases(t *testing.T) []testCase {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(*casesDir, "*", "*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases in %s: %v", *casesDir, err)
	}
	var cases []testCase
	for _, file := range files {
		c := testCase{name: filepath.Base(filepath.Dir(file)) + "/" + strings.TrimSuffix(filepath.Base(file), ".txtar")}
		if c.archive, err = txtar.ParseFile(file); err != nil {
			t.Fatal(err)
		}
		if c.want, err = parseExpectation(c.file("expect.json")); err != nil {
			t.Fatalf("%s: expect.json: %v", file, err)
		}
		cases = append(cases, c)
	}
	return cases
}

func (c testCase) file(name string) []byte {
	for _, f := range c.archive.Files {
		if f.Name == name {
			return f.Data
		}
	}
	return nil
}

func TestCases(t *testing.T) {
	kind := sandbox.Kind(cmp.Or(os.Getenv("CHGATE_SANDBOX"), string(sandbox.Embedded)))
	pages := loadPages(t)
	for _, c := range loadCases(t) {
		if testing.Short() && !c.isInShortRun(pages) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if c.want.Keeper && kind == sandbox.Embedded && !process.HasZooKeeper() {
				if os.Getenv("CI") == "true" {
					t.Fatal("ZooKeeper is not installed, and CI must measure S3Queue")
				}
				t.Skip("ZooKeeper is not installed")
			}
			engines <- struct{}{}
			defer func() { <-engines }()
			r, exit := c.check(t, kind)
			t.Log("\n" + render(t, r, report.Text))
			c.want.verify(t, r, exit)
			// The pages quote the embedded engine, whose errors another version words otherwise.
			if kind == sandbox.Embedded {
				for _, p := range pages {
					p.verify(t, c, r)
				}
			}
		})
	}
}

// isInShortRun picks the cases that the rules' pages name, and by their names a steady fifth of the rest.
func (c testCase) isInShortRun(pages []page) bool {
	namesIt := func(p page) bool { return c.name == p.failing || c.name == p.clean }
	return slices.ContainsFunc(pages, namesIt) || crc32.ChecksumIEEE([]byte(c.name))%5 == 0
}

// check runs the case as the command does, and gives its exit code.
func (c testCase) check(t *testing.T, kind sandbox.Kind) (*report.Report, int) {
	t.Helper()
	dir := t.TempDir()
	if err := txtar.Write(c.archive, dir); err != nil {
		t.Fatal(err)
	}
	r, err := lint.Check(t.Context(), lint.Options{
		Dir: dir, Base: "base", Head: "head", Sandbox: kind,
		ClickHouse:  strings.Split(cmp.Or(c.want.ClickHouse, "26.3"), ","),
		LiveBrokers: c.want.Live.start(t),
	})
	switch _, usage := errors.AsType[*lint.UsageError](err); {
	case usage:
		return report.FromError(err), 2
	case err != nil:
		return report.FromError(err), 3
	case r.Verdict == report.Fail:
		return r, 1
	}
	return r, 0
}

func render(t *testing.T, r *report.Report, format report.Format) string {
	t.Helper()
	var out strings.Builder
	kafkatest.Must(t, report.Write(&out, format, r, report.Options{}))
	return out.String()
}
