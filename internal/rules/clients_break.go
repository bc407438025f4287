package rules

import (
	"fmt"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/readers"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var clientsBreak = &Rule{
	Name: "clients-break", Level: config.Warning,
	Summary:   "A running client loses a name that it uses",
	symptomOf: []*Rule{ingestionStalled, destructiveChange},
	// To accept the loss of a table's rows is not to accept that its clients fail.
	outlastsAcceptedCause: true,
	find:                  allOf(runningInsertsBreak, runningQueriesBreak, skippedFields, misreadInserts, deniedMeanwhile),
}

// runningInsertsBreak finds the tables that refuse what clients of the base insert.
func runningInsertsBreak(p *Pass) []Finding {
	var findings []Finding
	for _, reject := range p.Evidence.Traffic.Rejects {
		if !reject.Retyped || !p.Source.Policy.WritersPaused {
			findings = append(findings, rejectedInserts(p, reject))
		}
	}
	return findings
}

func rejectedInserts(p *Pass, reject tally.Reject) Finding {
	f := p.atStep(reject.Table, reject.Opens)
	f.Measured, f.Workaround = reject.Reason(), pauseHint(p)
	if reject.Closes >= 0 {
		f.Consequence = fmt.Sprintf("inserts into %s fail while the change runs", reject.Table)
		f.Cause = fmt.Sprintf("They fail from %s until %s.", p.Steps[reject.Opens], p.Steps[reject.Closes])
		f.Fix = "Let the name exist all the while: change the table with ALTER, or swap it with EXCHANGE TABLES. " +
			"Or check that the clients retry."
		return f
	}
	f.Cause = "Clients of the release before go on writing until they are deployed again."
	if reject.Retyped {
		f.Consequence = fmt.Sprintf("%s refuses values that running clients may still insert", reject.Table)
		f.Fix = "Deploy clients that send only what the new type takes, and then change it."
		return f
	}
	f.Cause = sentences(f.Cause, oldQueriesOn(p, reject.Table))
	f.Consequence = fmt.Sprintf("running clients can no longer insert into %s", reject.Table)
	before := p.Base.Get(reject.Table)
	if after := p.Head.Get(reject.Table); after != nil && after.TakesInserts() {
		gone := slices.DeleteFunc(before.InputColumns(), func(name string) bool {
			return slices.Contains(after.InputColumns(), name)
		})
		if len(gone) > 0 {
			f.Consequence = fmt.Sprintf("running clients that name %s can no longer insert into %s",
				words.List(gone), reject.Table)
		}
	}
	f.Fix = "Deploy clients that do without the old name first, and take it away in a later change."
	return f
}

// runningQueriesBreak finds the listed queries that clients of the base go on sending, and that fail after the change.
func runningQueriesBreak(p *Pass) []Finding {
	if p.Source.Policy.WritersPaused {
		return nil
	}
	var findings []Finding
	for _, uses := range groupBy(brokenOldQueries(p), func(u *readers.Use) readCause { return causeOfQuery(p, u) }) {
		u, cause := uses[0], causeOfQuery(p, uses[0])
		losesName := func(r tally.Reject) bool { return r.Table == cause.object && r.Closes < 0 && !r.Retyped }
		if slices.ContainsFunc(p.Evidence.Traffic.Rejects, losesName) {
			continue // the finding on the table's inserts names them
		}
		f := atCause(p, cause)
		if f.File == "" {
			f.Place, f.InBase = u.Place, true
		}
		f.Consequence = fmt.Sprintf("running clients still send %s as the base has it, and it fails", queryName(u))
		f.Cause, f.Measured = sentences(cause.sentence(), likewise(uses)), refusedWith(u.Is)
		f.Fix = "Deploy clients that do without the old name first, and take it away in a later change."
		f.Workaround = pauseHint(p)
		findings = append(findings, f)
	}
	return findings
}

// brokenOldQueries are those that only the base lists, and that fail after the change.
func brokenOldQueries(p *Pass) []*readers.Use {
	return listedQueries(p, func(u *readers.Use) bool { return !u.InHead && queryBreaks(p, u) && !readsBroken(p, u.Behind) })
}

// oldQueriesOn is a sentence that names the base's queries which a table's change breaks, or "".
func oldQueriesOn(p *Pass, table ddl.Name) string {
	var names []string
	for _, u := range brokenOldQueries(p) {
		if causeOfQuery(p, u).object == table {
			names = append(names, queryName(u))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "The change also breaks " + fewOf(names) + ", as they still send it."
}

// skippedFields finds the listed INSERTs with a field that no longer has a column. The server drops it with no error.
func skippedFields(p *Pass) []Finding {
	var findings []Finding
	for _, u := range listedQueries(p, func(u *readers.Use) bool {
		return u.InHead && u.Is.Works() && u.Is.Skipped != nil && u.Was.Skipped == nil
	}) {
		if cause, lost := lostNameAmong(p, u.Behind, u.Is.Skipped.Raw); lost {
			f := atQuery(p, u, cause)
			f.Consequence = fmt.Sprintf("%s sends %s, which is no longer stored", queryName(u), cause.column)
			f.Cause, f.Measured = cause.sentence(), "the server took the rows, and skipped that field with no error."
			f.Fix = "Change the statement in the same pull request."
			findings = append(findings, f)
		}
	}
	return findings
}

// misreadInserts finds the listed INSERTs whose format rests on the types or the order of the base's columns.
func misreadInserts(p *Pass) []Finding {
	if p.Source.Policy.WritersPaused {
		return nil
	}
	var findings []Finding
	for _, u := range listedQueries(p, func(u *readers.Use) bool { return u.Misread != nil }) {
		misread := u.Misread
		cause := nearestChangeAmong(p, []ddl.Name{misread.Table}, misread.Column)
		cause.column, cause.step = misread.Column, p.lastStepOn(misread.Table)
		f := atCause(p, cause)
		f.Cause = sentences(cause.sentence(), fmt.Sprintf("Clients that send %s go on encoding the base's columns "+
			"until they are deployed again.", queryName(u)))
		f.Fix = "First deploy clients that list their columns and send Native or JSONEachRow, " +
			"or add a new column and leave this one."
		f.Workaround = pauseHint(p)
		if misread.Refusal != nil {
			f.Consequence = fmt.Sprintf("%s refuses the %s rows of running clients", misread.Table, misread.Format)
			f.quoteServer(refusedWith(readers.Answer{Refusal: misread.Refusal}))
		} else {
			f.Consequence = fmt.Sprintf("%s stores other values than running clients send as %s, with no error",
				misread.Table, misread.Format)
			f.Measured = fmt.Sprintf("%s was sent as %s, and read as %s.", misread.Column, show(misread.Sent), show(misread.Read))
		}
		findings = append(findings, f)
	}
	return findings
}
