package imitate

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	_ "chgate/internal/testkit/realparts"
	"chgate/sandbox"
)

func TestEachFeatureIsFoundInItsExample(t *testing.T) {
	for _, f := range features {
		s := ddl.Parse(f.example, "default")
		if lacking := f.lackedThrough.Lacks(s); lacking == nil || !lacking.Inferred || !strings.Contains(lacking.Message, f.name) {
			t.Errorf("%s: %s gives %v", f.example, f.lackedThrough, lacking)
		}
		if lacking := (f.lackedThrough + 1).Lacks(s); lacking != nil {
			t.Errorf("%s: the next version gives %v", f.example, lacking)
		}
	}
}

func TestNamesAreNotTakenForFeatures(t *testing.T) {
	for _, sql := range []string{
		"CREATE TABLE lead (lag Int8, type text, stddev Float64, natural Int8) ENGINE = Memory COMMENT 'IS DISTINCT FROM'",
		"INSERT INTO lead (lag) VALUES (1)",
		"ALTER TABLE t UPDATE commit_on_select = 1, nats_stream = 2 WHERE kafka_sasl_username = 'a'",
		"CREATE TABLE t (x Int8, INDEX lag (x) TYPE minmax) ENGINE = MergeTree ORDER BY x",
		"CREATE VIEW v AS SELECT lagInFrame(x) OVER (), stddevPop(x) FROM a JOIN b ON a.x IS NOT DISTINCT FROM b.x COMMENT 'c'",
		"CREATE TABLE q (x Int8) ENGINE = Kafka SETTINGS kafka_commit_on_select = 1, kafka_handle_error_mode = 'stream'",
	} {
		if lacking := Parse("24.8").Lacks(ddl.Parse(sql, "default")); lacking != nil {
			t.Errorf("%s: %v", sql, lacking)
		}
	}
}

func start(t *testing.T, version string) *sandbox.Sandbox {
	sb, err := sandbox.Start(t.Context(), sandbox.Options{Kind: sandbox.Kind(cmp.Or(os.Getenv("CHGATE_SANDBOX"), "embedded")), Version: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { sb.Close() })
	return sb
}

// beyondTheFeature are the errors of examples that a sandbox cannot carry out, though its engine has understood them.
var beyondTheFeature = []string{
	"is not configured on the server", "requires non-empty",
	"Zookeeper", "Not enough privileges", "engine NATS", "Lightweight updates are not supported",
}

// The engine is the usual one, or with CHGATE_TEST_VERSION an older one or a real image.
func TestTheEngineConfirmsTheTable(t *testing.T) {
	sb := start(t, cmp.Or(os.Getenv("CHGATE_TEST_VERSION"), "26.5"))
	actual := Parse(sb.Version)
	for _, f := range features {
		for _, sql := range []string{"DROP DATABASE IF EXISTS d", "CREATE DATABASE d", "CREATE TABLE d.t (id UInt64, s String) ENGINE = MergeTree ORDER BY id"} {
			if err := sb.Conn.Exec(t.Context(), sql); err != nil {
				t.Fatal(err)
			}
		}
		err := sb.Conn.Exec(sandbox.WithDatabase(t.Context(), "d"), f.example)
		has := err == nil || slices.ContainsFunc(beyondTheFeature, func(text string) bool { return strings.Contains(err.Error(), text) })
		unbuilt := err != nil && strings.Contains(err.Error(), "engine NATS")
		// 25.3 lies between the versions that were measured, and the table does not claim that it has anything.
		if lacks := actual <= f.lackedThrough; has == lacks && !unbuilt && (lacks || actual != 2503) {
			t.Errorf("%s, lacked through %s\non %s gives %v", f.example, f.lackedThrough, actual, err)
		}
	}
}

// No function or setting that an older engine has may be refused when the usual engine imitates it.
func TestAnOlderEngineConfirmsTheDates(t *testing.T) {
	version := os.Getenv("CHGATE_TEST_VERSION")
	if version == "" {
		t.Skip("see the Makefile's target test-engines")
	}
	var uses []string
	err := start(t, version).Conn.QueryRow(t.Context(), `SELECT groupArray(use) FROM (
		SELECT concat('SELECT ', name, '()') AS use FROM system.functions
		UNION ALL SELECT concat('SELECT 1 SETTINGS ', name, ' = 1') FROM system.settings
		UNION ALL SELECT concat('ALTER TABLE t MODIFY SETTING ', name, ' = 1') FROM system.merge_tree_settings)`).Scan(&uses)
	if err != nil || len(uses) < 2000 {
		t.Fatalf("%d names: %v", len(uses), err)
	}
	t.Setenv("CHGATE_TEST_CHDB", "")
	t.Setenv("CHGATE_SANDBOX", "")
	usual := start(t, version)
	m := New(usual.Conn, version, usual.Version)
	for _, sql := range uses {
		if err := m.Check(t.Context(), ddl.Parse(sql, "default")); refusal.Ignore(err) != nil {
			t.Fatal(err)
		} else if err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
}
