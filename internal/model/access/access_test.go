package access

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

func after(sql string) *Rights {
	var statements []source.Statement
	for text := range strings.SplitSeq(sql, "; ") {
		statements = append(statements, source.Statement{SQL: text, Database: "db"})
	}
	return Of(statements)
}

func TestGrants(t *testing.T) {
	for sql, want := range map[string]string{
		"grant select(x, `y z`), ALTER, insert on t, dictGet ON other.* to b, `a`": "[GRANT SELECT(x, `y z`) ON db.t " +
			"GRANT INSERT ON db.t GRANT dictGet ON other.*]",
		"GRANT ON CLUSTER c ALL PRIVILEGES ON * TO a@'%' WITH GRANT OPTION":         "[GRANT SELECT ON db.* GRANT INSERT ON db.* GRANT dictGet ON db.*]",
		"GRANT SELECT ON *.* TO a; REVOKE SELECT ON db.log_* FROM ALL EXCEPT b":     "[GRANT SELECT ON *.* REVOKE SELECT ON db.log_*]",
		"GRANT SELECT ON t TO a; REVOKE GRANT OPTION FOR SELECT ON t FROM a":        "[GRANT SELECT ON db.t]",
		"GRANT SELECT ON t TO a; GRANT INSERT ON t TO a WITH REPLACE OPTION":        "[GRANT INSERT ON db.t]",
		"GRANT SELECT ON t TO r; GRANT r TO s; CREATE USER a DEFAULT ROLE q, s":     "[GRANT SELECT ON db.t]",
		"GRANT SELECT ON t TO r; GRANT r TO a; REVOKE r FROM a":                     "[]",
		"GRANT SELECT ON t TO a; CREATE ROLE IF NOT EXISTS a":                       "[GRANT SELECT ON db.t]",
		"CREATE ROLE a; GRANT SELECT ON t TO a; CREATE ROLE OR REPLACE a":           "[]",
		"GRANT r TO a; DROP ROLE IF EXISTS q, r; GRANT SELECT ON t TO r":            "[]",
		"GRANT URL, FILE, SOURCES ON *.* TO a; GRANT READ ON S3 TO a; GRANT; DROP ": "[]",
	} {
		if got := fmt.Sprint(after(sql).Grants("a")); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestFilter(t *testing.T) {
	const own = "CREATE ROW POLICY p ON t FOR SELECT USING x = 1 TO a; "
	for sql, want := range map[string]string{
		own + "CREATE POLICY q ON db.* USING y TO ALL":                               "((x = 1) OR (y))",
		own + "CREATE POLICY q ON u, t AS RESTRICTIVE USING y TO r; GRANT r TO a":    "(y) AND ((x = 1))",
		own + "CREATE POLICY q ON t USING y TO ALL EXCEPT r; GRANT r TO a":           "((x = 1))",
		own + "ALTER POLICY p ON t RENAME TO q USING z; ALTER POLICY q ON t TO a, b": "((z))",
		own + "CREATE ROW POLICY IF NOT EXISTS p ON t USING z TO a":                  "((x = 1))",
		own + "CREATE ROW POLICY OR REPLACE p ON CLUSTER c ON t USING z TO a":        "((z))",
		own + "DROP ROW POLICY o, p ON db.t ON CLUSTER c":                            "",
		own + "DROP ROLE a; CREATE ROLE a":                                           "",
		own + "ALTER POLICY p ON t USING NONE":                                       "",
		"CREATE POLICY o ON u, p ON t USING x TO a":                                  "((x))",
	} {
		if got := Filter(after(sql).PoliciesOn(ddl.Name{Database: "db", Object: "t"}, "a")); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}
