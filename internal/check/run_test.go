package check

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/sandbox"
)

func TestOneServerRehearsesOtherFiles(t *testing.T) {
	const (
		create  = "CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;"
		widen   = "ALTER TABLE events ADD COLUMN IF NOT EXISTS kind String;"
		harmful = widen + "\nTRUNCATE TABLE events;"
	)
	dir := t.TempDir()
	for name, sql := range map[string]string{"base/1_a.up.sql": create, "head/1_a.up.sql": create, "head/2_b.up.sql": harmful} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(sql), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	loadWith := func(replaced map[string]string) *source.Change {
		files, err := source.Load(t.Context(), source.Request{
			Dir: dir, Base: "base", Head: "head", HeadFiles: replaced,
			Rules: rules.Levels(), RewritesRows: step.RewritesRows,
		})
		if err != nil {
			t.Fatal(err)
		}
		return files
	}
	expectErrors := func(what string, r *Rehearsal, err error, want ...string) {
		if err != nil {
			t.Fatalf("%s: %v", what, err)
		}
		var got []string
		for _, f := range r.Findings {
			if f.Level == config.Error {
				got = append(got, f.Rule.Name)
			}
		}
		if !slices.Equal(got, want) || len(r.Pass.Evidence.Coverage.Tried) == 0 {
			t.Errorf("%s: got errors %q, want %q; tried %v", what, got, want, r.Pass.Evidence.Coverage.Tried)
		}
	}
	opts := Options{Sandbox: sandbox.Embedded}
	err := WithServer(t.Context(), "26.3", &source.Change{}, opts, func(host *deploy.Host) error {
		written, err := Rehearse(t.Context(), host, loadWith(nil), opts)
		expectErrors("as written", written, err, "destructive-change")

		rewritten, err := Rehearse(t.Context(), host, loadWith(map[string]string{"2_b.up.sql": widen}), opts)
		expectErrors("with the file replaced", rewritten, err)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
