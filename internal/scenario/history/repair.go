package history

import (
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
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
		if isRefusedByVersion(s, baseFaults) && !slices.ContainsFunc(freshFaults, byVersion) {
			return i, !isBuiltOn(change.Base.Statements, edit.Was[i:])
		}
		if fault, refused := refusalOf(s, baseFaults); refused && len(fault.Lacks) == 0 {
			// If the rest of the history is refused alike, production's tool or server is what differs from this one.
			isAlike := func(other deploy.Fault) bool { return !other.Tolerated && other.Code == fault.Code }
			return i, !slices.ContainsFunc(freshFaults, isAlike)
		}
	}
	return 0, edit.Kind == source.Changed && toolRefuses(change.Scripts, edit)
}

// byVersion reports whether a fault is the requested version's. The sandbox's own is newer, and has run the statement.
func byVersion(f deploy.Fault) bool { return imitate.Refused(&f.Refusal) }

func isRefusedByVersion(s source.Statement, faults []deploy.Fault) bool {
	return slices.ContainsFunc(faults, func(f deploy.Fault) bool { return f.Statement.Is(s) && byVersion(f) })
}

// isBuiltOn reports whether a later migration uses what some statements act on. Servers have then got past them.
func isBuiltOn(base, some []source.Statement) bool {
	var names []ddl.Name
	for _, s := range parse(some) {
		names = append(names, s.parsed.Names...)
	}
	later := base[slices.IndexFunc(base, some[len(some)-1].Is)+1:]
	return slices.ContainsFunc(parse(later), func(s statement) bool {
		return slices.ContainsFunc(s.parsed.Needs(s.Database), func(name ddl.Name) bool { return slices.Contains(names, name) })
	})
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
	refuses := func(text string, up []source.Statement) bool {
		history := slices.Clone(scripts[:at+1])
		s := &history[at]
		s.New, s.Text, s.BaseText, s.Up = true, text, "", up
		stopsIt := func(f source.ToolFault) bool { return !f.Down && f.Migration == s.File }
		return slices.ContainsFunc(source.CheckScripts(history), stopsIt)
	}
	// An edit that leaves the fault as it is repairs nothing, and shows that the project's runner gets past it.
	return refuses(scripts[at].BaseText, edit.Was) && !refuses(scripts[at].Text, edit.Is)
}
