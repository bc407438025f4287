package step

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

var kindNames = strings.Fields(`unknown creates drops renames detaches attaches alters adds-column modifies-column renames-column
	drops-column expires deletes overwrites rewrites merges inserts copies refreshes maintains`)

func TestEffects(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1": "",
		"CREATE OR REPLACE TABLE t ENGINE = Log AS SELECT 1 FROM u":        "drops db.t; creates db.t; copies db.t",
		"CREATE TABLE t ENGINE = Log EMPTY AS SELECT 1":                    "creates db.t",
		"DROP TABLE a, other.b":                                            "drops db.a; drops other.b",
		"EXCHANGE TABLES a AND b":                                          "renames db.a; renames db.b",
		"TRUNCATE ALL TABLES FROM shop":                                    "deletes shop",
		"truncate tables from if exists shop like 'e%'":                    "deletes shop",
		"DELETE FROM t WHERE id = 1 SETTINGS a = 1":                        "deletes db.t where id = 1",
		"ALTER TABLE t UPDATE a = f(b, 1), c = 2 WHERE id > 3":             "overwrites db.t a where id > 3; overwrites db.t c where id > 3",
		"UPDATE t SET a = 1 WHERE b":                                       "overwrites db.t a where b",
		"ALTER TABLE t ADD COLUMN IF NOT EXISTS n.a Int8, DROP COLUMN b":   "adds-column db.t n.a; drops-column db.t b",
		"ALTER TABLE t MODIFY QUERY SELECT a, comment, update AS u FROM q": "alters db.t",
		"ALTER TABLE t MOVE PARTITION 1 TO TABLE u":                        "deletes db.t; copies db.u",
		"ALTER TABLE t MOVE PARTITION 1 TO DISK 'cold'":                    "maintains db.t",
		"ALTER TABLE t INVENT SOMETHING":                                   "unknown db.t",
		"INSERT INTO t (a) VALUES (1)":                                     "inserts db.t",
		"INSERT INTO t (a) SELECT a FROM u WHERE a > 1 GROUP BY a":         "copies db.t where a > 1",
		"INSERT INTO t FROM INFILE 'rows.csv'":                             "unknown db.t",
		"OPTIMIZE TABLE t FINAL":                                           "merges db.t",
		"OPTIMIZE TABLE t DEDUPLICATE BY id":                               "deletes db.t",
		"SYSTEM DROP DNS CACHE":                                            "maintains",
		"SYSTEM DROP REPLICA 'r1'":                                         "unknown",
		"RESTORE TABLE t FROM Disk('backups', '1.zip')":                    "unknown",
	} {
		var got []string
		for _, e := range Of(source.Statement{SQL: sql, Database: "db"}).Effects {
			text := fmt.Sprint(kindNames[e.Kind], " ", e.Object, " ", e.Column)
			if e.Condition.IsSet() {
				text += " where " + e.Condition.String()
			}
			got = append(got, strings.Join(strings.Fields(text), " "))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestShowHidesSecretsAndComments(t *testing.T) {
	s := Of(source.Statement{SQL: "CREATE USER app -- was 'hunter1'\nIDENTIFIED BY 'hunter2'"})
	if shown := s.Show().SQL; strings.Contains(shown, "hunter") || !strings.Contains(shown, "IDENTIFIED BY") {
		t.Errorf("got %q", shown)
	}
}

func TestEnterSetsOnlyWhatDiffers(t *testing.T) {
	var script Session
	script.Enter(SessionOf(source.Statement{Database: "shop", Settings: []string{"a = 1", "b = 2"}}))
	got := script.Enter(SessionOf(source.Statement{Database: "shop", Settings: []string{"a = 1", "b = 3"}}))
	if len(got) != 1 || got[0] != "SET b = 3" {
		t.Errorf("got %q", got)
	}
}

func effectOf(sql string) Effect {
	effects := Of(source.Statement{SQL: sql, Database: "db"}).Effects
	return effects[len(effects)-1]
}

func TestColumnDefinitions(t *testing.T) {
	for action, want := range map[string]ddl.Column{
		"ADD COLUMN IF NOT EXISTS n.a Int8 DEFAULT 1 AFTER b": {Name: "n.a", Type: "Int8", DefaultKind: "DEFAULT", Default: "1"},
		"MODIFY COLUMN a String SETTINGS mutations_sync = 2":  {Name: "a", Type: "String"},
		"ALTER COLUMN a TYPE String FIRST":                    {Name: "a", Type: "String"},
		"MODIFY COLUMN a TTL d + 1":                           {Name: "a", TTL: "d + 1"},
		"MODIFY COLUMN a CODEC(ZSTD)":                         {Name: "a", Codec: "CODEC(ZSTD)"},
		"MODIFY COLUMN a REMOVE TTL":                          {Name: "a"},
		"MODIFY COLUMN a AFTER b":                             {Name: "a"},
	} {
		if got := effectOf("ALTER TABLE t " + action).Definition; got != want {
			t.Errorf("%s: got %+v, want %+v", action, got, want)
		}
	}
}

func TestPartitions(t *testing.T) {
	for sql, want := range map[string]string{
		"ALTER TABLE t DROP PARTITION ALL":                            "ALL",
		"ALTER TABLE t REPLACE PARTITION (1, 2) FROM u":               "(1, 2)",
		"ALTER TABLE t UPDATE a = 1 IN PARTITION ID '7' WHERE b":      "ID '7'",
		"ALTER TABLE t DELETE WHERE partition > 1":                    "",
		"OPTIMIZE TABLE t PARTITION 202401 FINAL DEDUPLICATE BY a":    "202401",
		"INSERT INTO t SELECT partition FROM u":                       "",
		"CREATE TABLE t ENGINE = MergeTree PARTITION BY a CLONE AS u": "",
	} {
		if got := effectOf(sql).Partition; got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestAsksEmpty(t *testing.T) {
	isEmpty := func(literal string) bool { return literal == "" || literal == "0" }
	for where, want := range map[string]bool{
		"a = ''": true, "id > 5 AND a IS NULL": true, "a != ''": false, "a = 'x'": false, "b = ''": false, "a = '' OR id = 5": false,
	} {
		if got := effectOf("UPDATE t SET a = 'y' WHERE "+where).Condition.AsksEmpty("a", isEmpty); got != want {
			t.Errorf("%s: got %v", where, got)
		}
	}
}
