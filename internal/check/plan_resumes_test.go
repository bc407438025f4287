package check_test

import (
	"slices"
	"strings"
	"testing"

	"chgate/internal/check"
	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/sandbox"
)

const (
	table        = "CREATE TABLE t (id UInt64, a String, b Nullable(UInt8), at DateTime) ENGINE = MergeTree ORDER BY id"
	queue        = "CREATE TABLE q (id UInt64, a String) ENGINE = Kafka('k.invalid', 'events', 'g', 'CSV')"
	view         = "CREATE MATERIALIZED VIEW v TO t AS SELECT id, a FROM q"
	pipeline     = queue + ";" + table + ";" + view
	replicated   = "CREATE TABLE t ON CLUSTER main (id UInt64, a String) ENGINE = ReplicatedMergeTree('/{shard}/{table}', '{replica}') ORDER BY id"
	sharded      = replicated + ";CREATE TABLE d ON CLUSTER main AS t ENGINE = Distributed(main, default, t, id)"
	fedByClients = "CREATE TABLE n (id UInt64, a String) ENGINE = Null;CREATE MATERIALIZED VIEW v TO t AS SELECT id, a FROM n"
	storing      = "CREATE MATERIALIZED VIEW s ENGINE = MergeTree ORDER BY id AS SELECT id, a FROM t"
)

// changes are a base, and then pairs of text to replace in it.
var changes = map[string][]string{
	"a NULL goes":             {table, "b Nullable(UInt8)", "b UInt8"},
	"columns move":            {table, "a String, b Nullable(UInt8)", "b Nullable(UInt8), n UInt8 DEFAULT 1, a String"},
	"a column's clauses":      {table, "a String", "a String DEFAULT 'x' COMMENT 'c' CODEC(ZSTD) TTL at + INTERVAL 1 DAY SETTINGS (min_compress_block_size = 8)"},
	"an alias":                {table, "a String", "a String ALIAS 'x'"},
	"a type under an index":   {strings.Replace(table, "at DateTime", "at DateTime, INDEX i a TYPE set(1), PROJECTION p (SELECT a ORDER BY a)", 1), "a String", "a LowCardinality(String)"},
	"a TTL's column":          {table, "at DateTime) ENGINE = MergeTree ORDER BY id", "at DateTime, n DateTime) ENGINE = MergeTree ORDER BY id TTL n + INTERVAL 1 DAY"},
	"a default's column":      {table, "a String", "a String DEFAULT n, n String"},
	"a constraint's column":   {table, "at DateTime", "at DateTime, n UInt8, CONSTRAINT c CHECK n < 9"},
	"a longer sorting key":    {table, "at DateTime) ENGINE = MergeTree ORDER BY id", "at DateTime, n UInt8) ENGINE = MergeTree PRIMARY KEY id ORDER BY (id, n)"},
	"settings and sampling":   {table, "ORDER BY id", "ORDER BY id SAMPLE BY id SETTINGS merge_with_ttl_timeout = 5 COMMENT 'c'"},
	"a rebuild under a view":  {table + ";" + storing + ";CREATE VIEW p AS SELECT * FROM t", "at DateTime) ENGINE = MergeTree", "at DateTime, n UInt8) ENGINE = ReplacingMergeTree"},
	"a dictionary's table":    {table + ";CREATE DICTIONARY d (id UInt64, a String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 't')) LAYOUT(FLAT) LIFETIME(0)", "= MergeTree", "= ReplacingMergeTree"},
	"a table becomes a view":  {table + ";CREATE TABLE n (id UInt64) ENGINE = Null", "TABLE n (id UInt64) ENGINE = Null", "VIEW n AS SELECT id FROM t"},
	"a view loses its store":  {table + ";CREATE TABLE u (id UInt64, a String) ENGINE = Log;" + storing, "s ENGINE = MergeTree ORDER BY id", "s TO u"},
	"a target is renamed":     {pipeline, "CREATE TABLE t", "-- chgate:renamed-from t\nCREATE TABLE u", "TO t", "TO u"},
	"a queue is renamed":      {pipeline, "CREATE TABLE q", "-- chgate:renamed-from q\nCREATE TABLE r", "FROM q", "FROM r"},
	"a rebuild and its query": {pipeline, "ORDER BY id", "ORDER BY a", "id, a FROM", "id, upper(a) AS a FROM"},
	"a sharded rebuild":       {sharded, "ORDER BY id", "ORDER BY (a, id)"},
	"a replicated rebuild":    {strings.Replace(replicated, "{shard}/", "", 1), "ORDER BY id", "ORDER BY (a, id)"},
	"a sharding key":          {sharded, "t, id)", "t, sipHash64(a))"},
	"a view's new name":       {table + ";" + fedByClients, "VIEW v", "VIEW w", "SELECT id, a", "SELECT id, upper(a) AS a"},
	"a view's new target":     {table + ";" + fedByClients + ";CREATE TABLE u (id UInt64, a String) ENGINE = Log", "TO t", "TO u"},
	"a second view":           {pipeline, "'g'", "'h'", "FROM q", "FROM q;CREATE MATERIALIZED VIEW w ENGINE = Log AS SELECT id FROM q"},
}

func side(script string) source.Side {
	s := source.Side{Database: "default"}
	for sql := range strings.SplitSeq(script, ";") {
		statement := source.Statement{Place: source.Place{File: "schema.sql", Line: 1}, SQL: sql, Database: "default"}
		if line, rest, marked := strings.Cut(sql, "\n"); marked {
			old := strings.TrimPrefix(line, "-- chgate:renamed-from ")
			statement.SQL, statement.Directives = rest, []source.Directive{{Kind: source.RenamedFrom, Argument: old, Offset: -1}}
		}
		s.Statements = append(s.Statements, statement)
	}
	return s
}

func TestAPlanCutShortAnywhereIsFinishedByTheNext(t *testing.T) {
	err := check.WithServer(t.Context(), "26.3", &source.Change{}, check.Options{Sandbox: sandbox.Embedded}, func(server *deploy.Host) error {
		for name, c := range changes {
			base, head := side(c[0]), side(strings.NewReplacer(c[1:]...).Replace(c[0]))
			t.Run(name, func(t *testing.T) { cutEverywhere(t, server, &source.Change{Base: base, Head: head}) })
			if !strings.Contains(name, "renamed") {
				t.Run(name+", undone", func(t *testing.T) { cutEverywhere(t, server, &source.Change{Base: head, Head: base}) })
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func cutEverywhere(t *testing.T, server *deploy.Host, change *source.Change) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	m, err := check.Read(ctx, server, change)
	if must(err); len(m.Plan) == 0 || len(m.BaseFaults)+len(m.HeadFaults) > 0 {
		t.Fatalf("plan %v, faults %v %v", m.Plan, m.BaseFaults, m.HeadFaults)
	}
	replan := func(now *schema.Schema) []step.Step {
		return plan.Make(now, m.Head, slices.DeleteFunc(diff.Compare(now, m.Head, func(a, b string) bool {
			same, err := server.Same(ctx, a, b)
			must(err)
			return same
		}), func(c diff.Change) bool { return c.After == nil && plan.IsOwn(c.Before) }))
	}
	for cut := 1; cut <= len(m.Plan); cut++ {
		d, err := server.Deploy(ctx, &change.Base, adapt.Options{})
		must(err)
		_, err = d.Apply(ctx, change.Base.Statements, deploy.Deployed)
		must(err)
		steps := m.Plan[:cut]
		for range 2 {
			for _, s := range steps {
				if err := d.Exec(ctx, s.Source, deploy.Strict); err != nil {
					t.Fatalf("cut after %d of %v:\n%s\n%v", cut, m.Plan, s.Stmt.SQL, err)
				}
			}
			now, err := d.Schema(ctx)
			must(err)
			steps = replan(now)
		}
		if len(steps) > 0 {
			t.Fatalf("cut after %d of %v:\nthe second plan leaves %v", cut, m.Plan, steps)
		}
	}
}
