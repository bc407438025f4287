// Package history judges edits of migrations that servers have run: it asks whether an old server and a
// new one end up alike. It works on what a sandbox has shown of both sides, and runs nothing itself.
package history

import (
	"cmp"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Evidence is what one server shows of an edited history.
type Evidence struct {
	// Differences lead from an old server, once it has run the new migrations, to a new one.
	Differences []diff.Change
	// BaseFaults and FreshFaults are the statements of the base and of the head that an empty server refuses.
	BaseFaults, FreshFaults []deploy.Fault
	// Exists reports whether the head has an object.
	Exists func(ddl.Name) bool
}

// Harm is a reason why an edit may leave old and new servers different.
type Harm struct {
	Edit source.Edit
	// Why is a sentence. Measured is set if the server showed it.
	Why      string
	Measured bool
	// Doubtful marks an edit of a statement that needs what something else creates, and so could not be run.
	Doubtful bool
}

// Verdict is the judgement of a change's edits.
type Verdict struct {
	// Harms has at most one for each edit, in the order of the edits.
	Harms []Harm
	// Diverged are the objects on which the migrations and another description of the schema come to disagree.
	Diverged []Divergence
	// Reordered says, by file, what comes of a migration that new servers run earlier than old ones. Harmless ones are absent.
	Reordered map[string]string
}

// Judge finds the harmful edits. Those that are among the steps, or that only renumber, need no judgement.
func Judge(change *source.Change, e Evidence) Verdict {
	var edits []parsedEdit
	for _, edit := range change.Edited {
		if edit.Kind == source.Changed || edit.Kind == source.Deleted || edit.Kind == source.Squash {
			removed, added := parse(edit.RemovedStatements()), parse(edit.AddedStatements())
			edits = append(edits, parsedEdit{Edit: edit, removed: removed, added: added})
		}
	}
	e.Differences = slices.DeleteFunc(slices.Clone(e.Differences), onlyCastsTTL)
	var verdict Verdict
	// A snapshot that is regenerated with new migrations repeats them, and production gets those.
	if isRegenerated(change, edits) {
		for _, difference := range e.Differences {
			if !onlyReorders(difference) {
				verdict.Diverged = append(verdict.Diverged, Divergence{Change: difference, Moved: Both, Place: edits[0].Place})
			}
		}
		return verdict
	}
	rows := compareRows(edits, change.Head.Statements, e.Exists)
	for _, edit := range edits {
		own := slices.DeleteFunc(slices.Clone(e.Differences), func(c diff.Change) bool { return !edit.names(c.Name()) })
		harm := Harm{Edit: edit.Edit, Why: cmp.Or(edit.unproved(e), describe(own)), Measured: true}
		harm.Doubtful = len(own) == 0 && edit.needsOutside(e)
		if harm.Why == "" {
			harm.Why, harm.Measured = edit.unseen(rows), false
		}
		if harm.Why != "" {
			verdict.Harms = append(verdict.Harms, harm)
		}
	}
	if len(verdict.Harms) == 0 && len(edits) > 0 {
		verdict.Harms = indirectHarm(change, edits, e)
	}
	return verdict
}

func isRegenerated(change *source.Change, edits []parsedEdit) bool {
	return len(edits) == 1 && edits[0].Baseline && len(change.Added) > 0
}

// indirectHarm blames the first edit for what shows in objects and statements that no edit names.
func indirectHarm(change *source.Change, edits []parsedEdit, e Evidence) []Harm {
	changesStatements := func(edit parsedEdit) bool { return len(edit.removed)+len(edit.added) > 0 }
	at := max(slices.IndexFunc(edits, changesStatements), 0)
	hasBaseline := slices.ContainsFunc(change.Head.Statements, func(s source.Statement) bool { return s.Baseline })
	for _, fault := range e.FreshFaults {
		isSame := func(old deploy.Fault) bool { return old.Statement.SQL == fault.Statement.SQL }
		isOld := slices.ContainsFunc(e.BaseFaults, isSame)
		if !fault.Tolerated && !isOld && !hasBaseline && change.IsApplied(fault.Statement) {
			why := fmt.Sprintf("A new server stops at %s:%d: %s", fault.Place.File, fault.Place.Line, fault.Message)
			return []Harm{{Edit: edits[at].Edit, Why: why, Measured: true}}
		}
	}
	if len(e.Differences) > 0 {
		return []Harm{{Edit: edits[at].Edit, Why: describe(e.Differences), Measured: true}}
	}
	return nil
}

type statement struct {
	source.Statement
	parsed ddl.Statement
}

func parse(statements []source.Statement) []statement {
	all := make([]statement, len(statements))
	for i, s := range statements {
		all[i] = statement{s, ddl.Parse(s.SQL, s.Database)}
	}
	return all
}

type parsedEdit struct {
	source.Edit
	// removed are the base's statements that the edit takes out, and added the head's that it puts in.
	removed, added []statement
}

func (e parsedEdit) names(object ddl.Name) bool {
	namesIt := func(s statement) bool { return slices.Contains(s.parsed.Names, object) }
	return slices.ContainsFunc(e.removed, namesIt) || slices.ContainsFunc(e.added, namesIt)
}

// unproved says why the two schemas show nothing about the edit: the server refuses what it edits.
func (e parsedEdit) unproved(evidence Evidence) string {
	for _, s := range e.added {
		if fault, refused := refusalOf(s.Statement, evidence.FreshFaults); refused {
			return fmt.Sprintf("A new server refuses the edited statement at line %d: %s", s.Line, fault.Message)
		}
	}
	for _, s := range e.removed {
		if fault, refused := refusalOf(s.Statement, evidence.BaseFaults); refused {
			return "What old servers have is unknown, since the base's statement is refused here: " + fault.Message
		}
	}
	return ""
}

// needsOutside reports whether the edit's statements are refused, and only for want of what something else creates.
func (e parsedEdit) needsOutside(evidence Evidence) bool {
	var faults []deploy.Fault
	for _, s := range slices.Concat(e.added, e.removed) {
		if fault, refused := refusalOf(s.Statement, slices.Concat(evidence.FreshFaults, evidence.BaseFaults)); refused {
			faults = append(faults, fault)
		}
	}
	return len(faults) > 0 && !slices.ContainsFunc(faults, func(f deploy.Fault) bool { return len(f.Lacks) == 0 })
}

func refusalOf(s source.Statement, faults []deploy.Fault) (deploy.Fault, bool) {
	for _, fault := range faults {
		if !fault.Tolerated && fault.Statement.Is(s) {
			return fault, true
		}
	}
	return deploy.Fault{}, false
}

// describe says how a new server differs, by the first object. It gives "" for no difference.
func describe(differences []diff.Change) string {
	if len(differences) == 0 {
		return ""
	}
	var why string
	switch first := differences[0]; {
	case first.Before == nil:
		why = fmt.Sprintf("A new server has %s, and old ones do not.", first.Name())
	case first.After == nil:
		why = fmt.Sprintf("Old servers have %s, and a new one does not.", first.Name())
	default:
		why = fmt.Sprintf("A new server differs from old ones in %s of %s.", Fields(first), first.Name())
	}
	if more := len(differences) - 1; more == 1 {
		why += " One more object differs."
	} else if more > 1 {
		why += fmt.Sprintf(" %d more objects differ.", more)
	}
	return why
}

// Fields names what differs in an object, in a few words.
func Fields(c diff.Change) string {
	details := c.Details()
	switch len(details) {
	case 0:
		return "the definition"
	case 1:
		return details[0].Field
	}
	return fmt.Sprintf("%s and %d more", details[0].Field, len(details)-1)
}
