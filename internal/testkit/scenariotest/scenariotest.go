// Package scenariotest gives the tests of scenarios an embedded server, and a change that is made of a few statements.
// The change is read as a check reads it, so it has the server's own spelling.
package scenariotest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"chgate/internal/check"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/sandbox"
)

// Project is one applied migration, and the one that a change adds.
type Project struct {
	Applied, Up, Down string
	// Queries, if set, are listed on both sides.
	Queries string
}

// Start starts a server, which stops when the test ends. It has no Keeper.
func Start(t *testing.T) stage.Env {
	t.Helper()
	sb, err := sandbox.Start(t.Context(), sandbox.Options{Kind: sandbox.Embedded, Version: "26.3", KeepRows: true})
	Must(t, err)
	t.Cleanup(func() { Must(t, sb.Close()) })
	host, err := deploy.Open(t.Context(), sb)
	Must(t, err)
	return stage.Env{Host: host, Progress: func(string) {}}
}

// Load writes the project's files, and loads them.
func (p Project) Load(t *testing.T) *source.Change {
	t.Helper()
	files := map[string]string{"head/db/2_new.up.sql": p.Up, "head/db/2_new.down.sql": p.Down}
	for _, side := range []string{"base/", "head/"} {
		files[side+"db/1_applied.up.sql"], files[side+"chgate.yml"] = p.Applied, "schema: [db]\n"
		if p.Queries != "" {
			files[side+"queries.sql"] = p.Queries
			files[side+"chgate.yml"] += "queries: [queries.sql]\n"
		}
	}
	dir := t.TempDir()
	for name, text := range files {
		if text != "" {
			Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
			Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	loaded, err := source.Load(t.Context(), source.Request{Dir: dir, Base: "base", Head: "head", Rules: rules.Levels()})
	Must(t, err)
	return loaded
}

// Change applies the project to a server, which must accept every statement on empty tables.
func (p Project) Change(t *testing.T, env stage.Env) *change.Change {
	t.Helper()
	m, err := check.Read(t.Context(), env.Host, p.Load(t))
	Must(t, err)
	if faults := slices.Concat(m.BaseFaults, m.HeadFaults); len(faults) > 0 {
		t.Fatalf("the server refuses %s: %s", faults[0].Statement.SQL, faults[0].Message)
	}
	return change.New(change.Change{Base: m.Base, Head: m.Head, Diff: m.Changes, Steps: step.All(m.Migrations), Source: m.Change})
}

// Name is a table of the default database.
func Name(table string) ddl.Name { return ddl.Name{Database: "default", Object: table} }

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
