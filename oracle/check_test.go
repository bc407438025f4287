package oracle

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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
	database string
	// findings are its errors and warnings.
	findings []report.Finding
	// plan is what chgate would run for a declared change, and stopsWriters says that it asks for that.
	plan         []string
	stopsWriters bool
	// fix is the statements of the migration that it offers instead, if any.
	fix []string
}

func (v verdict) rules(severity report.Severity) (rules []string) {
	for _, f := range v.findings {
		if f.Severity == severity {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

func (v verdict) fails() bool { return len(v.rules(report.Error)) > 0 }

// catches reports whether a finding is on the harmed object. A gap is none, and harm to history needs an error.
func (v verdict) catches(h harm) bool {
	object := regexp.MustCompile(`\b` + v.database + `\.` + h.object + `(_\w+)?\b`)
	return slices.ContainsFunc(v.findings, func(f report.Finding) bool {
		isGraveEnough := f.Severity == report.Error || !h.history
		return f.Rule != "not-rehearsed" && isGraveEnough && object.MatchString(f.Object+" "+f.Consequence)
	})
}

// missed are the harms that no finding catches.
func (v verdict) missed(harms []harm) []harm {
	return slices.DeleteFunc(slices.Clone(harms), v.catches)
}

// afterFix is the verdict without the findings that its fix is said to remove.
func (v verdict) afterFix() verdict {
	v.findings = slices.DeleteFunc(slices.Clone(v.findings), func(f report.Finding) bool { return f.Fixed })
	return v
}

func (v verdict) String() string {
	return fmt.Sprintf("errors %v, warnings %v%s", v.rules(report.Error), v.rules(report.Warning), when(v.fix != nil, ", a fix"))
}

func (v verdict) messages() string {
	var messages []string
	for _, f := range v.findings {
		messages = append(messages, f.Message)
	}
	return strings.Join(messages, "\n")
}

// pullRequest holds the changes as one base and one head. All must agree on whether they are declared, and on whether
// writers are paused.
func pullRequest(changes ...change) *txtar.Archive {
	archive := &txtar.Archive{}
	add := func(name, text string, sides ...string) {
		for _, side := range sides {
			archive.Files = append(archive.Files, txtar.File{Name: side + "/" + name, Data: []byte(text)})
		}
	}
	config := "schema: [db]\n" + when(changes[0].paused, "writers: paused\n")
	if slices.ContainsFunc(changes, func(c change) bool { return len(c.queries) > 0 }) {
		config += "queries: [queries]\n"
	}
	add("chgate.yml", config, "base", "head")
	for i, c := range changes {
		file := func(name string, statements []string, sides ...string) {
			if len(statements) > 0 {
				add(name, in(c.database, strings.Join(statements, ";\n")+";\n"), sides...)
			}
		}
		migration := func(round int) string { return fmt.Sprintf("db/%04d_%s.up.sql", 1+i+round*len(changes), c.database) }
		if c.isDeclared {
			file("db/"+c.database+".sql", c.declaredBase, "base")
			file("db/"+c.database+".sql", c.declaredHead, "head")
		} else {
			file(migration(0), c.base, "base", "head")
			file(migration(1), c.later, "base", "head")
			file(migration(2), c.steps, "head")
		}
		file("queries/"+c.database+".sql", c.queries, "base", "head")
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
	v := verdict{database: database}
	isOwn := func(text string) bool { return strings.Contains(text, database) }
	for _, f := range result.Findings {
		// One finding may name the objects of several changes. Its cause may also quote the server's "maybe you meant".
		if f.Severity != report.Notice && isOwn(f.Object+f.File+f.Consequence) {
			v.findings = append(v.findings, f)
		}
	}
	for _, step := range result.Plan {
		if !step.Manual && isOwn(step.SQL) {
			v.plan = append(v.plan, step.SQL)
		}
	}
	v.stopsWriters = slices.ContainsFunc(result.WritersToStop, isOwn)
	if result.Fix != nil {
		for _, file := range result.Fix.Files {
			if isOwn(file.Path) && strings.HasSuffix(file.Path, ".up.sql") {
				v.fix = append(v.fix, statementsOf(file.Text)...)
			}
		}
	}
	return v
}

var (
	commentLine  = regexp.MustCompile(`(?m)^\s*--.*$`)
	statementEnd = regexp.MustCompile(`(?m);\s*$`)
)

func statementsOf(text string) (statements []string) {
	for _, statement := range statementEnd.Split(commentLine.ReplaceAllString(text, ""), -1) {
		if statement = strings.TrimSpace(statement); statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements
}
