package source

import (
	"strings"
	"testing"
	"time"

	"chgate/internal/sql/lex"
)

const (
	gooseUp  = "-- +goose Up\n"
	dbmateUp = "-- migrate:up\n"
	chkitTag = "-- chkit-migration-format: v1\n"
)

func TestLayouts(t *testing.T) {
	for name, c := range map[string]struct {
		files
		kinds, order string
	}{
		"golang-migrate": {files{"m/10_b.up.sql": "B", "m/9_a.up.SQL": "A", "m/9_a.down.sql": "'"}, "m golang-migrate", "A B"},
		"goose": {files{
			"m/10_b.sql": gooseUp + "-- +goose StatementBegin\nB\n-- +goose StatementEnd\nC;\n-- +goose down\n'", "m/9_a.sql": gooseUp + "A;",
		}, "m goose", "A B C"},
		"dbmate": {files{
			"db/m/10_a.sql": dbmateUp + "A\n-- migrate:down\nX\n-- migrate:up transaction:false\nB\n-- migrate:down\nX", "db/m/9_c.sql": dbmateUp + "C",
			"db/schema.sql": "X;\n--\n-- Dbmate schema migrations\n--\n",
		}, "db/m dbmate", "A B C"},
		"flyway": {files{
			"migration/V1.10__c.sql": "C", "migration/old/V1_9__b.sql": "B", "migration/V1__a.sql": "A", "migration/V2__d.sql": "D",
			"migration/R__view.sql": "R", "migration/U2__d.sql": "X", "migration/B1__all.sql": "X", "migration/B2__all.sql": "X",
		}, "migration flyway", "A B C D R"},
		"flyway from a baseline": {files{"B5__all.sql": "A", "V6__b.sql": "B"}, ". flyway", "A B"},
		"atlas": {files{
			"m/atlas.sum": "", "m/10.sql": "-- atlas:delimiter \\n\\n\n\nA\n\nB", "m/11_all.sql": "-- atlas:checkpoint\n\nX",
			"m/9_c.sql": "-- atlas:txtar\n\n-- checks.sql --\nX;\n-- migration.sql --\nC;\n-- down.sql --\nX;",
		}, "m atlas", "A B C"},
		"chkit":               {files{"m/10_a.sql": chkitTag + "A", "m/9_b.sql": "B"}, "m chkit", "A B"},
		"named folder":        {files{"migrations/ch/v10_b.sql": "B", "migrations/ch/v9-a.sql": "A"}, "migrations/ch migrations", "A B"},
		"ALTER":               {files{"schemas/10.sql": "ALTER TABLE", "schemas/9.sql": "A"}, "schemas migrations", "A ALTER TABLE"},
		"numbered schema":     {files{"schemas/01.sql": "GRANT ALTER TABLE -- ; ALTER TABLE"}, ". declarative", "GRANT ALTER TABLE"},
		"initdb":              {files{"migrate/docker-entrypoint-initdb.d/01_a.sql": "A"}, ". declarative", "A"},
		"pinned migrations":   {files{"chgate.yml": "layout: migrations", "b.sql": "B", "a.sql": "A"}, ". migrations", "A B"},
		"pinned declarative":  {files{"chgate.yml": "layout: declarative", "1_a.sql": gooseUp + "A\n-- +goose Down\nX", "1_a.down.sql": "X"}, ". declarative", "A"},
		"several in one path": {files{"chgate.yml": "baseline: z.sql", "z.sql": "A", "a.sql": "D", "m/1_a.up.sql": "B", "m/seed.sql": "X", "m/views.sql": "CREATE E", "n/V1__a.sql": "C"}, "m golang-migrate,n flyway,. declarative", "A B C D CREATE E"},
	} {
		t.Run(name, func(t *testing.T) {
			change := mustLoad(t, c.files, c.files)
			equal(t, strings.Join(kindsOf(change.Layouts), ","), c.kinds)
			equal(t, strings.Join(sqlOf(change.Head.Statements), " "), c.order)
			equal(t, change.Unchanged(), true)
		})
	}
}

func TestTheBaseDecidesTheLayout(t *testing.T) {
	declared := files{"db/01.sql": "A"}
	change := mustLoad(t, declared, declared.with(files{"db/01.sql": "B", "db/02.sql": "ALTER TABLE t"}))
	equal(t, kindsOf(change.Layouts), []string{". declarative"})
	equal(t, change.Migrations, nil)

	change = mustLoad(t, files{"chgate.yml": "", "1_a.up.sql": "A"}, files{"chgate.yml": "layout: declarative", "1_a.up.sql": "B"})
	equal(t, briefly(change.Edited), []Edit{{Place: Place{"1_a.up.sql", 1}}})
}

func TestCompareHistories(t *testing.T) {
	const one, three = gooseUp + "A;\nB ${X:-x};\n-- +goose Down\nUNDO;", gooseUp + "C;"
	base := files{"chgate.yml": "", "m/1_a.sql": one, "m/3_c.sql": three}
	for name, c := range map[string]struct {
		base, head files
		added      []string
		edited     []Edit
		misordered []Misorder
	}{
		"new":           {head: base.with(files{"m/10_e.sql": gooseUp + "E", "m/4_d.sql": gooseUp + "D"}), added: []string{"D", "E"}},
		"comment":       {head: base.with(files{"m/1_a.sql": gooseUp + "-- why\nA; B  ${X:-x}\n-- +goose Down\nOTHER;"})},
		"variable":      {head: base.with(files{"chgate.yml": "vars: {X: y}"})},
		"description":   {head: files{"m/1_a.sql": one, "m/003_better.sql": three}},
		"folder moved":  {head: files{"n/1_a.sql": one, "n/3_c.sql": three}},
		"edited":        {head: base.with(files{"m/1_a.sql": gooseUp + "A;\n\nZ;"}), edited: []Edit{{Place: Place{"m/1_a.sql", 4}}}},
		"appended":      {head: base.with(files{"m/3_c.sql": three + "\nD"}), edited: []Edit{{Place: Place{"m/3_c.sql", 3}}}},
		"cut short":     {head: base.with(files{"m/1_a.sql": gooseUp + "A;"}), edited: []Edit{{Place: Place{"m/1_a.sql", 3}, Removed: true}}},
		"removed":       {head: files{"m/1_a.sql": one}, edited: []Edit{{Place: Place{"m/3_c.sql", 2}, Kind: Deleted, Removed: true}}},
		"sorts before":  {head: base.with(files{"m/2_b.sql": "N"}), added: []string{"N"}, misordered: []Misorder{{File: "m/2_b.sql", Other: "m/3_c.sql"}}},
		"repeats":       {head: base.with(files{"m/03_a.sql": "N"}), added: []string{"N"}, misordered: []Misorder{{File: "m/03_a.sql", Other: "m/3_c.sql", Repeats: true}}},
		"two new alike": {head: base.with(files{"m/4_a.sql": "N", "m/4_b.sql": "O"}), added: []string{"N", "O"}, misordered: []Misorder{{File: "m/4_b.sql", Other: "m/4_a.sql", Repeats: true}}},
		"repaired":      {base: files{"1_a.up.sql": "A; B 'x"}, head: files{"1_a.up.sql": "A; B 'x'"}, added: []string{"B 'x'"}, edited: []Edit{{Place: Place{"1_a.up.sql", 1}, Kind: Repaired}}},
		"some unnumbered": {
			base:       files{"chgate.yml": "layout: migrations", "2.sql": "A", "b.sql": "B"},
			head:       files{"chgate.yml": "layout: migrations", "1.sql": "N", "2.sql": "A", "3.sql": "O", "a.sql": "P", "b.sql": "B"},
			added:      []string{"N", "O", "P"},
			misordered: []Misorder{{File: "1.sql", Other: "2.sql"}, {File: "a.sql", Other: "b.sql"}},
		},
		"repeatable": {
			base:  files{"V1__a.sql": "A", "R__v.sql": "R", "R__w.sql": "W"},
			head:  files{"V1__a.sql": "A", "V2__b.sql": "B", "R__v.sql": "R2", "R__w.sql": "W"},
			added: []string{"B", "R2"},
		},
		"baseline": {
			base:   files{"chgate.yml": "baseline: snap.sql", "snap.sql": "A;\nB", "1_a.up.sql": "C"},
			head:   files{"chgate.yml": "baseline: snap.sql", "snap.sql": "A;\nB2", "1_a.up.sql": "C"},
			edited: []Edit{{Place: Place{"snap.sql", 2}, Baseline: true}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.base == nil {
				c.base = base
			}
			change := mustLoad(t, c.base, c.head)
			equal(t, sqlOf(change.Migrations), c.added)
			equal(t, briefly(change.Edited), c.edited)
			for i := range change.Misordered {
				change.Misordered[i].Tool = nil
			}
			equal(t, change.Misordered, c.misordered)
		})
	}
}

var testTime = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

func TestNextMigrationLoadsBack(t *testing.T) {
	up := []string{"-- chgate:allow position-reset planned; once\nDROP TABLE q", "CREATE TABLE q COMMENT 'a;\n${G}'; -- done"}
	for want, base := range map[string]files{
		"m/010_new_group.up.sql m/010_new_group.down.sql":                           {"m/009_a.up.sql": "A; B"},
		"m/10_new_group_1.up.sql m/11_new_group_2.up.sql m/11_new_group_2.down.sql": {"m/9_a.up.sql": "A;"},
		"m/1772355600_new_group.up.sql m/1772355600_new_group.down.sql":             {"m/1700000000_a.up.sql": "A; B"},
		"m/00002_new_group.sql": {"m/00001_a.sql": gooseUp + "A;"},
		"m/20260301090000_new_group_1.sql m/20260301090001_new_group_2.sql": {"m/20250101000000_a.sql": dbmateUp + "A;"},
		"m/V1.10__new_group.sql":                     {"m/V1.9__a.sql": "A", "m/R__v.sql": "R"},
		"m/V2__new_group.sql m/U2__new_group.sql":    {"m/V1__a.sql": "A", "m/U1__a.sql": "X"},
		"m/20260301090000_new_group.sql m/atlas.sum": {"m/20250101000000.sql": "A", "m/atlas.sum": ""},
		"m/20270101000000_new_group.sql":             {"m/20261231235959_a.sql": chkitTag + "A"},
		"migrations/v006_new_group.sql":              {"migrations/v005_a.sql": "A"},
		"migrations/2026-03-01-new_group.sql":        {"migrations/2025-01-31-a.sql": "A"},
	} {
		t.Run(want, func(t *testing.T) {
			side := sideOf(t, base)
			written, err := side.NextMigration("new ../group", up, []string{"UNDO\nIT"}, testTime)
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			head := base.with(nil)
			for _, file := range written {
				names, head[file.Path] = append(names, file.Path), file.Text
			}
			equal(t, strings.Join(names, " "), want)
			change := mustLoad(t, base, head)
			var got []string
			for _, st := range change.Migrations {
				got = append(got, lex.Code(st.SQL).Key())
			}
			equal(t, got, []string{"DROP TABLE q", `CREATE TABLE q COMMENT 'a;\n${G}'`})
			equal(t, len(change.Migrations[0].Directives), 1)
			equal(t, len(change.Edited)+len(change.Misordered), 0)
			equal(t, kindsOf(change.Layouts), kindsOf(mustLoad(t, nil, base).Layouts))
		})
	}
}

func TestNextMigrationRefuses(t *testing.T) {
	for want, f := range map[string]files{
		"no folder of migrations":   {"s.sql": "A"},
		"several folders":           {"a/1_a.up.sql": "A", "b/1_a.up.sql": "B"},
		"10_x.sql, would sort befo": {"9_a.sql": dbmateUp + "A"},
		"2_x.up.sql already exists": {"chgate.yml": "exclude: 2_x.up.sql", "1_a.up.sql": "A", "2_x.up.sql": "B"},
	} {
		side := sideOf(t, f)
		_, err := side.NextMigration("x", []string{"B"}, nil, testTime)
		wantInputError(t, err, want)
	}
}

func TestLoadHistoriesBesideADeclaredSchema(t *testing.T) {
	dir := files{
		"chgate.yml": "{schema: schema, layout: declarative}", "schema/s.sql": "A",
		"ch/1_a.up.sql": "CREATE TABLE t ENGINE = MergeTree", "pg/7_a.up.sql": "CREATE TABLE t (id serial)",
	}.writeTo(t, t.TempDir())
	for folder, want := range map[string]string{"": "ch/2_x.up.sql", "pg": "pg/8_x.up.sql", "new/": "new/0001_x.sql"} {
		side, err := LoadHistories(t.Context(), Request{Head: dir}, folder)
		if err != nil {
			t.Fatal(err)
		}
		written, err := side.NextMigration("x", []string{"B"}, nil, testTime)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, written[0].Path, want)
	}
}
