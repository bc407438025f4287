package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"chgate/internal/check"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/sandbox"
)

func TestThePlanStopsClientsOnlyWhereNoOrderIsSafe(t *testing.T) {
	const (
		fed   = table + ";" + fedByClients
		other = ";CREATE TABLE u (id UInt64, a String) ENGINE = Log"
	)
	// Each step is its first two words, and then the tables whose clients it stops.
	cases := map[string]struct {
		edit []string
		want string
	}{
		"a query":             {[]string{fed, "SELECT id, a", "SELECT id, upper(a) AS a"}, "ALTER TABLE"},
		"a view's name":       {[]string{fed, "VIEW v", "VIEW w", "SELECT id, a", "SELECT id, upper(a) AS a"}, "RENAME TABLE, ALTER TABLE"},
		"a view's target":     {[]string{fed + other, "TO t", "TO u"}, "CREATE MATERIALIZED, DROP VIEW, RENAME TABLE"},
		"a view for another":  {[]string{fed + other, "v TO t", "w TO u"}, "CREATE MATERIALIZED, DROP VIEW"},
		"a Null table's kind": {[]string{fed, "ENGINE = Null", "ENGINE = Memory"}, "CREATE OR"},
		"a sharding key":      {[]string{sharded, "t, id)", "t, rand())"}, "CREATE OR"},
		"a view in two":       {[]string{fed, "FROM n", "FROM n WHERE id > 5;CREATE MATERIALIZED VIEW w TO t AS SELECT id, a FROM n WHERE id <= 5"}, "ALTER TABLE n, CREATE MATERIALIZED n"},
		"a Log table's kind":  {[]string{other[1:], "Log", "TinyLog"}, "CREATE TABLE u, INSERT INTO u, WITH (SELECT u, EXCHANGE TABLES u, RENAME TABLE u, ALTER TABLE u"},
		"a target's name":     {[]string{fed, "CREATE TABLE t", "-- chgate:renamed-from t\nCREATE TABLE u", "TO t", "TO u"}, "DROP VIEW n, RENAME TABLE n, CREATE MATERIALIZED n"},
	}
	err := check.WithServer(t.Context(), "26.3", &source.Change{}, check.Options{Sandbox: sandbox.Embedded}, func(server *deploy.Host) error {
		for name, c := range cases {
			m, err := check.Read(t.Context(), server, &source.Change{Base: side(c.edit[0]), Head: side(strings.NewReplacer(c.edit[1:]...).Replace(c.edit[0]))})
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if got := outline(m.Plan); got != c.want {
				t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func outline(steps []step.Step) string {
	var lines []string
	for _, s := range steps {
		words := slices.Clone(strings.Fields(s.Stmt.SQL)[:2])
		for _, name := range s.Stops {
			words = append(words, name.Object)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, ", ")
}
