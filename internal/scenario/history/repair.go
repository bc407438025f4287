package history

import (
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/project/source"
)

// Repair finds the edits of migrations that no server could finish, and that now run. It gives the change
// with what is left of those among its steps, or the same change if there is none.
func Repair(change *source.Change, baseFaults, freshFaults []deploy.Fault) *source.Change {
	deleted := 0
	for _, edit := range change.Edited {
		if edit.Kind == source.Deleted || edit.Kind == source.Squash {
			deleted++
		}
	}
	repaired := change
	for n, edit := range change.Edited {
		// In a squash, what a deleted file did has moved to another.
		isSquashed := edit.Kind == source.Deleted && deleted > 1
		isRehearsed := edit.Kind == source.Untwinned || edit.Kind == source.Repaired
		if edit.Baseline || isRehearsed || isSquashed {
			continue
		}
		if ran, stops := stopsAt(change, edit, baseFaults, freshFaults); stops && !anyRefused(edit.Is, freshFaults) {
			repaired = repaired.WithRepair(n, ran)
		}
	}
	if repaired == change {
		return change
	}
	// Later statements that failed for want of the repaired one have not run either.
	var waiting []source.Statement
	for _, fault := range baseFaults {
		_, stillRefused := refusalOf(fault.Statement, freshFaults)
		if !fault.Tolerated && !stillRefused && fault.Statement.Migration {
			waiting = append(waiting, fault.Statement)
		}
	}
	return repaired.WithSteps(waiting)
}

func anyRefused(statements []source.Statement, faults []deploy.Fault) bool {
	return slices.ContainsFunc(statements, func(s source.Statement) bool {
		_, refused := refusalOf(s, faults)
		return refused
	})
}

// stopsAt counts the statements of the base's migration that run before one is refused.
func stopsAt(change *source.Change, edit source.Edit, baseFaults, freshFaults []deploy.Fault) (ran int, stops bool) {
	for i, s := range edit.Was {
		if fault, refused := refusalOf(s, baseFaults); refused {
			// If the rest of the history is refused alike, production's tool or server is what differs from this one.
			isAlike := func(other deploy.Fault) bool { return !other.Tolerated && other.Code == fault.Code }
			return i, !slices.ContainsFunc(freshFaults, isAlike)
		}
	}
	return 0, edit.Kind == source.Changed && toolRefuses(change.Scripts, edit)
}

// toolRefuses asks of the base's form of a migration what is asked of a new one.
func toolRefuses(scripts []source.Script, edit source.Edit) bool {
	if len(edit.Is) == 0 {
		return false
	}
	at := slices.IndexFunc(scripts, func(s source.Script) bool { return len(s.Up) > 0 && s.Up[0].Is(edit.Is[0]) })
	if at < 0 {
		return false
	}
	// Later migrations that the base has show that the project got past it.
	isApplied := func(s source.Script) bool { return s.Folder == scripts[at].Folder && !s.New }
	if slices.ContainsFunc(scripts[at+1:], isApplied) {
		return false
	}
	before := slices.Clone(scripts[:at+1])
	old := &before[at]
	old.New, old.Text, old.BaseText, old.Up = true, old.BaseText, "", edit.Was
	stopsIt := func(f source.ToolFault) bool { return !f.Down && f.Migration == old.File }
	return slices.ContainsFunc(source.CheckScripts(before), stopsIt)
}
