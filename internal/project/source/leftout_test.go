package source

import (
	"strings"
	"testing"
)

const dropEvents = "DROP TABLE IF EXISTS events"

func TestAChangeCannotLeaveOutItsOwnMigration(t *testing.T) {
	history := files{"db/1_init.up.sql": createEvents, "other/s.sql": "CREATE TABLE o (id UInt8) ENGINE = Log"}
	for _, config := range []string{
		"exclude: db/2_drop.up.sql", "exclude: db", "exclude: db/1_init.up.sql", "schema: other", "schema: db/1_init.up.sql", "baseline: db/2_drop.up.sql",
	} {
		for name, base := range map[string]files{"first file": history, "edited file": history.with(files{"chgate.yml": ""})} {
			t.Run(name+" "+config, func(t *testing.T) {
				change := mustLoad(t, base, history.with(files{"chgate.yml": config, "db/2_drop.up.sql": dropEvents}))
				equal(t, sqlOf(change.Migrations), []string{dropEvents})
				equal(t, change.Base.Statements[0].File, "db/1_init.up.sql")
				equal(t, len(change.Edited), 0)
			})
		}
	}
}

func TestAnExclusionCountsOnceItIsMerged(t *testing.T) {
	base := files{"chgate.yml": "exclude: db/debug*", "db/s.sql": createEvents}
	equal(t, mustLoad(t, base, base.with(files{"db/debug.sql": dropEvents})).Unchanged(), true)
}

func TestAFirstFileMayLeaveOutAnotherDatabase(t *testing.T) {
	base := files{"ch/s.sql": createEvents, "pg/1_a.up.sql": "CREATE TABLE events (id serial)"}
	change := mustLoad(t, base, base.with(files{"chgate.yml": "schema: ch", "pg/2_b.up.sql": dropEvents}))
	equal(t, change.Unchanged(), true)
	equal(t, change.Unlisted, nil)
}

func TestAnEditedFileIsCheckedWhateverItIsCalled(t *testing.T) {
	edited := strings.Replace(createEvents, "UInt64", "UInt8", 1)
	base := files{"chgate.yml": "", "a.sql": createEvents, "b.sql": "B"}
	for _, config := range []string{"exclude: a.sql", "schema: b.sql", "baseline: a.sql"} {
		change := mustLoad(t, base, base.with(files{"chgate.yml": config, "a.sql": edited}))
		equal(t, sqlOf(change.Base.Statements), []string{strings.TrimSuffix(createEvents, ";"), "B"})
		equal(t, sqlOf(change.Head.Statements), []string{strings.TrimSuffix(edited, ";"), "B"})
		equal(t, len(change.Edited)+len(change.Unlisted), 0)
	}
}

func TestAMovedFolderIsComparedWithTheOldOne(t *testing.T) {
	base := files{"chgate.yml": "schema: v1", "v1/1_a.up.sql": createEvents, "v1/2_b.up.sql": "B", "v1/audit.sql": "CREATE TABLE audit"}
	change := mustLoad(t, base, base.with(files{"chgate.yml": "schema: v2", "v2/1_a.up.sql": createEvents, "v2/2_b.up.sql": "B", "v2/3_c.up.sql": "C"}))
	equal(t, sqlOf(change.Migrations), []string{"C"})
	equal(t, change.Unlisted, []string{"v1/audit.sql"})
	equal(t, len(change.Edited), 0)
}

func TestLinkedFoldersAreReadOrRefused(t *testing.T) {
	project := files{"db/a.sql": "A", "db/more": "-> ../shared", "shared/b.sql": "B", "shared/back": "-> ../db", "shared/top": "-> .."}
	for _, config := range []string{"schema: db", `schema: "db/**/*.sql"`} {
		equal(t, sqlOf(sideOf(t, project.with(files{"chgate.yml": config})).Statements), []string{"A", "B"})
	}
	r := newRepo(t, project.with(files{"chgate.yml": "schema: db"}))
	both := []string{"db/a.sql:1 A", "shared/b.sql:1 B"}
	wantSides(t, Request{Dir: r.dir, Base: "main"}, both, both)

	outside := files{"db/a.sql": "A", "db/more": "-> " + t.TempDir()}
	_, err := tryLoad(t, nil, outside)
	wantInputError(t, err, "db/more is a link that leaves the repository")
	equal(t, sqlOf(sideOf(t, outside.with(files{"chgate.yml": "exclude: db/more"})).Statements), []string{"A"})
}

func TestANameThatIsARefAndAFolder(t *testing.T) {
	r := newRepo(t, files{"db/s.sql": "OLD"})
	files{"db/s.sql": "NEW", "main/db/s.sql": "COPY"}.writeTo(t, r.dir)
	request := func(base string) Request { return Request{Dir: r.dir, Base: base, Paths: []string{"db"}} }
	_, err := Load(t.Context(), request("main"))
	wantInputError(t, err, "write git:main for the ref, or ./main for the folder")
	wantSides(t, request("git:main"), []string{"db/s.sql:1 OLD"}, []string{"db/s.sql:1 NEW"})
	wantSides(t, request("./main"), []string{"db/s.sql:1 COPY"}, []string{"db/s.sql:1 NEW"})
}

func TestAFirstFileCannotHideWhatTheChangeDeletes(t *testing.T) {
	base := files{"v1/s.sql": createEvents, "v1/o.sql": "O"}
	for _, head := range []files{
		{"chgate.yml": "exclude: v1/s.sql", "v1/o.sql": "O"},
		{"chgate.yml": "schema: v2", "v2/s.sql": createEvents},
	} {
		equal(t, sqlOf(mustLoad(t, base, head).Base.Statements), []string{"O", strings.TrimSuffix(createEvents, ";")})
	}
}
