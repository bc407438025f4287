package timeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

const baseScript = `CREATE DATABASE db; CREATE TABLE a (x Int8) ENGINE = Log; CREATE TABLE b (x Int8) ENGINE = Log;
	CREATE TABLE front AS a ENGINE = Distributed(c, db, a)`

func stepsOf(script string) []step.Step {
	var steps []step.Step
	for sql := range strings.SplitSeq(script, ";") {
		steps = append(steps, step.Of(source.Statement{SQL: sql, Database: "db"}))
	}
	return steps
}

func after(script string) *Timeline {
	var objects []*schema.Object
	for _, s := range stepsOf(baseScript) {
		objects = append(objects, &schema.Object{Object: *s.Stmt.Object})
	}
	return Of(schema.New(objects), stepsOf(script))
}

func named(object string) ddl.Name { return ddl.Name{Database: "db", Object: object} }

func TestNamesAtTheEnd(t *testing.T) {
	// Each result lists the tables that store rows, as "name in the base>name at the end".
	for script, want := range map[string]string{
		"RENAME TABLE a TO c":                                    "db.a>db.c db.b>db.b",
		"RENAME TABLE a TO tmp, b TO a, tmp TO b":                "db.a>db.b db.b>db.a",
		"RENAME TABLE IF EXISTS missing TO a":                    "db.a>db.a db.b>db.b",
		"EXCHANGE TABLES a AND b":                                "db.a>db.b db.b>db.a",
		"EXCHANGE TABLES a AND b; EXCHANGE TABLES b AND a":       "db.a>db.a db.b>db.b",
		"CREATE TABLE c AS a; EXCHANGE TABLES a AND c, b AND c":  "db.a>db.b db.b>db.c >db.a",
		"CREATE OR REPLACE TABLE a (y Int8) ENGINE = Log":        "db.a> db.b>db.b >db.a",
		"REPLACE TABLE a (y Int8) ENGINE = Log":                  "db.a> db.b>db.b >db.a",
		"CREATE TABLE IF NOT EXISTS a (y Int8) ENGINE = Log":     "db.a>db.a db.b>db.b",
		"DROP TABLE a, b; CREATE TABLE a (y Int8) ENGINE = Log":  "db.a> db.b> >db.a",
		"DETACH TABLE a; ATTACH TABLE a":                         "db.a>db.a db.b>db.b",
		"RENAME DATABASE db TO shop":                             "db.a>shop.a db.b>shop.b",
		"RENAME TABLE a TO other.a; DROP DATABASE db":            "db.a>other.a db.b>",
		"RENAME DATABASE db TO shop; DROP DATABASE IF EXISTS db": "db.a>shop.a db.b>shop.b",
	} {
		line := after(script)
		var got []string
		for _, table := range line.Tables() {
			last := table.NameAt(line.End())
			if table.MayStore() {
				got = append(got, fmt.Sprintf("%s>%s", table.Was, last))
			}
			if table.Dropped == Never && line.At(last, line.End()) != table {
				t.Errorf("%s: %s is not found by its last name", script, last)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestRebuild(t *testing.T) {
	line := after(`CREATE TABLE c AS a; INSERT INTO c SELECT * FROM front; EXCHANGE TABLES a AND c;
		INSERT INTO front VALUES (1); DROP TABLE c`)
	old, fresh := line.At(named("a"), 0), line.At(named("a"), line.End())
	if line.At(named("c"), 0) != nil || line.At(named("c"), 2) != fresh || line.At(named("c"), 3) != old {
		t.Error("db.c is to be free, then the new table, then the old one")
	}
	if fresh.Created != 0 || old.Dropped != 4 || old.Name != named("c") {
		t.Errorf("created at %d, dropped at %d as %s", fresh.Created, old.Dropped, old.Name)
	}
	if len(old.CopiedBy) != 1 || old.CopiedBy[0].Step != 1 || len(fresh.CopiedBy) > 0 {
		t.Errorf("the copy reads the old table through its front, but got %v and %v", old.CopiedBy, fresh.CopiedBy)
	}
	var kinds []step.Kind
	for _, e := range fresh.Effects {
		kinds = append(kinds, e.Kind)
	}
	if want := []step.Kind{step.Creates, step.Copies, step.Renames, step.Inserts}; !slices.Equal(kinds, want) {
		t.Errorf("the new table has the effects %v, want %v", kinds, want)
	}
}

func TestCreateAsSelect(t *testing.T) {
	line := after("CREATE OR REPLACE TABLE a ENGINE = Log AS SELECT * FROM a")
	old, fresh := line.At(named("a"), 0), line.At(named("a"), 1)
	if len(old.CopiedBy) != 1 || len(old.With(step.Copies)) > 0 || len(fresh.With(step.Copies)) != 1 {
		t.Errorf("the rows are to go from the old table to the new: %+v, %+v", old, fresh)
	}
	line = after("CREATE TABLE IF NOT EXISTS a ENGINE = Log AS SELECT * FROM b")
	if len(line.At(named("a"), 1).Effects) > 0 || len(line.At(named("b"), 1).CopiedBy) > 0 {
		t.Error("a CREATE that meets a table copies nothing")
	}
}

func TestEffectsOnADatabase(t *testing.T) {
	line := after("ALTER DATABASE db MODIFY COMMENT 'x'; TRUNCATE ALL TABLES FROM db")
	if effects := line.At(named("b"), 0).Effects; len(effects) != 1 || effects[0].Kind != step.DeletesRows {
		t.Errorf("got %+v", effects)
	}
}
