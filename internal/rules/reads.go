package rules

import (
	"fmt"
	"regexp"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/step"
	"chgate/internal/scenario/readers"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// readsBroken reports whether any of these objects is a reader that the change breaks.
func readsBroken(p *Pass, behind []ddl.Name) bool {
	return slices.ContainsFunc(p.Evidence.Readers.Readers, func(r *readers.Reader) bool {
		return slices.Contains(behind, r.After.Name) && readerBreaks(p, r)
	})
}

// readerBreaks reports whether a reader fails because of the change. A new or edited one may fail on the rehearsal's
// rows and not on real ones, so it counts only if it would fail whatever the rows are.
func readerBreaks(p *Pass, r *readers.Reader) bool {
	switch {
	case r.Is.Refusal == nil || readsElsewhere(p, r):
		return false
	case r.Before == nil:
		return r.Is.Unsound
	}
	return r.Is.WorseThan(r.Was) && (r.Is.Unsound || r.Before.Declaration() == r.After.Declaration())
}

// readsElsewhere reports whether a reader fails for a table that neither side declares. Another server may have it.
func readsElsewhere(p *Pass, r *readers.Reader) bool {
	isMissing := r.Is.Refusal != nil && (r.Is.Refusal.Code == refusal.UnknownTable || r.Is.Refusal.Code == refusal.UnknownDatabase)
	_, lost := lostNameAmong(p, r.Behind, r.Is.Said())
	if !isMissing || lost || r.After.Kind == ddl.View {
		return false
	}
	// A dictionary that loaded from a table of the schema reads from this server, as a view does.
	loadedFromHere := r.Before != nil && r.Before.Kind == ddl.Dictionary && r.Before.StandIn == "" && r.Was.Works()
	return !loadedFromHere || r.Is.Refusal.Code == refusal.UnknownDatabase
}

// readCause is what in a change makes a reader or a query fail, or answer otherwise.
type readCause struct {
	// object is zero if nothing that it reads has changed, and column is empty if no one column is to blame.
	object ddl.Name
	column string
	// step is the statement that does it, or -1.
	step int
	// The cause is told by one of these. A predicate has the reader as its subject, as in "reads t, which is dropped."
	predicate, statement string
}

// sentence tells the cause for one reader, and sentenceOn for the subject that is given.
func (c readCause) sentence() string { return c.sentenceOn("It") }

func (c readCause) sentenceOn(subject string) string {
	if c.predicate == "" {
		return c.statement
	}
	return subject + " " + c.predicate
}

// lostNameAmong finds, among the objects that something reads, a name that the change takes away and that is in said,
// the server's error.
func lostNameAmong(p *Pass, behind []ddl.Name, said string) (readCause, bool) {
	for _, name := range behind {
		if cause, ok := lostName(p, name, said); ok {
			return cause, true
		}
	}
	return readCause{step: -1}, false
}

// nearestChangeAmong finds the nearest of these objects that changes, and the difference that the server's words point to.
func nearestChangeAmong(p *Pass, behind []ddl.Name, said string) readCause {
	for _, name := range behind {
		if change, ok := p.diffOf(name); ok && !change.Derived {
			cause := readCause{object: name, step: lastStepWith(p, name, "", step.Renames, step.Creates)}
			if len(change.Differences) > 0 {
				reason := quotedQuery.ReplaceAllString(said, "")
				named := slices.IndexFunc(change.Differences, func(d diff.Difference) bool { return hasWord(reason, d.Name) })
				if named < 0 {
					// What is only added seldom breaks a reader.
					named = slices.IndexFunc(change.Differences, func(d diff.Difference) bool { return d.Before != "" })
				}
				cause.statement = differs(name, change, max(named, 0))
			}
			if change.Has(diff.Query) {
				cause.statement = fmt.Sprintf("The query of %s changes.", name)
			}
			return cause
		}
	}
	for _, name := range behind {
		if index := p.lastStepOn(name); index >= 0 {
			return readCause{object: name, step: index, predicate: fmt.Sprintf("follows %s.", p.Steps[index])}
		}
	}
	return readCause{step: -1}
}

// lostName explains a refusal by an object that is gone, or by a column of it that is gone and that the server names.
func lostName(p *Pass, name ddl.Name, said string) (readCause, bool) {
	before, after := p.Base.Get(name), p.Head.Get(name)
	if before == nil {
		return readCause{}, false
	}
	if after == nil || after.Detached {
		cause := readCause{object: name, step: lastStepWith(p, name, "", step.Drops, step.Renames, step.Detaches)}
		switch successor := diff.Successor(p.Base, p.Head, before); {
		case after != nil:
			cause.predicate = fmt.Sprintf("reads %s, which is left detached.", name)
		case successor != nil:
			cause.predicate = fmt.Sprintf("reads %s, which is renamed to %s.", name, successor.Name)
		default:
			cause.predicate = fmt.Sprintf("reads %s, which is dropped.", name)
		}
		return cause, hasWord(said, name.Object)
	}
	for _, column := range before.Columns {
		if _, kept := after.Column(column.Name); kept || !hasWord(said, column.Name) {
			continue
		}
		fate := "is gone"
		for _, other := range after.Columns {
			if after.FormerColumn(other.Name) == column.Name {
				fate = "is renamed to " + other.Name
			}
		}
		return readCause{
			object: name, column: column.Name, predicate: fmt.Sprintf("uses the column %s of %s, which %s.", column.Name,
				name, fate),
			step: lastStepWith(p, name, column.Name, step.DropsColumn, step.RenamesColumn, step.Renames, step.Creates),
		}, true
	}
	return readCause{}, false
}

// lastStepWith is the last written step with one of these effects on an object or on this column of it. Failing
// that, it is the last on the object.
func lastStepWith(p *Pass, name ddl.Name, column string, kinds ...step.Kind) int {
	fits := func(e step.Effect) bool {
		return (e.Object == name || e.To == name) && (e.Column == column || e.Column == "")
	}
	for i, s := range slices.Backward(p.Steps) {
		if s.IsWritten() && slices.ContainsFunc(s.With(kinds...), fits) {
			return i
		}
	}
	return p.lastStepOn(name)
}

// atCause starts a finding at the statement or the declaration that a cause names.
func atCause(p *Pass, cause readCause) Finding {
	if cause.step >= 0 {
		return p.atStep(cause.object, cause.step)
	}
	field := cause.column
	if table := p.Head.Get(cause.object); table != nil {
		for _, rename := range table.RenamedColumns {
			if rename.From == field {
				field = rename.To
			}
		}
	}
	return p.at(cause.object, field)
}

func hasWord(text, word string) bool {
	return word != "" && regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(word)+`(\W|$)`).MatchString(text)
}

// quotedQuery is where an error goes on to quote the statement as the sandbox ran it.
var quotedQuery = regexp.MustCompile(`(?s)\.? [Ii]n scope .*?(\. Maybe you meant: [^\]]*\])?(\.? \([A-Z_]+\))?$` +
	`| while processing(?: query)?: .*?(\.? \([A-Z_]+\))?$`)

// refusedWith is the server's reason, without the statement.
func refusedWith(a readers.Answer) string {
	return quotedQuery.ReplaceAllString(a.Refusal.Reason(), "$1$2$3")
}
