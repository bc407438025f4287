package rules

import (
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/scenario/readers"
)

// mostQueryFindings are given for one cause. The last of them names the other queries.
const mostQueryFindings = 10

var queryBroken = &Rule{
	Name: "query-broken", Level: config.Error,
	Summary:       "A statement under the head's `queries` fails after the change",
	firstNodeOnly: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		broken := listedQueries(p, func(u *readers.Use) bool {
			return u.InHead && queryBreaks(p, u) && !readsBroken(p, u.Behind)
		})
		for _, group := range groupBy(broken, func(u *readers.Use) readCause { return causeOfQuery(p, u) }) {
			// A dashboard is edited as a whole, and a statement by itself.
			edits := groupBy(group, func(u *readers.Use) source.Place {
				if u.InDashboard && u.InBase {
					return source.Place{File: u.File}
				}
				return u.Place
			})
			if last := mostQueryFindings - 1; len(edits) > last+1 && group[0].InBase {
				edits = append(edits[:last:last], slices.Concat(edits[last:]...))
			}
			for _, uses := range edits {
				findings = append(findings, brokenQueries(p, uses))
			}
		}
		old := listedQueries(p, func(u *readers.Use) bool {
			return u.InHead && u.Was.Unsound && u.Is.Unsound && !maybeSandboxsFault(p, u)
		})
		for _, uses := range groupBy(old, func(u *readers.Use) string { return u.File }) {
			f := atQuery(p, uses[0], readCause{step: -1})
			f.Consequence = queryName(uses[0]) + " fails, in the base too"
			f.Cause = likewise(uses)
			f.Measured = refusedWith(uses[0].Is)
			f.Preexisting = true
			f.Fix = "Correct the query, or remove it if nothing sends it."
			findings = append(findings, f)
		}
		return findings
	},
}

func brokenQueries(p *Pass, uses []*readers.Use) Finding {
	u, cause := uses[0], causeOfQuery(p, uses[0])
	f := atQuery(p, u, cause)
	f.Consequence = queryName(u) + " fails after the change"
	f.Cause = sentences(cause.sentence(), likewise(uses))
	f.Measured = refusedWith(u.Is)
	f.Fix = "Change the query in the same pull request. " +
		"Running clients send the old one until they are deployed, so keep what it uses until then."
	if !u.InBase {
		f.Consequence = queryName(u) + " fails on the head's schema"
		f.Fix = "Correct the query, or add what it uses to the schema."
	}
	return f
}
