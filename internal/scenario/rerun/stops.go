package rerun

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// Stop is a point at which an interrupted file may not survive a second run.
type Stop struct {
	// After is the index of the last statement that ran.
	After int
	// RisksRows is set if a second run could succeed and leave other rows. Otherwise it can only be refused.
	RisksRows bool
}

// Stops picks the interruptions of one file that are worth a rehearsal, in order. Any other fares as one of them does,
// or is safe by the effects of the statements before it. A file of guarded and idempotent statements has none.
func Stops(file []step.Step) []Stop {
	var stops []Stop
	seen := dependencies{used: map[string]bool{}, read: map[string]bool{}, cleared: map[ddl.Name]bool{}}
	// blockers are the statements at which a second run is sure to be refused. One such stop shows that.
	var blockers []step.Step
	// adding is set while the last stop ends a run of inserts, and shown once a stop has met a blocker.
	risksRows, adding, shown := false, false, false
	for i, s := range file {
		adds, undoes, refused := addsAgain(s), seen.isUndoneBy(s), seen.refusesAgain(s)
		risksRows = risksRows || adds || undoes && !s.Does(step.Detaches)
		seen.add(s)
		blockers = slices.DeleteFunc(blockers, func(b step.Step) bool { return reverses(s, b) })
		preparesIt := func(earlier step.Step) bool { return reverses(earlier, s) }
		if len(missingGuards(s.Stmt)) > 0 && !slices.ContainsFunc(file[:i], preparesIt) {
			blockers = append(blockers, s)
		}
		switch blocked := len(blockers) > 0; {
		case blocked && !shown:
			stops, shown, adding = append(stops, Stop{After: i}), true, false
		case blocked:
			adding = false
		case adding && !undoes && !refused:
			// Whatever a run of inserts doubles halfway, it doubles at its end too.
			stops[len(stops)-1].After = i
		case adds || undoes || refused || i == len(file)-1 && len(stops) > 0:
			stops, adding = append(stops, Stop{After: i, RisksRows: risksRows}), adds && !undoes && !refused
		}
	}
	return stops
}

// reverses reports whether other may take away what s makes, or bring back what s takes away.
func reverses(other, s step.Step) bool {
	// Both names outlast an EXCHANGE.
	if other.Stmt.Verb == ddl.Exchange && s.Stmt.Verb != ddl.Alter {
		return false
	}
	for _, e := range s.Effects {
		if slices.ContainsFunc(other.Effects, func(o step.Effect) bool { return reversesEffect(o, e) }) {
			return true
		}
	}
	return false
}

// reversesEffect errs on the side of yes, which costs only a rehearsal.
func reversesEffect(other, e step.Effect) bool {
	related := other.Object == e.Object || other.To == e.Object || other.Object == ddl.Name{Database: e.Object.Database} ||
		e.Kind == step.Renames && other.Object == e.To
	switch {
	case !related:
		return false
	case other.Kind == step.Drops, other.Kind == step.Renames, other.Kind == step.Detaches, other.Kind == step.Attaches:
		return true
	case other.Kind == step.Creates:
		return e.Kind == step.Drops || e.Kind == step.Renames
	case e.Column != "":
		names := []string{e.Column, e.NewColumn}
		reshapes := other.Kind == step.AddsColumn || other.Kind == step.DropsColumn || other.Kind == step.RenamesColumn
		return reshapes && (slices.Contains(names, other.Column) || other.NewColumn == e.Column)
	}
	// An index, a projection or a constraint is added by one action and dropped by another.
	return other.Kind == step.Alters && e.Kind == step.Alters && other.Action.Reverses(e.Action)
}

// addsAgain reports whether a statement may act on rows a second time, as an INSERT or `SET n = n + 1` does.
func addsAgain(s step.Step) bool {
	if s.Stmt.Verb == ddl.Create {
		return false
	}
	overwrites := s.With(step.Overwrites)
	for _, e := range overwrites {
		readsOverwritten := slices.ContainsFunc(overwrites, func(o step.Effect) bool { return e.Assigned.Mentions(o.Column) })
		if readsOverwritten || e.Assigned.HasSubquery() || e.Condition.HasSubquery() {
			return true
		}
	}
	picksByQuery := slices.ContainsFunc(s.With(step.DeletesRows), func(e step.Effect) bool { return e.Condition.HasSubquery() })
	return picksByQuery || s.Does(step.Inserts, step.Copies, step.Refreshes)
}

// dependencies are what the statements of a file have needed so far.
// Names are bare, so that it errs on the side of a rehearsal.
type dependencies struct {
	// used are the names that a statement refers to, beside what it makes, sets or drops itself.
	used map[string]bool
	// read are the names in the conditions and queries that pick or compute rows.
	read map[string]bool
	// cleared are the objects that a guarded DROP removes, so that a second run can create them again.
	cleared map[ddl.Name]bool
}

func (seen dependencies) add(s step.Step) {
	own := map[string]bool{}
	for _, e := range s.Effects {
		switch e.Kind {
		case step.Drops:
			seen.cleared[e.Object], own[e.Object.Object] = e.Guarded, true
		case step.Creates:
			own[e.Object.Object] = true
		case step.AddsColumn, step.DropsColumn:
			own[e.Column] = true
		}
		for _, name := range slices.Concat(e.Condition.Names(), e.Assigned.Names(), e.Query.Names()) {
			seen.read[name] = true
		}
	}
	for _, t := range s.Stmt.Tokens {
		if t.IsName() && !own[t.Value()] {
			seen.used[t.Value()] = true
		}
	}
}

// refusesAgain reports whether the server may refuse a statement that has run before.
func (seen dependencies) refusesAgain(s step.Step) bool {
	if s.Stmt.Verb == ddl.Create && seen.cleared[s.Stmt.Name()] {
		return false
	}
	// REMOVE TTL and MODIFY COLUMN … REMOVE DEFAULT have no guard, and fail where there is nothing to remove.
	removes := s.Stmt.Verb == ddl.Alter && s.Stmt.Body.Find("REMOVE") >= 0
	return removes || len(missingGuards(s.Stmt)) > 0
}

// isUndoneBy reports whether a statement changes what earlier ones, or it itself, would meet on a second run.
func (seen dependencies) isUndoneBy(s step.Step) bool {
	return slices.ContainsFunc(s.Effects, func(e step.Effect) bool {
		switch e.Kind {
		case step.Renames, step.RenamesColumn:
			return true
		case step.Drops, step.Detaches:
			return e.Object.Object == "" || seen.used[e.Object.Object] && !s.Stmt.OrReplace || seen.read[e.Object.Object]
		case step.DropsColumn:
			return seen.used[e.Column]
		case step.Overwrites, step.ModifiesColumn:
			return seen.read[e.Column]
		case step.DeletesRows:
			return seen.read[e.Object.Object] || e.Object.Object == "" && len(seen.read) > 0
		}
		return false
	})
}
