package survival

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

var kindNames = []string{"deleted", "expired", "volatile", "collapsed", "doubled", "revived", "unordered", "dropped", "overwritten", "crossed", "changed", "left behind"}

func object(sql string) *schema.Object {
	return &schema.Object{Object: *ddl.Parse(sql, "db").Object}
}

// reading is rows written as "1 a, 2 b", with _ for an empty text. What merges make of them follows a bar.
func reading(index int, table *schema.Object, text string) Reading {
	rows := func(text string) (t compare.Table) {
		for _, column := range table.Columns {
			t.Columns = append(t.Columns, compare.Column{Name: column.Name, Type: column.Type})
		}
		for row := range strings.SplitSeq(text, ",") {
			if cells := strings.Fields(row); len(cells) > 0 {
				t.Rows = append(t.Rows, strings.Split(strings.ReplaceAll(strings.Join(cells, " "), "_", ""), " "))
			}
		}
		return t
	}
	stored, merged, folds := strings.Cut(text, "|")
	if !folds {
		merged = stored
	}
	return Reading{Step: index, Table: table, Stored: rows(stored), Merged: rows(merged)}
}

// play follows a script. Its first line makes the base's table, and "SQL => rows" says what the statement's table then holds.
func play(script string) string {
	lines := strings.Split(strings.TrimSpace(script), "\n")
	sql, seeds, _ := strings.Cut(lines[0], "=>")
	table := object(sql)
	var steps []step.Step
	for _, line := range lines[1:] {
		sql, _, _ := strings.Cut(line, "=>")
		steps = append(steps, step.Of(source.Statement{SQL: sql, Database: "db"}))
	}
	h := NewHistory(timeline.Of(schema.New([]*schema.Object{table}), steps), steps, nil)
	h.Tables[0].Readings = []Reading{reading(Seeded, table, seeds)}
	definitions := map[*TableHistory]*schema.Object{h.Tables[0]: table}
	for i, line := range lines[1:] {
		for _, tracked := range h.Tables {
			if tracked.Dropped == i {
				tracked.Readings = append(tracked.Readings, Reading{Step: i})
			}
		}
		tracked := h.At(steps[i].Stmt.Name(), i+1)
		if steps[i].Stmt.Verb == ddl.Create {
			definitions[tracked] = object(steps[i].Stmt.SQL)
		}
		if _, rows, read := strings.Cut(line, "=>"); read {
			if columns, rest, altered := strings.Cut(rows, ":"); altered {
				definitions[tracked], rows = object("CREATE TABLE t "+columns), rest
			}
			tracked.Readings = append(tracked.Readings, reading(i, definitions[tracked], rows))
		}
	}
	var found []string
	for _, loss := range h.Losses() {
		found = append(found, strings.TrimSpace(fmt.Sprintf("%d %s %d %s", loss.Step, kindNames[loss.Kind], loss.Rows, strings.Join(loss.Columns, " "))))
	}
	return strings.Join(found, "; ")
}

func TestLosses(t *testing.T) {
	const (
		columns = "(id UInt64, kind String, n UInt64) "
		seeds   = "1 a 300, 2 b 400, 3 _ 500"
		plain   = "CREATE TABLE t " + columns + "ENGINE = MergeTree ORDER BY id => " + seeds + "\n"
		latest  = "CREATE TABLE t " + columns + "ENGINE = ReplacingMergeTree ORDER BY id => 1 a 300, 1 b 400 | 1 b 400\n"
		rollup  = "CREATE TABLE t (kind String, n UInt64) ENGINE = SummingMergeTree ORDER BY kind => a 10, a 20, b 50 | a 30, b 50\n"
		swap    = "\nEXCHANGE TABLES t AND u\nDROP TABLE u"
	)
	copyTo := func(definition, rows string) string {
		return "CREATE TABLE u " + definition + "\nINSERT INTO u SELECT * FROM t => " + rows
	}
	same := columns + "ENGINE = MergeTree ORDER BY kind"
	for name, c := range map[string]struct{ script, want string }{
		"a whole copy":            {plain + copyTo(same, seeds) + swap, ""},
		"a copy that filters":     {plain + copyTo(same, "1 a 300, 3 _ 500") + swap, "3 deleted 1"},
		"the old table is kept":   {plain + copyTo(same, "1 a 300") + "\nEXCHANGE TABLES t AND u", "2 left behind 2"},
		"a copy that repeats":     {plain + copyTo(same, seeds+", 2 b 400") + swap, "1 doubled 1"},
		"a copy that crosses":     {plain + copyTo(same, "300 a 1, 400 b 2, 500 _ 3") + swap, "1 crossed 3 id n"},
		"a copy that omits":       {plain + copyTo(same, "1 a 0, 2 b 0, 3 _ 0") + swap, "1 overwritten 3 n"},
		"a copy that computes":    {plain + copyTo(same, "1 A 300, 2 B 400, 3 _ 500") + swap, "1 changed 2 kind"},
		"a copy that renames":     {plain + copyTo("(id UInt64, sort String, n UInt64) ENGINE = Log", seeds) + swap, ""},
		"a copy into Memory":      {plain + copyTo(columns+"ENGINE = Memory", seeds) + swap, "3 volatile 3"},
		"a copy into a short key": {plain + copyTo(columns+"ENGINE = ReplacingMergeTree ORDER BY ()", seeds+" | 3 _ 500") + swap, "1 collapsed 2"},
		"a copy with a limit":     {plain + "CREATE TABLE u " + same + "\nINSERT INTO u SELECT * FROM t LIMIT 900 => " + seeds + swap, "1 deleted 0"},
		"an archive":              {plain + copyTo(same, "1 a 300") + "\nDELETE FROM t WHERE id = 1 => 2 b 400, 3 _ 500", ""},
		"two deletes":             {plain + "DELETE FROM t WHERE id = 1 => 2 b 400, 3 _ 500\nDELETE FROM t WHERE id = 2 => 3 _ 500", "0 deleted 1; 1 deleted 1"},
		"a delete of no seed":     {plain + "DELETE FROM t WHERE isBot(kind) => " + seeds, "0 deleted 0"},
		"a fill":                  {plain + "ALTER TABLE t UPDATE kind = 'x' WHERE kind = '' => 1 a 300, 2 b 400, 3 x 500", ""},
		"a constant":              {plain + "ALTER TABLE t UPDATE n = 7 WHERE id = 1 => 1 a 7, 2 b 400, 3 _ 500", "0 overwritten 1 n"},
		"arithmetic":              {plain + "ALTER TABLE t UPDATE n = n * 2 WHERE 1 => 1 a 600, 2 b 800, 3 _ 1000", "0 changed 3 n"},
		"a constant in an if":     {plain + "ALTER TABLE t UPDATE n = if(id = 1, 0, n) WHERE 1 => 1 a 0, 2 b 400, 3 _ 500", "0 overwritten 1 n"},
		"a narrower type":         {plain + "ALTER TABLE t MODIFY COLUMN n UInt8 => (id UInt64, kind String, n UInt8): 1 a 44, 2 b 144, 3 _ 244", "0 overwritten 3 n"},
		"a dropped column":        {plain + "ALTER TABLE t DROP COLUMN n => (id UInt64, kind String): 1 a, 2 b, 3 _", "0 dropped 3 n"},
		"a moved column":          {plain + "ALTER TABLE t DROP COLUMN n => (id UInt64, kind String, m UInt64): " + seeds, ""},
		"a dropped database":      {plain + "DROP DATABASE db", "0 deleted 3"},

		"the latest versions":       {latest + copyTo(columns+"ENGINE = ReplacingMergeTree ORDER BY id", "1 b 400") + swap, ""},
		"versions in any order":     {latest + copyTo(columns+"ENGINE = ReplacingMergeTree ORDER BY id", "1 a 300, 1 b 400 | 1 b 400") + swap, "1 unordered 1"},
		"versions that never merge": {latest + copyTo(same, "1 a 300, 1 b 400") + swap, "1 revived 1"},

		"a finer rollup":     {rollup + copyTo("(kind String, desk String, n UInt64) ENGINE = SummingMergeTree ORDER BY (kind, desk)", "a x 10, a y 20, b z 50") + swap, ""},
		"a rollup twice":     {rollup + "INSERT INTO t SELECT * FROM t => a 60, b 100", "0 doubled 2"},
		"a rollup, refilled": {rollup + "TRUNCATE TABLE t => \nINSERT INTO t SELECT * FROM raw => a 30", "0 deleted 1"},
	} {
		if got := play(c.script); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
