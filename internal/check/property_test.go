package check

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/sandbox"
)

var (
	seeds     = flag.Uint64("seeds", 36, "how many random changes to try")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first")
)

func TestRandomChanges(t *testing.T) {
	count := *seeds
	if testing.Short() {
		count /= 3
	}
	// Each version has its own server, and takes every other seed.
	for offset, version := range []string{"26.3", "25.3"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			opts := Options{Sandbox: sandbox.Embedded}
			err := WithServer(t.Context(), version, &source.Change{}, opts, func(server *deploy.Host) error {
				for seed := *firstSeed; seed < *firstSeed+count; seed++ {
					if seed%2 == uint64(offset) {
						t.Run(fmt.Sprint(seed), func(t *testing.T) { checkRandomChange(t, server, opts, seed) })
					}
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func checkRandomChange(t *testing.T, server *deploy.Host, opts Options, seed uint64) {
	base, head, names, wantErrors := randomChange(seed)
	change := load(t, base.String(), head.String())
	result, err := Rehearse(t.Context(), server, change, opts)
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, base, head)
	}
	defer func() {
		if t.Failed() {
			var steps []string
			for _, step := range result.Model.Plan {
				steps = append(steps, strings.Join(strings.Fields(step.Stmt.SQL), " "))
			}
			t.Logf("edits: %s\n-- base/schema.sql --\n%s-- head/schema.sql --\n%s-- plan --\n%s", strings.Join(names, ", "), base, head, strings.Join(steps, "\n"))
		}
	}()

	var gotErrors []string
	for _, f := range result.Findings {
		if f.Level == config.Error {
			gotErrors = append(gotErrors, f.Rule.Name)
		}
		filtered := f.Rule.Name == "rows-filtered" && slices.Contains(names, "add a filter")
		if f.Level != config.Notice && !slices.Contains(wantErrors, f.Rule.Name) && !filtered {
			t.Errorf("false alarm: %s: %s. %s %s", f.Rule.Name, f.Consequence, f.Cause, f.Measured)
		}
	}
	for _, rule := range wantErrors {
		if !slices.Contains(gotErrors, rule) {
			t.Errorf("false pass: no %s among %v", rule, gotErrors)
		}
	}

	// No view of these filters a message out, so each sink gets one row for each.
	replays := slices.Contains(wantErrors, "position-reset")
	if len(result.Model.Plan) > 0 && len(result.Pass.Evidence.Traffic.Trips) < len(head.routes) {
		t.Errorf("%d round trips for %d routes", len(result.Pass.Evidence.Traffic.Trips), len(head.routes))
	}
	for _, trip := range result.Pass.Evidence.Traffic.Trips {
		isNew := strings.HasPrefix(trip.Sink.Object, "fresh")
		filters := slices.Contains(names, "add a filter")
		switch {
		case trip.Lost > 0 || trip.Stalled || trip.Delivered == 0:
			t.Errorf("messages are lost: %+v", trip)
		case !isNew && (trip.Duplicated > 0) != replays:
			t.Errorf("duplicates, with a new group %t: %+v", replays, trip)
		case !isNew && !filters && trip.Delivered != trip.Sent:
			t.Errorf("not every message is stored: %+v", trip)
		}
	}

	// A server that has run the plan needs no other.
	for i := range change.Base.Statements {
		change.Base.Statements[i].Migration = true
	}
	for _, step := range result.Model.Plan {
		change.Base.Statements = append(change.Base.Statements, source.Statement{SQL: step.Stmt.SQL, Database: "default", Migration: true})
	}
	again, err := Read(t.Context(), server, change)
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range again.BaseFaults {
		t.Errorf("with the strict checks on, the server refuses %s: %s", fault.Statement.SQL, fault.Message)
	}
	for _, step := range again.Plan {
		t.Errorf("planning again finds %s", step.Stmt.SQL)
	}
}

func load(t *testing.T, base, head string) *source.Change {
	t.Helper()
	dir := t.TempDir()
	for side, sql := range map[string]string{"base": base, "head": head} {
		if err := os.Mkdir(filepath.Join(dir, side), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, side, "schema.sql"), []byte(sql), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	change, err := source.Load(t.Context(), source.Request{
		Dir: dir, Base: "base", Head: "head",
		Rules: rules.Levels(), RewritesRows: step.RewritesRows,
	})
	if err != nil {
		t.Fatal(err)
	}
	return change
}
