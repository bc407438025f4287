// Package script writes a rehearsed plan as SQL: to be run as it stands, or as a migration.
// It puts back the variables that the model has expanded, and keeps secrets out of what is printed.
package script

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/check"
	"chgate/internal/model/schema"
	"chgate/internal/model/spelling"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
	"chgate/report"
)

// comment makes a comment of every line of a text.
func comment(text string) string {
	var out strings.Builder
	for line := range strings.Lines(report.Printable(text)) {
		out.WriteString(strings.TrimRight("-- "+line, " \n") + "\n")
	}
	return out.String()
}

// Printed is the plan with its classes and risks as comments. All that is private is a variable,
// and so is each value that the mask of the environment knows. All else has its value.
func Printed(result *check.Result, environment *secret.Mask) string {
	head := header(result.Report)
	m := result.Model
	if len(result.Steps) == 0 {
		return head + comment("Nothing to do.")
	}
	vars := spelling.NewVariables(m.Head, m.Base)
	var names Names
	var statements, open []string
	conceal := func(sql string, object ddl.Name) string {
		found := secret.FindPrivate(lex.Code(sql))
		sql = vars.Restore(sql, object, func(t lex.Token) bool {
			return slices.ContainsFunc(found, func(p secret.Private) bool { return p.Token == t })
		})
		sql, fromEnvironment := environment.Conceal(sql)
		sql, added := names.ForSecrets(sql, object, nil)
		for _, name := range slices.Concat(vars.Left(sql, object), fromEnvironment, added) {
			if !slices.Contains(open, name) {
				open = append(open, name)
			}
		}
		return sql
	}
	var current step.Session
	for _, s := range result.Steps {
		switch s.Origin {
		case step.ByHand:
			statements = append(statements, comment("By hand: "+environment.Text(strings.TrimPrefix(s.Show().SQL, "-- "))))
		case step.Written:
			s.Why = fmt.Sprintf("%s:%d", s.Source.File, s.Source.Line)
			fallthrough
		case step.Plan:
			for _, setup := range current.Enter(s.Session) {
				statements = append(statements, conceal(setup, s.Object))
			}
			statements = append(statements, comment(environment.Text(s.Why))+conceal(s.Text(), s.Object))
		}
	}
	if len(open) > 0 {
		head += comment("Before you run this, put in the values of these variables, which are secret or not known: " + strings.Join(open, ", "))
	}
	for i, statement := range statements {
		if len(lex.Code(statement)) > 0 {
			statements[i] += ";\n"
		}
	}
	body := strings.Join(statements, "\n")
	if slices.ContainsFunc(result.Steps, func(s step.Step) bool { return s.Origin == step.ByHand }) {
		// A client would pass over the manual step, and run the statements that count on it.
		body = comment("A step has to be done by hand, so every statement is a comment. Run them one at a time.\n\n" + body)
	}
	return head + "\n" + body
}

func header(r *report.Report) string {
	var lines []string
	for _, c := range r.Changes {
		lines = append(lines, fmt.Sprintf("%s: %s (%s)", c.Object, c.Class, c.Class.Disruption()))
	}
	for _, f := range r.Findings {
		label := string(f.Severity)
		if f.Allowed != "" {
			label = "accepted " + label
		}
		lines = append(lines, fmt.Sprintf("%s: %s [%s]", label, f.Consequence, f.Rule))
		details := []string{f.Cause}
		for _, measurement := range f.Measurements {
			details = append(details, measurement.String())
		}
		if f.Allowed == "" && f.Fix != "" && f.Severity != report.Notice {
			details = append(details, "Fix: "+f.Fix)
		}
		for line := range strings.Lines(strings.TrimSpace(strings.Join(details, "\n"))) {
			lines = append(lines, "  "+strings.TrimSuffix(line, "\n"))
		}
	}
	for _, note := range r.Notes {
		lines = append(lines, "note: "+note)
	}
	return comment(strings.Join(lines, "\n"))
}

// creates reports whether a step creates the declared object itself, and no stand-in for it.
func creates(s step.Step, o *schema.Object) bool {
	created := s.Stmt.Object
	return o != nil && created != nil && created.Engine.Name == o.Engine.Name
}
