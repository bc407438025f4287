package history

import (
	"strings"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

func statements(text string) (all []source.Statement) {
	for sql := range strings.SplitSeq(text, ";") {
		if sql != "" {
			all = append(all, source.Statement{SQL: sql, Database: "default", Migration: true})
		}
	}
	return all
}

func TestEditsThatNoSchemaShows(t *testing.T) {
	const seed = "INSERT INTO t VALUES (1);"
	for _, c := range []struct{ was, is, why string }{
		{"ALTER TABLE t DELETE WHERE a", "ALTER TABLE t DELETE WHERE a SETTINGS mutations_sync = 2", ""},
		{"ALTER TABLE t DELETE WHERE a", "ALTER TABLE t DELETE WHERE b", "never get what line"},
		{"", "TRUNCATE TABLE t", "never get what line"},
		{"ALTER TABLE t DELETE WHERE a", "", ""},
		{seed + "ALTER TABLE t DELETE WHERE a", seed, "other rows in default.t"},
		{seed + "INSERT INTO t VALUES (2)", "INSERT INTO t VALUES (2), (1)", ""},
		{seed, "", "other rows in default.t"},
		{"INSERT INTO gone VALUES (1)", "", ""},
		{"INSERT INTO t SELECT a FROM u", "", ""},
		{"INSERT INTO t SELECT number FROM numbers(3)", "", "other rows"},
		{"INSERT INTO t SELECT a FROM u", "INSERT INTO t SELECT b FROM u", "never get what line"},
		{"GRANT SELECT ON t TO a", "GRANT SELECT ON t TO b", "rights"},
		{"ALTER TABLE t ADD COLUMN a UInt8", "ALTER TABLE t ON CLUSTER c ADD COLUMN a UInt8", "other nodes"},
		{"ALTER TABLE t ADD COLUMN a UInt8", "ALTER TABLE t ADD COLUMN IF NOT EXISTS a UInt8", ""},
	} {
		change := &source.Change{Edited: []source.Edit{{Was: statements(c.was), Is: statements(c.is)}}, Head: source.Side{Statements: statements(c.is)}}
		var why string
		for _, harm := range Judge(change, Evidence{Exists: func(name ddl.Name) bool { return name.Object != "gone" }}).Harms {
			why = harm.Why
		}
		if (why == "") != (c.why == "") || !strings.Contains(why, c.why) {
			t.Errorf("%q to %q gives %q, want %q", c.was, c.is, why, c.why)
		}
	}
}
