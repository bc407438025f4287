// Package step is one statement of a change, parsed once, with the session that it runs in and what it does.
// The rehearsal, the printed plan and apply all run and show the same Step.
//
// Each step has typed effects. statement.go gives those of a statement, and alter.go those of an ALTER's actions.
// What neither lists has the kind Unknown, and is a gap in the rehearsal.
package step

import (
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Origin says who wrote a step, and who runs it.
type Origin int

// The origins.
const (
	// Written is a statement of the change's own files, most often of a new migration.
	Written Origin = iota
	// Plan is a statement of chgate's plan.
	Plan
	// ByHand is work for a person. Its SQL is a comment, and nothing runs it.
	ByHand
	// Simulated does the work of a ByHand step in the rehearsal. It is not for production.
	Simulated
)

// Step is one statement of a change. It holds secrets as they were declared.
type Step struct {
	Stmt ddl.Statement
	// Source is the statement with its file, line and allow lines. A step of the plan has no place.
	Source  source.Statement
	Origin  Origin
	Session Session
	Effects []Effect
	// Object is the declared object that the step is for.
	Object ddl.Name
	// Why explains a step of the plan.
	Why string
	// Stops are the tables whose clients must be stopped while the step runs.
	Stops []ddl.Name
}

// Of is the step that runs one of the change's own statements.
func Of(s source.Statement) Step {
	stmt := ddl.Parse(s.SQL, s.Database)
	return Step{Stmt: stmt, Source: s, Session: SessionOf(s), Effects: effectsOf(stmt, s.Database), Object: stmt.Name()}
}

// All are the steps that run these statements.
func All(statements []source.Statement) []Step {
	steps := make([]Step, len(statements))
	for i, s := range statements {
		steps[i] = Of(s)
	}
	return steps
}

// Planned is a step of chgate's plan for an object. The statement has no place.
func Planned(object ddl.Name, why string, s source.Statement) Step {
	planned := Of(s)
	planned.Origin, planned.Object, planned.Why = Plan, object, why
	return planned
}

// Manual is a step that tells a person what to do.
func Manual(object ddl.Name, instruction string) Step {
	comment := "-- " + strings.NewReplacer("\n", " ", "\r", " ").Replace(instruction)
	return Step{Stmt: ddl.Statement{SQL: comment}, Source: source.Statement{SQL: comment}, Origin: ByHand, Object: object}
}

// IsWritten reports whether the step has a line in the change's files.
func (s Step) IsWritten() bool { return s.Origin == Written }

// With lists the step's effects of these kinds.
func (s Step) With(kinds ...Kind) []Effect {
	return slices.DeleteFunc(slices.Clone(s.Effects), func(e Effect) bool { return !slices.Contains(kinds, e.Kind) })
}

// Does reports whether the step has an effect of any of these kinds.
func (s Step) Does(kinds ...Kind) bool { return len(s.With(kinds...)) > 0 }

// Objects are all that the step acts on: those that it names, and those that it moves rows to.
func (s Step) Objects() []ddl.Name {
	names := slices.Clone(s.Stmt.Names)
	for _, e := range s.Effects {
		if e.Object != (ddl.Name{}) && !slices.Contains(names, e.Object) {
			names = append(names, e.Object)
		}
	}
	return names
}

// ActsOn reports whether the step acts on an object, or on its whole database.
func (s Step) ActsOn(name ddl.Name) bool {
	objects := s.Objects()
	return slices.Contains(objects, name) || s.Stmt.Verb != ddl.Create && slices.Contains(objects, ddl.Name{Database: name.Database})
}

// Mentions lists every name that the step might refer to. It errs on the side of too many: the caller knows which exist.
func (s Step) Mentions() []ddl.Name {
	return candidates(s.Stmt.Tokens, s.Source.Database, s.Stmt.Name().Database)
}

// Is reports whether the step has this action.
func (s Step) Is(action Action) bool {
	return slices.ContainsFunc(s.Effects, func(e Effect) bool { return e.Action == action })
}

// DetachesUntilRestart reports whether the step is a DETACH without PERMANENTLY.
func (s Step) DetachesUntilRestart() bool {
	return slices.ContainsFunc(s.With(Detaches), func(e Effect) bool { return !e.Permanent })
}

// LeavesStopped reports whether the step is a SYSTEM STOP, and no later one is the SYSTEM START of the same thing.
func (s Step) LeavesStopped(later []Step) bool {
	resumes := func(other Step) bool { return other.Stmt.Tokens.HasAt(0, "SYSTEM", "START", s.Stmt.Tokens.At(2).Text) }
	return s.Stmt.Tokens.HasAt(0, "SYSTEM", "STOP") && !slices.ContainsFunc(later, resumes)
}
