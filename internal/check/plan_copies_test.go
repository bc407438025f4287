package check_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"chgate/internal/check"
	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/plan"
	"chgate/internal/model/step"
	"chgate/internal/project/production"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/sandbox"
)

const (
	rides  = "CREATE TABLE t (id UInt64, a String, n UInt64) ENGINE = MergeTree PARTITION BY id % 3 ORDER BY id"
	totals = "CREATE TABLE r (a String, n UInt64) ENGINE = SummingMergeTree ORDER BY a;" +
		"CREATE MATERIALIZED VIEW v TO r AS SELECT a, sum(n) AS n FROM t GROUP BY a"
	sumUp = "SELECT a, sum(n) FROM t GROUP BY a"
	// Each row that the test writes has an id of its own, and n = 1.
	eachOnce    = "SELECT count() = {rows} AND uniqExact(id) = {rows} FROM t"
	totalsAgree = "SELECT sum(n) = {rows} FROM r"
)

func named(table string) ddl.Name { return ddl.Name{Database: "default", Object: table} }

func copyInto(table, query string) plan.Copy {
	return plan.Copy{Into: named(table), Select: query, Database: "default"}
}

func via(name string, c plan.Copy) plan.Copy {
	c.Via = named(name)
	return c
}

func onShards(script string) string {
	return strings.NewReplacer("TABLE t", "TABLE t ON CLUSTER main", "TABLE r", "TABLE r ON CLUSTER main", "VIEW v", "VIEW v ON CLUSTER main",
		"= MergeTree", "= ReplicatedMergeTree('/{shard}/{table}', '{replica}')",
		"= SummingMergeTree", "= ReplicatedSummingMergeTree('/{shard}/{table}', '{replica}')").Replace(script)
}

// copyCase is a change that copies rows. The head is the base with the edits.
type copyCase struct {
	base       string
	edits      []string
	copies     []plan.Copy
	partitions uint64
	// write is a client's statement, and holds are queries that give 1 after each step.
	write string
	holds []string
	// inTheEnd are those that need to give 1 only after the last step.
	inTheEnd []string
}

var otherKey = []string{"ORDER BY id", "ORDER BY (a, id)"}

var copyCases = map[string]copyCase{
	"a table under a rollup": {base: rides + ";" + totals, edits: otherKey, holds: []string{eachOnce, totalsAgree}},
	"in pieces":              {base: rides, edits: otherKey, partitions: 40, holds: []string{eachOnce}},
	"on shards":              {base: onShards(rides + ";" + totals), edits: otherKey, holds: []string{eachOnce, totalsAgree}},
	"with a TTL": {
		base:  strings.Replace(rides, "n UInt64", "n UInt64, at DateTime MATERIALIZED now()", 1) + " TTL at + INTERVAL 1 YEAR",
		edits: otherKey, holds: []string{eachOnce},
	},
	"a rollup, whose merges fold rows": {
		base: rides + ";" + totals, edits: []string{"ORDER BY a", "PARTITION BY a ORDER BY a"}, holds: []string{totalsAgree},
	},
	"updates with a version": {
		base: strings.Replace(rides, "MergeTree", "ReplacingMergeTree(n)", 1), edits: []string{"id % 3", "id % 2"},
		write: "INSERT INTO t (id, n) VALUES ({rows} % 50, {rows})", holds: []string{"SELECT max(n) = {rows} AND count() = 50 FROM t FINAL"},
	},
	"updates on shards": {
		base:  strings.Replace(onShards(rides), "MergeTree('/{shard}/{table}', '{replica}'", "ReplacingMergeTree('/{shard}/{table}', '{replica}', n", 1),
		edits: []string{"id % 3", "id % 2"},
		write: "INSERT INTO t (id, n) VALUES ({rows} % 50, {rows})", holds: []string{"SELECT max(n) = {rows} AND count() = 50 FROM t FINAL"},
	},
	"updates with no version": {
		base: strings.Replace(rides, "MergeTree", "ReplacingMergeTree", 1), edits: []string{"id % 3", "id % 2"},
		write: "INSERT INTO t (id, n) VALUES ({rows} % 50, {rows})",
		holds: []string{"SELECT countIf(n > 50) = {rows} - 50 AND count() = 50 FROM t FINAL"},
	},
	"a SELECT that converts": {
		base: rides, edits: []string{"a String, n UInt64", "a UInt64, n UInt64, b String"},
		copies:   []plan.Copy{via("t2", copyInto("t", "SELECT id, length(a), n, upper(a) FROM t"))},
		write:    "INSERT INTO t (id, a, n) VALUES ({rows}, '1', 1)",
		inTheEnd: []string{eachOnce, "SELECT min(a) = 1 AND countIf(b = 'A') = 50 FROM t"},
	},
	"a SELECT that reads a column which goes": {
		base: rides, edits: []string{"a String", "b String"},
		copies: []plan.Copy{via("t2", copyInto("t", "SELECT * REPLACE (upper(a) AS a) FROM t"))},
		write:  "INSERT INTO t (id) VALUES ({rows})", inTheEnd: []string{eachOnce, "SELECT countIf(b = 'A') = 50 FROM t"},
	},
	"a copy in two halves": {
		base: rides, edits: otherKey, holds: []string{eachOnce},
		copies: []plan.Copy{
			via("t2", copyInto("t", "SELECT * FROM t WHERE id < 10 OR id = 10")), via("t2", copyInto("t", "SELECT * FROM t WHERE id > 10")),
		},
	},
	"a backfill": {
		base: rides, edits: []string{rides, rides + ";" + totals}, copies: []plan.Copy{copyInto("r", sumUp)}, inTheEnd: []string{totalsAgree},
	},
	"a backfill on shards": {
		base: onShards(rides), edits: []string{"ORDER BY id", "ORDER BY id;" + onShards(totals)},
		copies: []plan.Copy{copyInto("r", sumUp)}, inTheEnd: []string{totalsAgree},
	},
	"a backfill of a backfill": {
		base: rides, edits: []string{rides, rides + ";" + totals + ";CREATE TABLE s (n UInt64) ENGINE = SummingMergeTree ORDER BY ();" +
			"CREATE MATERIALIZED VIEW w TO s AS SELECT sum(n) AS n FROM r"},
		copies:   []plan.Copy{copyInto("s", "SELECT sum(n) FROM r FINAL"), copyInto("r", sumUp)},
		inTheEnd: []string{totalsAgree, "SELECT sum(n) = {rows} FROM s"},
	},
	"POPULATE": {
		base: rides, edits: []string{rides, rides + ";CREATE MATERIALIZED VIEW r ENGINE = Log POPULATE AS SELECT a, n FROM t"},
		copies: []plan.Copy{copyInto("r", "")}, inTheEnd: []string{totalsAgree},
	},
	"a rollup from its source": {
		base: rides + ";" + totals, edits: []string{"r (a String,", "r (a String, c UInt64,", "a, sum(n)", "a, count() AS c, sum(n)"},
		copies: []plan.Copy{via("r2", copyInto("r", "SELECT a, count(), sum(n) FROM t GROUP BY a"))},
		holds:  []string{totalsAgree}, inTheEnd: []string{"SELECT sum(c) = {rows} FROM r"},
	},
}

func TestCopiesAreExactWithAnInsertAndMergesAfterEachStep(t *testing.T) {
	options := check.Options{Sandbox: sandbox.Embedded}
	err := check.WithServer(t.Context(), "26.3", &source.Change{}, options, func(server *deploy.Host) error {
		for name, c := range copyCases {
			t.Run(name, func(t *testing.T) {
				r := c.start(t, server)
				// The first run is interrupted where it has done most that a second one has to undo.
				isCopy := func(s step.Step) bool { return s.Stmt.Verb == ddl.Insert }
				r.run(r.steps[:slices.IndexFunc(r.steps, isCopy)+1])
				r.run(r.steps)
				r.want(c.inTheEnd, "in the end")
				const leftBehind = "SELECT count() = 0 FROM system.columns WHERE database = 'default' AND " +
					"(name LIKE 'chgate%' OR table LIKE '%chgate%' AND table NOT LIKE '%chgate_old' OR table LIKE '_2')"
				r.want([]string{leftBehind}, "in the end")
			})
		}
		t.Run("a second run after the swap is stopped", func(t *testing.T) {
			r := copyCases["a SELECT that converts"].start(t, server)
			r.run(r.steps)
			r.wantStop(r.steps, "is swapped already")
		})
		for _, name := range []string{"a table under a rollup", "with a TTL", "on shards", "updates with a version", "a rollup, whose merges fold rows"} {
			t.Run("a short copy is stopped: "+name, func(t *testing.T) {
				r := copyCases[name].start(t, server)
				copied := slices.IndexFunc(r.steps, func(s step.Step) bool { return s.Stmt.Verb == ddl.Insert })
				r.run(r.steps[:copied])
				r.wantStop(r.steps[copied+1:], "were not exchanged")
			})
		}
		for name, c := range map[string]struct {
			copyCase string
			// times is how often the old table gets the row, and stops says that it cannot be added.
			times int
			stops bool
		}{
			"twice, and in the rollup": {"a table under a rollup", 2, false},
			"once, and in no view":     {"a table under a rollup", 1, true},
			"twice, with no view":      {"with a TTL", 2, false},
			"once, with no view":       {"with a TTL", 1, false},
			"an update":                {"updates with a version", 2, false},
			"an update on shards":      {"updates on shards", 2, true},
			"on shards":                {"on shards", 2, true},
		} {
			t.Run("an insert that met the exchange: "+name, func(t *testing.T) {
				r := copyCases[c.copyCase].start(t, server)
				swapped := slices.IndexFunc(r.steps, func(s step.Step) bool { return s.Stmt.Verb == ddl.Exchange }) + 1
				r.run(r.steps[:swapped])
				r.rows++
				for range c.times {
					r.must(server.Conn.Exec(t.Context(), strings.Replace(r.nextWrite(), "INTO t", "INTO t_chgate_new", 1)))
				}
				if c.stops {
					r.wantStop(r.steps[swapped:], "met the EXCHANGE")
					return
				}
				if strings.Contains(r.base, totals) {
					r.must(server.Conn.Exec(t.Context(), "INSERT INTO r VALUES ('b', 1)"))
				}
				for _, s := range r.steps[swapped:] {
					r.must(r.exec(t.Context(), s.Source, deploy.Strict))
				}
				r.want(r.holds, "in the end")
			})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// copyRun is a case's plan, on a server that has its base and 50 rows.
type copyRun struct {
	copyCase
	t      *testing.T
	server *deploy.Host
	exec   func(context.Context, source.Statement, deploy.Checks) error
	steps  []step.Step
	rows   int
}

func (c copyCase) start(t *testing.T, server *deploy.Host) *copyRun {
	r := &copyRun{copyCase: c, t: t, server: server, rows: 50}
	change := &source.Change{Base: side(c.base), Head: side(strings.NewReplacer(c.edits...).Replace(c.base))}
	m, err := check.Read(t.Context(), server, change)
	if r.must(err); len(m.BaseFaults)+len(m.HeadFaults) > 0 {
		t.Fatal(m.BaseFaults, m.HeadFaults)
	}
	survey, err := production.Parse("survey.yml", fmt.Sprintf("version: 1\ntables: {default.t: {partitions: %d}}", c.partitions))
	r.must(err)
	r.steps = plan.For(plan.Request{Base: m.Base, Head: m.Head, Changes: m.Changes, Copies: c.copies, Survey: survey})
	inserts := 0
	for _, s := range r.steps {
		if t.Log(s.Stmt.SQL); len(s.Stops) > 0 || s.Origin != step.Plan {
			t.Fatalf("%s needs a person: %s", s, s.Why)
		}
		inserts += len(s.With(step.Copies))
	}
	if c.partitions > 0 && inserts < 2 {
		t.Error("the copy is one statement")
	}
	d, err := server.Deploy(t.Context(), &change.Base, adapt.Options{})
	r.must(err)
	_, err = d.Apply(t.Context(), change.Base.Statements, deploy.Deployed)
	r.must(err)
	r.exec = d.Exec
	r.must(server.Conn.Exec(t.Context(), "INSERT INTO t (id, a, n) SELECT number, 'a', 1 FROM numbers(50)"))
	return r
}

func (r *copyRun) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *copyRun) withRows(sql string) string {
	return strings.ReplaceAll(sql, "{rows}", fmt.Sprint(r.rows))
}

func (r *copyRun) nextWrite() string {
	return r.withRows(cmp.Or(r.write, "INSERT INTO t (id, a, n) VALUES ({rows}, 'b', 1)"))
}

func (r *copyRun) run(steps []step.Step) {
	ctx := r.t.Context()
	for _, s := range steps {
		if err := r.exec(ctx, s.Source, deploy.Strict); err != nil {
			r.t.Fatalf("%s\n%v", s.Stmt.SQL, err)
		}
		r.rows++
		if err := r.server.Conn.Exec(ctx, r.nextWrite()); err != nil {
			r.t.Fatalf("after %s\n%v", s.Stmt.SQL, err)
		}
		// This merges as far as the settings allow. It is refused where there is no such rollup.
		_ = r.server.Conn.Exec(ctx, "OPTIMIZE TABLE r")
		r.want(r.holds, "after "+s.Stmt.SQL)
	}
}

func (r *copyRun) want(queries []string, when string) {
	r.t.Helper()
	for _, query := range queries {
		var holds uint8
		if r.must(r.server.Conn.QueryRow(r.t.Context(), r.withRows(query)).Scan(&holds)); holds != 1 {
			r.t.Fatalf("%s\nnot %s", when, r.withRows(query))
		}
	}
}

// wantStop runs steps until one is refused, which must be a check with this message.
func (r *copyRun) wantStop(steps []step.Step, message string) {
	r.t.Helper()
	for _, s := range steps {
		if err := r.exec(r.t.Context(), s.Source, deploy.Strict); err != nil {
			if !strings.Contains(s.CheckMessage(), message) || !strings.Contains(err.Error(), message) {
				r.t.Fatalf("%s\n%v", s.Stmt.SQL, err)
			}
			return
		}
	}
	r.t.Fatal("nothing stopped the steps")
}
