// Package bench measures chgate's speed and memory as ratios within one run.
// `make bench` runs it, and docs/contributing.md has the figures.
package bench

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"chgate/internal/check"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/report"
	"chgate/sandbox"
)

const example = "../testdata/example"

func ratio(b *testing.B, name string, over, under time.Duration) {
	b.Helper()
	b.ReportMetric(over.Seconds()/under.Seconds(), name)
	b.Logf("%s: %s / %s", name, over.Round(time.Millisecond), under.Round(time.Millisecond))
}

// median takes turns between the functions, so that a busy moment weighs on all alike.
func median(runs int, functions ...func() time.Duration) []time.Duration {
	times := make([][]time.Duration, len(functions))
	for range runs {
		for i, f := range functions {
			times[i] = append(times[i], f())
		}
	}
	medians := make([]time.Duration, len(functions))
	for i := range times {
		slices.Sort(times[i])
		medians[i] = times[i][runs/2]
	}
	return medians
}

func BenchmarkStockConsumers(b *testing.B) {
	rehearse := func(stock bool) func() time.Duration {
		return func() time.Duration {
			start := time.Now()
			change, err := source.Load(b.Context(), source.Request{
				Dir: example, Base: "base", Head: "head",
				Rules: rules.Levels(), RewritesRows: step.RewritesRows,
			})
			if err != nil {
				b.Fatal(err)
			}
			change.Policy.FailOn = config.Error
			result, err := check.Run(b.Context(), change, check.Options{Sandbox: sandbox.Embedded, Stock: stock})
			if err != nil || result.Report.Verdict != report.Fail || result.Report.RoundTrips[0].Duplicated == 0 {
				b.Fatalf("the example's replay was not measured: %v", err)
			}
			return time.Since(start)
		}
	}
	for b.Loop() {
		ratio(b, "stock/chgate", rehearse(true)(), median(3, rehearse(false))[0])
	}
}

func BenchmarkTables(b *testing.B) {
	for b.Loop() {
		var runs []func() time.Duration
		used := make([]usage, 3)
		for i, tables := range []int{10, 1000, 10000} {
			dir := write(b, declared(tables, 1))
			runs = append(runs, func() time.Duration {
				used[i] = runCheck(b, dir, 1, "26.3")
				return used[i].elapsed
			})
		}
		times := median(3, runs...)
		ratio(b, "time-1000/10", times[1], times[0])
		ratio(b, "time-10000/1000", times[2], times[1])
		b.ReportMetric(used[2].totalMB/used[1].totalMB, "memory-10000/1000")
		b.ReportMetric(used[2].ownMB/used[1].ownMB, "own-memory-10000/1000")
		b.ReportMetric(used[1].ownMB, "own-MB-at-1000")
	}
}

func BenchmarkHistory(b *testing.B) {
	// In the first history the new file reaches a few migrations, and in the second all of them.
	for _, connected := range []bool{false, true} {
		b.Run(fmt.Sprint("connected=", connected), func(b *testing.B) {
			statements := history(1000, connected)
			dir := write(b, migrations(statements))
			for b.Loop() {
				times := median(3, func() time.Duration { return runCheck(b, dir, 1, "26.3").elapsed },
					func() time.Duration { return engineAlone(b.Context(), b, statements) })
				ratio(b, "chgate/engine", times[0], times[1])
			}
		})
	}
}

func engineAlone(ctx context.Context, b *testing.B, statements []string) time.Duration {
	start := time.Now()
	sb, err := sandbox.Start(ctx, sandbox.Options{Kind: sandbox.Embedded, Version: "26.3"})
	if err != nil {
		b.Fatal(err)
	}
	defer sb.Close()
	for _, sql := range statements {
		if err := sb.Conn.Exec(ctx, onBroker(sql, sb.Broker.Server)); err != nil {
			b.Fatal(err)
		}
	}
	return time.Since(start)
}

func BenchmarkFloors(b *testing.B) {
	twenty := write(b, declared(60, 20))
	for b.Loop() {
		var used usage
		times := median(3, func() time.Duration { return up(b, example+"/base") },
			func() time.Duration { return runCheck(b, example, 2, "26.3").elapsed },
			func() time.Duration { used = runCheck(b, twenty, 20, "26.3"); return used.elapsed })
		b.ReportMetric(used.totalMB, "MB-at-20-pipelines")
		ratio(b, "example/floor", times[1], times[0])
		ratio(b, "20-pipelines/floor", times[2], times[0])
	}
}

func BenchmarkStatements(b *testing.B) {
	const add = "ALTER TABLE shop.events_0 ADD COLUMN extra_%[1]d UInt64 DEFAULT id + 1;\n"
	for _, c := range []struct {
		name, sql string
		times     int
	}{
		{"added", "ALTER TABLE shop.events_0 ADD COLUMN extra_%d String;\n", 500},
		{"materialized", add + "ALTER TABLE shop.events_0 MATERIALIZE COLUMN extra_%[1]d;\n", 60},
	} {
		b.Run(c.name, func(b *testing.B) {
			all, tenth := write(b, repeated(c.sql, c.times)), write(b, repeated(c.sql, c.times/10))
			for b.Loop() {
				times := median(3, func() time.Duration { return runCheck(b, all, 1, "26.3").elapsed },
					func() time.Duration { return runCheck(b, tenth, 1, "26.3").elapsed })
				ratio(b, "all/tenth", times[0], times[1])
			}
		})
	}
}

func BenchmarkAggregation(b *testing.B) {
	plain, summed := write(b, declared(3, 1)), write(b, aggregating())
	for b.Loop() {
		times := median(3, func() time.Duration { return runCheck(b, plain, 1, "26.3").elapsed }, func() time.Duration { return runCheck(b, summed, 1, "26.3").elapsed })
		ratio(b, "aggregating/plain", times[1], times[0])
	}
}

func BenchmarkVersions(b *testing.B) {
	for b.Loop() {
		times := median(5, func() time.Duration { return runCheck(b, example, 2, "26.3").elapsed }, func() time.Duration { return runCheck(b, example, 4, "25.3,26.3").elapsed })
		ratio(b, "two/one", times[1], times[0])
	}
}

func BenchmarkNoChange(b *testing.B) {
	untouched := write(b, declared(10, 0))
	for b.Loop() {
		times := median(5, func() time.Duration { return runCheck(b, untouched, 0, "25.3,26.3").elapsed }, func() time.Duration { return runCheck(b, example, 4, "25.3,26.3").elapsed })
		ratio(b, "untouched/example", times[0], times[1])
	}
}
