package source

import (
	"fmt"
	"strings"
	"testing"
)

func refusalsOf(c *Change) string {
	var places []string
	for _, f := range c.RefusedEdits() {
		places = append(places, fmt.Sprintf("%s:%d", f.File, f.Line))
	}
	for _, f := range c.RefusedFolders() {
		places = append(places, "folder at "+f.File)
	}
	return strings.Join(places, ", ")
}

// edited is the same files, with a text replaced in all of them.
func (f files) edited(old, text string) files {
	all := files{}
	for name, content := range f {
		all[name] = strings.ReplaceAll(content, old, text)
	}
	return all
}

func TestEditsThatAToolRefuses(t *testing.T) {
	const sql = "A;\n-- a tpyo\nB;\n"
	var (
		flyway    = files{"V1__a.sql": sql, "V2__b.sql": "C", "R__v.sql": "-- view\nR"}
		chkit     = files{"1_a.sql": chkitTag + sql}
		plain     = files{"db/migrations/1_a.sql": sql, "db/migrations/2_b.sql": "C"}
		npm       = plain.with(files{"package.json": `{"dependencies": {"clickhouse-migrations": "^1.4.0"}}`})
		pypi      = plain.with(files{"db/requirements.txt": "clickhouse-migrations==0.9\n"})
		elsewhere = plain.with(files{"package.json": `{"scripts": {"m": "clickhouse-migrations migrate --migrations-home=./ch"}}`})
		named     = plain.with(files{"chgate.yml": "runner: clickhouse-migrations"})
		own       = flyway.with(files{"chgate.yml": "runner: own"})
		liquibase = files{"log.sql": "--liquibase formatted sql\n--property name:db value:shop\n--changeset a:1\n--comment: why\n" +
			sql + "C ${db};\n--rollback UNDO\n"}
	)
	typoFixed := func(f files) files { return f.edited("tpyo", "typo") }
	for name, c := range map[string]struct {
		base, head files
		want       string
	}{
		"Flyway, comment":            {flyway, typoFixed(flyway), "V1__a.sql:2"},
		"Flyway, spacing":            {flyway, flyway.edited("B;", "B ;"), "V1__a.sql:3"},
		"Flyway, line ends":          {flyway, flyway.edited("A;\n", "\uFEFFA;\r\n\r\n"), ""},
		"Flyway, repeatable":         {flyway, flyway.edited("view", "a view"), ""},
		"Flyway, first removed":      {flyway, files{"V2__b.sql": "C", "R__v.sql": "R"}, "V1__a.sql:1"},
		"Flyway, last removed":       {flyway, files{"V1__a.sql": sql, "R__v.sql": "R"}, ""},
		"Flyway, squashed":           {flyway, files{"B2__all.sql": sql + "C", "R__v.sql": "R"}, ""},
		"Flyway, folder moved":       {files{"a/V1__a.sql": sql}, files{"b/V1__a.sql": sql}, ""},
		"Flyway, repaired":           {files{"V1__a.sql": "A 'x"}, files{"V1__a.sql": "A 'x'"}, ""},
		"Flyway, unreadable removed": {files{"V1__a.sql": "A 'x", "V2__b.sql": "C"}, files{"V2__b.sql": "C"}, ""},
		"a runner of its own":        {own, typoFixed(own), ""},
		"a runner that it brings":    {flyway.with(files{"chgate.yml": ""}), typoFixed(own), "V1__a.sql:2"},
		"chkit, comment":             {chkit, typoFixed(chkit), "1_a.sql:3"},
		"chkit, line ends":           {chkit, chkit.edited("\n", "\r\n"), "1_a.sql:1"},
		"no tool":                    {plain, typoFixed(plain), ""},
		"npm, comment":               {npm, typoFixed(npm), "db/migrations/1_a.sql:2"},
		"npm, removed":               {npm, files{"db/migrations/1_a.sql": sql}, "db/migrations/2_b.sql:1"},
		"npm, for another folder":    {elsewhere, typoFixed(elsewhere), ""},
		"PyPI, comment":              {pypi, typoFixed(pypi), "db/migrations/1_a.sql:2"},
		"named in chgate.yml":        {named, typoFixed(named), "db/migrations/1_a.sql:2"},
		"Liquibase, comment":         {liquibase, typoFixed(liquibase), "log.sql:6"},
		"Liquibase, spacing":         {liquibase, liquibase.edited("B;", "B\n ;"), ""},
		"Liquibase, its own lines":   {liquibase, liquibase.edited("why", "because").edited("UNDO", "BACK"), ""},
		"Liquibase, property":        {liquibase, liquibase.edited("shop", "store"), "log.sql:3"},
		"Liquibase, waived":          {liquibase, typoFixed(liquibase).edited("--comment: why", "--validCheckSum: ANY"), ""},
		"Liquibase, appended":        {liquibase, liquibase.edited("UNDO\n", "UNDO\n\n--changeset a:2\n-- note\nD;\n"), ""},
		"Liquibase, note above":      {liquibase, liquibase.edited("UNDO\n", "UNDO\n-- note\n--changeset a:2\nD;\n"), "log.sql:10"},
		"goose, version 0":           {nil, files{"000_a.sql": gooseUp + "A;"}, "folder at 000_a.sql"},
		"goose, version 0 applied":   {files{"0_a.sql": gooseUp + "A;"}, files{"0_a.sql": gooseUp + "A;", "1_b.sql": gooseUp + "B;"}, ""},
	} {
		if got := refusalsOf(mustLoad(t, c.base, c.head)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLineEndsOfACheckoutAreNoEdit(t *testing.T) {
	committed := files{"1_a.sql": chkitTag + "A;\n", "2_b.sql": "B;\n"}
	r := newRepo(t, committed)
	for _, c := range []struct{ converted, want string }{{"1_a.sql", "1_a.sql:1"}, {"2_b.sql", ""}} {
		files{c.converted: committed[c.converted]}.edited("\n", "\r\n").writeTo(t, r.dir)
		change, err := Load(t.Context(), Request{Dir: r.dir, Base: "main"})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, refusalsOf(change), c.want)
	}
}

func TestAtlasSumCountsWhole(t *testing.T) {
	side := sideOf(t, files{"1_a.sql": "A;\n", "atlas.sum": ""})
	written, err := side.NextMigration("b", []string{"B"}, nil, testTime)
	if err != nil {
		t.Fatal(err)
	}
	current := files{"1_a.sql": "A;\n", written[0].Path: written[0].Text, written[1].Path: written[1].Text}
	withSum := func(sum string) files { return current.with(files{"atlas.sum": sum}) }
	_, fileLines, _ := strings.Cut(current["atlas.sum"], "\n")
	for name, c := range map[string]struct {
		base, head files
		want       string
	}{
		"current":           {nil, current, ""},
		"line ends":         {current, withSum(strings.ReplaceAll(current["atlas.sum"], "\n", "\r\n")), ""},
		"first line":        {current, withSum("h1:old\n" + fileLines), "folder at atlas.sum"},
		"spare line":        {current, withSum(current["atlas.sum"] + "3_c.sql h1:x\n"), "folder at atlas.sum"},
		"file edited":       {current, current.edited("A;", "A; -- why"), "folder at 1_a.sql"},
		"files added":       {current, current.with(files{"3_c.sql": "C", "4_d.sql": "D"}), "folder at 3_c.sql"},
		"sum deleted":       {current, files{"1_a.sql": "A;\n", "2_b.sql": "B;\n"}, "folder at 1_a.sql"},
		"stale in the base": {withSum("h1:old\n"), withSum("h1:old\n").with(files{"3_c.sql": "C"}), ""},
		"stale anew":        {withSum("h1:old\n"), withSum("h1:other\n"), "folder at 1_a.sql"},
	} {
		if got := refusalsOf(mustLoad(t, c.base, c.head)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestGaps(t *testing.T) {
	const formatted = "--liquibase formatted sql\n"
	var (
		goose     = files{"db/1_a.sql": gooseUp + createEvents, "db/2_old.go": "old"}
		flyway    = files{"src/main/resources/db/migration/V1__a.sql": createEvents + " -- ${known}"}
		rails     = files{"db/structure.sql": createEvents}
		twoDumps  = files{"chgate.yml": "schema: db/events.sql", "db/events.sql": createEvents, "db/schema.rb": ""}
		apart     = files{"schema/dump.sql": createEvents}
		changelog = files{"db/sql/a.sql": formatted + "--changeset a:1\nA;", "db/master.xml": `<include file="sql/a.sql"/>`}
		liquibase = files{"db/a.sql": formatted + "--changeset a:1\n--precondition-sql-check expectedResult:0 SELECT 0\nA;"}
		atlas     = files{"1_a.sql": "A", "atlas.sum": ""}
	)
	for _, c := range []struct {
		base       files
		file, text string
		line       int // 0 for no gap
	}{
		{goose, "db/3_trim.go", "", 1},
		{goose, "db/3_trim_test.go", "", 0},
		{goose, "db/2fa.go", "", 0},
		{goose, "db/embed.go", "", 0},
		{goose, "db/2_old.go", "reformatted", 0},
		{goose, "db/3_notes.md", "", 0},
		{goose, "app/migrations/0003_x.py", "events", 0},
		{goose, "app/clickhouse/migrations/0003_x.py", "", 1},
		{goose.with(files{"chgate.yml": "exclude: db/*.go"}), "db/3_trim.go", "", 0},
		{flyway, "src/main/java/db/migration/V2__Trim.java", "", 1},
		{flyway, "src/main/java/pg/migration/V2__Trim.java", "", 0},
		{flyway, "src/main/resources/db/migration/V2__b.sql", "B;\n-- see ${other}", 2},
		{flyway, "src/main/resources/db/migration/V2__b.sql", "B '${other}'; -- ${other} ${known}", 0},
		{rails, "db/migrate/20260101_trim.rb", "", 1},
		{rails, "lib/20260101_trim.rb", "", 0},
		{twoDumps, "db/migrate/20260101_trim.rb", "events", 0},
		{twoDumps, "db/migrate/20260101_trim.rb", "MergeTree", 1},
		{twoDumps, "db/click_house/migrate/main/20260101_trim.rb", "", 1},
		{apart, "alembic/versions/ae1027a6acf3_trim.py", "op.drop_column('events', 'x')", 1},
		{apart, "alembic/versions/ae1027a6acf3_trim.py", "op.drop_column('users', 'x')", 0},
		{changelog, "db/master.xml", `<include file="sql/a.sql"/><changeSet id="2"><dropTable/></changeSet>`, 1},
		{changelog, "db/master.xml", `<changeSet id="1"><sqlFile path="sql/a.sql"/></changeSet>`, 0},
		{changelog, "db/sql/b.sql", formatted + "--changeset a:2\nB;", 2},
		{liquibase, "db/b.sql", formatted + "--changeset a:2\nB;", 0},
		{liquibase, "db/b.sql", formatted + "--changeset a:2 context:eu\nB;", 2},
		{liquibase, "db/b.sql", liquibase["db/a.sql"], 3},
		{atlas, "2_b.sql", "-- atlas:txtar\n\n-- checks.sql --\nSELECT 1;\n-- migration.sql --\nB;", 3},
		{atlas, "2_b.sql", "-- atlas:txtar\n\n-- migration.sql --\nB;", 0},
	} {
		var got, want []Place
		for _, gap := range mustLoad(t, c.base, c.base.with(files{c.file: c.text})).Gaps {
			got = append(got, Place{gap.File, gap.Line})
		}
		if c.line > 0 {
			want = []Place{{c.file, c.line}}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s with %q: got %v, want %v", c.file, c.text, got, want)
		}
	}
}

func TestAnotherToolsMarkIsOnlyAComment(t *testing.T) {
	for name, header := range map[string]string{"1_a.up.sql": "", "V1__a.sql": "", "1_a.sql": gooseUp, "2_a.sql": chkitTag} {
		side := sideOf(t, files{name: header + "A;\n-- migrate:down\nB;\n"})
		equal(t, sqlOf(side.Statements), []string{"A", "B"})
	}
}

func TestAFileThatGolangMigratePassesOver(t *testing.T) {
	base := files{"1_a.up.sql": createEvents}
	equal(t, mustLoad(t, base, base.with(files{"2_b.UP.sql": addNote})).Ignored, []Stray{{"2_b.UP.sql", "golang-migrate", true}})
}
