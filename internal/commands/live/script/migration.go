package script

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/check"
	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/spelling"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
	"chgate/report"
)

// AskForAMigration are the rules whose findings end once the plan is written as one.
var AskForAMigration = []string{"rebuild-required", "schema-diverged"}

// Migration is a plan as the statements of a migration, each with its comments.
type Migration struct {
	Up, Down []string
	Warnings []string
}

// NewMigration writes a plan with its variables as the files have them. A private value that the
// head's files spell out stays as it is. Any other becomes a variable, as does each value from the environment.
func NewMigration(result *check.Result, head []source.Statement, same diff.Same, environment *secret.Mask) Migration {
	m := result.Model
	w := &writer{declared: head, environment: environment}
	w.Up = w.statements(m.Plan, m.Head, m.Base, result.Report.Findings)
	var classes []string
	for _, c := range result.Report.Changes {
		classes = append(classes, fmt.Sprintf("%s: %s (%s)", c.Object, c.Class, c.Class.Disruption()))
	}
	if len(w.Up) > 0 {
		w.Up[0] = comment(strings.Join(classes, "\n")) + w.Up[0]
	}
	if tables := result.Report.WritersToStop; len(tables) > 0 {
		w.warnf("stop the clients that write to %s while this migration runs, and tell chgate check so with writers: paused", strings.Join(tables, ", "))
	}
	back, obstacle := wayBack(result, same)
	if obstacle != "" {
		w.Warnings = append(w.Warnings, "no way back is written: "+obstacle)
	}
	w.Down = w.statements(back, m.Base, m.Head, nil)
	return w.Migration
}

type writer struct {
	Migration
	declared    []source.Statement
	environment *secret.Mask
	names       Names
}

func (w *writer) statements(steps []step.Step, to, from *schema.Schema, findings []report.Finding) []string {
	vars := spelling.NewVariables(to, from)
	var statements []string
	var current step.Session
	for _, step := range steps {
		o := to.Get(step.Object)
		sql, fromEnvironment := w.environment.Conceal(vars.Restore(step.Stmt.SQL, step.Object, nil))
		for _, name := range fromEnvironment {
			w.warnf("a value of %s that comes from the environment is written as ${%s}", step.Object, name)
		}
		sql, added := w.names.ForSecrets(sql, step.Object, w.isInRepository)
		for _, name := range added {
			w.warnf("a secret of %s is written as ${%s}", step.Object, name)
		}
		if creates(step, o) {
			for _, template := range spelling.Lost(sql, o) {
				w.warnf("%s in %s is written as its value, since the server spells that part in another way", template, step.Object)
			}
		}
		for _, setup := range current.Enter(step.Session) {
			setup = w.environment.SQL(setup)
			w.warnf("%s needs %s; a tool that gives each statement a session of its own must get that from its DSN", step.Object, setup)
			statements = append(statements, setup)
		}
		statements = append(statements, comment(w.environment.Text(step.Why))+allowLines(step, findings)+sql)
	}
	return statements
}

func (w *writer) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(w.Warnings, warning) {
		w.Warnings = append(w.Warnings, warning)
	}
}

// isInRepository reports whether the files hold a private value as it is, template or not.
func (w *writer) isInRepository(p secret.Private) bool {
	for _, statement := range w.declared {
		if spelling.HasTemplate(statement, p.Token.Text) || spellsOut(statement, p) {
			return true
		}
	}
	return false
}

// spellsOut reports whether a statement has the same hidden parts as p, and no variable gave it any of them.
func spellsOut(statement source.Statement, p secret.Private) bool {
	hidden := strings.Join(p.Parts(), "\n")
	for _, other := range secret.FindPrivate(lex.Code(statement.SQL)) {
		gavePart := func(v source.Substitution) bool {
			inToken := v.Pos < other.Token.End() && other.Token.Pos < v.End
			return inToken && strings.Contains(hidden, statement.SQL[v.Pos:v.End])
		}
		if slices.Equal(other.Parts(), p.Parts()) && !slices.ContainsFunc(statement.Variables, gavePart) {
			return true
		}
	}
	return false
}

// allowLines carry the accepted findings over, since the migration is checked by itself.
func allowLines(step step.Step, findings []report.Finding) string {
	var lines []string
	for _, f := range findings {
		if f.Allowed != "" && f.Object == step.Object.String() && !slices.Contains(AskForAMigration, f.Rule) {
			lines = append(lines, "chgate:allow "+f.Rule+" "+strings.Join(strings.Fields(f.Allowed), " "))
		}
	}
	return comment(strings.Join(slices.Compact(lines), "\n"))
}

// wayBack plans from the head to the base, or says why no plan leads there.
func wayBack(result *check.Result, same diff.Same) (steps []step.Step, obstacle string) {
	m := result.Model
	if len(m.Migrations) > 0 {
		return nil, "the change has migrations of its own"
	}
	for _, f := range result.Report.Findings {
		if f.Rule == "destructive-change" {
			return nil, "what the plan deletes from " + f.Object + " cannot be brought back"
		}
	}
	return plan.Back(m.Base, m.Head, same)
}
