package source

import (
	"strings"
	"testing"

	"chgate/internal/project/migration"
	"chgate/internal/project/tree"
)

const (
	addNote   = "ALTER TABLE events ADD COLUMN note String"
	changelog = `--liquibase formatted sql
--property name:db value:shop
--changeset ann:1
A ${db};
--rollback UNDO
--rollback A;
--changeset ann:other dbms:postgresql
X;
--changeset "b b":2 endDelimiter:/ runOnChange:true
B
/
--ignoreLines:1
X
C
/* liquibase rollback
UNDO B;
*/
`
)

func TestLiquibaseGoesByChangeset(t *testing.T) {
	base := files{"db/log.sql": changelog}
	same := mustLoad(t, base, files{"db/log.sql": "\ufeff" + strings.ReplaceAll(changelog, "\n", "\r\n")})
	equal(t, same.Unchanged(), true)
	equal(t, placedSQL(same.Head.Statements), []string{"db/log.sql:4 A shop", "db/log.sql:10 B", "db/log.sql:14 C"})
	equal(t, placedSQL(same.Scripts[0].Down), []string{"db/log.sql:5 UNDO\nA"})
	equal(t, placedSQL(same.Scripts[1].Down), []string{"db/log.sql:16 UNDO B"})

	edit := func(old, text string) *Change {
		return mustLoad(t, base, files{"db/log.sql": strings.Replace(changelog, old, text, 1)})
	}
	inserted := edit("--changeset ann:other", "--changeset ann:3\nN;\n--rollback not required\n--changeset ann:other")
	equal(t, sqlOf(inserted.Migrations), []string{"N"})
	equal(t, len(inserted.Edited)+len(inserted.Misordered)+len(inserted.Scripts[1].Down), 0)
	equal(t, []bool{inserted.IsApplied(inserted.Head.Statements[0]), inserted.IsApplied(inserted.Head.Statements[1])}, []bool{true, false})
	equal(t, sqlOf(edit("\nC\n", "\nD\n").Migrations), []string{"B", "D"})
	equal(t, briefly(edit("A ${db}", "Z").Edited), []Edit{{Place: Place{"db/log.sql", 4}}})
	equal(t, edit("ann:1", "ann:9").Edited[0].Kind, Renumbered)
}

func TestLiquibaseFollowsItsChangelog(t *testing.T) {
	file := func(sql string) string { return "--liquibase formatted sql\n--changeset a:1\n" + sql }
	project := files{"db/sql/tables.sql": file("A"), "db/sql/alter.sql": file("B"), "db/changelog.xml": `<include file="sql/tables.sql"/><include file="sql/alter.sql"/>`}
	equal(t, sqlOf(sideOf(t, project).Statements), []string{"A", "B"})
}

func TestWrittenChangesetsAndSplitFilesLoadBack(t *testing.T) {
	for want, base := range map[string]files{
		"db/log.sql":                    {"db/log.sql": changelog},
		"db/002_More.sql":               {"db/001_a.sql": changelog},
		"db/20260301090000_more.up.sql": {"db/20240101000000_a.up.sql": "A\n--migration:split\nB"},
	} {
		side := sideOf(t, base)
		written, err := side.NextMigration("More", []string{"N", "O"}, []string{"UNDO\nO", "UNDO N"}, testTime)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, written[0].Path, want)
		head := base.with(nil)
		for _, file := range written {
			head[file.Path] = file.Text
		}
		change := mustLoad(t, base, head)
		equal(t, sqlOf(change.Migrations), []string{"N", "O"})
		equal(t, sqlOf(change.Scripts[len(change.Scripts)-1].Down), []string{"UNDO\nO", "UNDO N"})
		equal(t, len(change.Edited), 0)
	}
}

func TestPlaceholdersInAToolsOwnSpelling(t *testing.T) {
	side := sideOf(t, files{
		"chgate.yml": `vars: {DB: shop, "?R": Replicated, "%T%": events, ":String": no}`,
		"s.sql":      "A ?DB.%T% ?(R)MergeTree('?DB', '/p?DB=1') ?OTHER x::String",
	})
	equal(t, sqlOf(side.Statements), []string{"A shop.events ReplicatedMergeTree('shop', '/p?DB=1') ?OTHER x::String"})
}

func TestTheFirstMigrationAfterTheCreates(t *testing.T) {
	for _, first := range []string{"sql/001_events.sql", "sql/init.sql"} {
		base := files{first: createEvents}
		for sql, want := range map[string]int{addNote: 1, "TRUNCATE events": 1, "DROP TABLE events": 1, "CREATE TABLE other AS events": 0, "INSERT INTO events VALUES (1)": 0} {
			change := mustLoad(t, base, base.with(files{"sql/002_next.sql": sql}))
			if len(change.Migrations) != want || len(change.Edited) > 0 || want > 0 && change.Head.Statements[0].File != first {
				t.Errorf("%s, then %q: the steps are %q and the edits %v", first, sql, sqlOf(change.Migrations), change.Edited)
			}
		}
	}
}

func TestAHistoryStartsFromTheScriptThatItNeeds(t *testing.T) {
	for _, project := range []files{
		{"db/V2__note.sql": addNote, "db/init.sql": createEvents},
		{"db/002_note.sql": addNote, "db/init.sql": createEvents, "chgate.yml": "layout: migrations"},
		{"db/migrations/2_note.up.sql": addNote, "db/schema/events.sql": createEvents},
	} {
		change := mustLoad(t, project, project)
		equal(t, sqlOf(change.Head.Statements), []string{strings.TrimSuffix(createEvents, ";"), addNote})
		equal(t, change.Unchanged(), true)
	}
	late := files{"db/V2__note.sql": addNote}
	equal(t, mustLoad(t, late, late.with(files{"db/init.sql": createEvents})).Unchanged(), true)
}

func TestAFileThatTheToolIgnoresIsNotRun(t *testing.T) {
	base := files{"db/1_a.up.sql": createEvents}
	change := mustLoad(t, base, base.with(files{"db/2_b.sql": "CREATE TABLE b", "db/scratch.sql": dropEvents}))
	equal(t, change.Unchanged(), true)
	equal(t, change.Ignored, []Stray{{"db/2_b.sql", "golang-migrate", true}, {"db/scratch.sql", "golang-migrate", false}})
}

func TestVariantsAreReadApart(t *testing.T) {
	base := files{"cluster/1_a.up.sql": createEvents, "single/1_a.up.sql": createEvents, "logs/1_a.up.sql": "CREATE TABLE logs"}
	change := mustLoad(t, base, base.with(files{"single/2_b.up.sql": addNote}))
	folders := func(histories []migration.History) (all []string) {
		for _, h := range histories {
			all = append(all, h.Folder)
		}
		return all
	}
	equal(t, folders(change.Head.Histories), []string{"logs", "single"})
	equal(t, folders(change.Variants[0].Head.Histories), []string{"cluster", "logs"})
	equal(t, []bool{change.Unchanged(), change.Variants[0].Unchanged()}, []bool{false, true})
	_, err := LoadSide(t.Context(), Request{Head: base.writeTo(t, t.TempDir())})
	wantInputError(t, err, "cluster and single are forms of one history")
}

func TestKindsOfEdit(t *testing.T) {
	const depots = "CREATE TABLE depots (id UInt8) ENGINE = Log"
	base := files{"1_a.up.sql": createEvents, "2_b.up.sql": depots, "5_c.up.sql": addNote}
	all := createEvents + depots + ";" + addNote
	for name, c := range map[string]struct {
		base, head files
		kinds      []EditKind
		steps      []string
	}{
		"shifted up":      {head: files{"1_a.up.sql": createEvents, "5_b.up.sql": depots, "6_c.up.sql": addNote}, kinds: []EditKind{Changed, Renumbered}},
		"gap closed":      {head: files{"1_a.up.sql": createEvents, "2_b.up.sql": depots, "3_c.up.sql": addNote}, kinds: []EditKind{Renumbered}},
		"unnoticed":       {head: files{"1_a.up.sql": createEvents, "3_b.up.sql": depots, "5_c.up.sql": addNote}, kinds: []EditKind{Changed}},
		"twin":            {base: base.with(files{"5_d.up.sql": "D"}), head: base.with(files{"6_d.up.sql": "D2"}), kinds: []EditKind{Untwinned}, steps: []string{"D2"}},
		"squash and more": {head: files{"6_all.up.sql": all, "7_x.up.sql": "TRUNCATE events"}, kinds: []EditKind{Deleted, Deleted, Deleted, Squash}, steps: []string{"TRUNCATE events"}},
		"squash that destroys": {
			head: files{"6_all.up.sql": "DROP TABLE events;" + depots}, kinds: []EditKind{Deleted, Deleted, Deleted}, steps: []string{"DROP TABLE events", depots},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.base == nil {
				c.base = base
			}
			change := mustLoad(t, c.base, c.head)
			var kinds []EditKind
			for _, edit := range change.Edited {
				kinds = append(kinds, edit.Kind)
			}
			equal(t, kinds, c.kinds)
			equal(t, sqlOf(change.Migrations), c.steps)
			equal(t, change.Misordered, nil)
		})
	}
}

func FuzzChangelog(f *testing.F) {
	f.Add(changelog)
	f.Fuzz(func(t *testing.T, text string) {
		file := migration.File{Path: "log.sql", Text: "--liquibase formatted sql\n" + text}
		changesets, _ := migration.Named("liquibase").Sort(migration.Folder{Files: []migration.File{file}, Tree: tree.Empty()})
		for _, m := range changesets {
			for _, section := range []migration.Section{m.Section(migration.Up), m.Section(migration.Down)} {
				if last := section.Skipped + strings.Count(section.Text, "\n"); last > strings.Count(file.Text, "\n")+1 {
					t.Errorf("the changeset %s reaches line %d, past the file's end", m.ID, last)
				}
			}
		}
	})
}
