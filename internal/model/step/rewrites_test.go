package step

import (
	"os"
	"path/filepath"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

func TestRewritesRows(t *testing.T) {
	for sql, want := range map[string]bool{
		"TRUNCATE t":                                           true,
		"TRUNCATE ALL TABLES FROM default":                     true,
		"DELETE FROM t WHERE id = 0":                           true,
		"ALTER TABLE t UPDATE id = 1 WHERE 1":                  true,
		"ALTER TABLE t ADD COLUMN a UInt8, DROP PARTITION ALL": true,
		"ALTER TABLE t ATTACH PARTITION 1 FROM u":              true,
		"ALTER TABLE t MATERIALIZE TTL":                        true,
		"OPTIMIZE TABLE t DEDUPLICATE":                         true,
		"OPTIMIZE TABLE t":                                     false,
		"ALTER TABLE t ADD COLUMN a UInt8":                     false,
		"ALTER TABLE t MATERIALIZE INDEX i":                    false,
		"INSERT INTO t SELECT * FROM u":                        false,
		"DROP TABLE t":                                         false,
	} {
		if got := RewritesRows(ddl.Parse(sql, "default")); got != want {
			t.Errorf("%s: got %v, want %v", sql, got, want)
		}
	}
}

func TestWhatADeclaredFileDoesToRowsIsRehearsed(t *testing.T) {
	const createEvents = "CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;"
	base := createEvents + "DELETE FROM events WHERE id = 0;"
	side := func(sql string) string {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "s.sql"), []byte(sql), 0o644); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	for added, want := range map[string]int{
		"TRUNCATE events": 1, "DELETE FROM events WHERE id = 0": 1, "ALTER TABLE events UPDATE id = 1 WHERE 1": 1,
		"ALTER TABLE events ADD COLUMN a UInt8, DROP PARTITION ALL": 1, "OPTIMIZE TABLE events DEDUPLICATE": 1, "TRUNCATE ALL TABLES FROM default": 1,
		"DROP TABLE events;" + createEvents: 2,
		"":                                  0, "ALTER TABLE events ADD COLUMN a UInt8": 0, "OPTIMIZE TABLE events": 0, "DROP TABLE events": 0,
		"CREATE TABLE fresh (id UInt8) ENGINE = Log; TRUNCATE fresh": 0,
	} {
		change, err := source.Load(t.Context(), source.Request{Base: side(base), Head: side(base + added), RewritesRows: RewritesRows})
		if err != nil {
			t.Fatal(err)
		}
		if len(change.Loose) != want {
			t.Errorf("adding %q gives %d steps, want %d", added, len(change.Loose), want)
		}
	}
}
