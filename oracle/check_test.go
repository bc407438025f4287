package oracle

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"chgate/lint"
	"chgate/report"
	"chgate/sandbox"
)

// A verdict is what chgate says of one change.
type verdict struct {
	errors, warnings []string // rules
	gap              bool
	messages         []string // of both
}

func (v verdict) fails() bool { return len(v.errors) > 0 }

func (v verdict) silent() bool { return !v.fails() && len(v.warnings) == 0 && !v.gap }

func (v verdict) String() string {
	return fmt.Sprintf("errors %v, warnings %v%s", v.errors, v.warnings, when(v.gap, ", a gap"))
}

// pullRequest holds the changes as one base and one head. All must agree on whether writers are paused.
func pullRequest(changes ...change) *txtar.Archive {
	archive := &txtar.Archive{}
	add := func(name, text string, sides ...string) {
		for _, side := range sides {
			archive.Files = append(archive.Files, txtar.File{Name: side + "/" + name, Data: []byte(text)})
		}
	}
	config := "schema: [migrations]\n" + when(changes[0].paused, "writers: paused\n")
	if slices.ContainsFunc(changes, func(c change) bool { return len(c.queries) > 0 }) {
		config += "queries: [queries]\n"
	}
	add("chgate.yml", config, "base", "head")
	for i, c := range changes {
		file := func(statements []string) string { return in(c.database, strings.Join(statements, ";\n")+";\n") }
		add(fmt.Sprintf("migrations/%04d_%s.up.sql", 1+i, c.database), file(c.base), "base", "head")
		add(fmt.Sprintf("migrations/%04d_%s.up.sql", 1+i+len(changes), c.database), file(c.steps), "head")
		if len(c.queries) > 0 {
			add("queries/"+c.database+".sql", file(c.queries), "base", "head")
		}
	}
	return archive
}

// check asks chgate about all the changes at once.
func check(t *testing.T, changes ...change) []verdict {
	dir := t.TempDir()
	files, err := txtar.FS(pullRequest(changes...))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	result, err := lint.Check(t.Context(),
		lint.Options{Base: filepath.Join(dir, "base"), Head: filepath.Join(dir, "head"), Sandbox: sandbox.Embedded,
			ClickHouse: []string{version}})
	if err != nil {
		t.Fatalf("%v: %v", changes, err)
	}
	verdicts := make([]verdict, len(changes))
	for i, c := range changes {
		verdicts[i] = verdictOn(c.database, result)
	}
	return verdicts
}

func verdictOn(database string, result *report.Report) verdict {
	var v verdict
	for _, f := range result.Findings {
		// One finding may name the objects of several changes. Its cause may also quote the server's "maybe you meant".
		if !strings.Contains(f.Object+f.File+f.Consequence, database) {
			continue
		}
		switch f.Severity {
		case report.Error:
			v.errors, v.messages = append(v.errors, f.Rule), append(v.messages, f.Message)
		case report.Warning:
			v.warnings, v.messages = append(v.warnings, f.Rule), append(v.messages, f.Message)
		}
	}
	v.gap = slices.ContainsFunc(result.Coverage, func(c report.Coverage) bool { return strings.HasPrefix(c.Object, database) && len(c.Gaps) > 0 })
	return v
}
