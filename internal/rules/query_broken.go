package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/scenario/reading"
	"chgate/internal/sql/ddl"
)

// mostQueryFindings are given for one cause. The last of them names the other queries.
const mostQueryFindings = 10

var queryBroken = &Rule{
	Name: "query-broken", Level: config.Error,
	Summary: "A statement under the head's `queries` fails after the change",
	find: func(c *Case) []Finding {
		var findings []Finding
		broken := c.queries(func(u *reading.Use) bool { return u.InHead && c.queryBreaks(u) && !c.readsBroken(u.Behind) })
		for _, group := range groupBy(broken, c.causeOfQuery) {
			// A dashboard is edited as a whole, and a statement by itself.
			edits := groupBy(group, func(u *reading.Use) source.Place {
				if u.InDashboard && u.InBase {
					return source.Place{File: u.File}
				}
				return u.Place
			})
			if last := mostQueryFindings - 1; len(edits) > last+1 && group[0].InBase {
				edits = append(edits[:last:last], slices.Concat(edits[last:]...))
			}
			for _, uses := range edits {
				findings = append(findings, c.brokenQueries(uses))
			}
		}
		old := c.queries(func(u *reading.Use) bool { return u.InHead && u.Was.Unsound && u.Is.Unsound && !c.isUnjudged(u) })
		for _, uses := range groupBy(old, func(u *reading.Use) string { return u.File }) {
			f := c.atQuery(uses[0], readCause{step: -1})
			f.Consequence, f.Cause, f.Measured, f.Inherited = queryName(uses[0])+" fails, in the base too", likewise(uses), refusedWith(uses[0].Is), true
			f.Fix = "Correct the query, or remove it if nothing sends it."
			findings = append(findings, f)
		}
		return findings
	},
}

func (c *Case) queries(keep func(*reading.Use) bool) []*reading.Use {
	return slices.DeleteFunc(slices.Clone(c.Readers.Queries), func(u *reading.Use) bool { return !keep(u) })
}

// queryBreaks reports whether a query fails, and the change answers for it.
func (c *Case) queryBreaks(u *reading.Use) bool {
	if u.InBase {
		return u.Is.WorseThan(u.Was) && (u.Was.Works() || !c.isUnjudged(u))
	}
	return u.Is.Unsound && !c.isUnjudged(u)
}

// isUnjudged reports whether a refusal may be the sandbox's fault: the query may be for another database,
// or names one of the server's own tables or an object that would not apply.
func (c *Case) isUnjudged(u *reading.Use) bool {
	if u.Is.Refusal == nil {
		return false
	}
	return u.MaybeForeign || slices.ContainsFunc(u.Mentions(), func(name ddl.Name) bool {
		isRefused := slices.ContainsFunc(c.HeadFaults, func(f deploy.Fault) bool { return f.Object == name && !f.Tolerated })
		return (name.Database == "system" || isRefused) && hasWord(u.Is.Refusal.Raw, name.Object)
	})
}

func (c *Case) causeOfQuery(u *reading.Use) readCause {
	if cause, lost := c.lostBehind(u.Behind, u.Is.Said()); lost || !u.InBase {
		return cause
	}
	return c.changeBehind(u.Behind, u.Is.Said())
}

func (c *Case) brokenQueries(uses []*reading.Use) Finding {
	u, cause := uses[0], c.causeOfQuery(uses[0])
	f := c.atQuery(u, cause)
	f.Consequence, f.Cause, f.Measured = queryName(u)+" fails after the change", sentences(cause.sentence, likewise(uses)), refusedWith(u.Is)
	f.Fix = "Change the query in the same pull request. Running clients send the old one until they are deployed, so keep what it uses until then."
	if !u.InBase {
		f.Consequence, f.Fix = queryName(u)+" fails on the head's schema", "Correct the query, or add what it uses to the schema."
	}
	return f
}

// atQuery starts a finding at a listed query. An allow line counts there, and on the statement that causes the finding.
func (c *Case) atQuery(u *reading.Use, cause readCause) Finding {
	f := Finding{Object: cause.object, Place: u.Place, aliases: slices.Clone(u.Named)}
	if f.Object == (ddl.Name{}) && len(u.Named) > 0 {
		f.Object = u.Named[0]
	}
	if cause.step >= 0 {
		f.allowSites = append(f.allowSites, c.Steps[cause.step].Source)
	}
	if !u.InDashboard {
		// A line counts only in the change that adds it.
		site := u.Statement
		site.Directives = slices.DeleteFunc(slices.Clone(site.Directives), func(line source.Directive) bool {
			return slices.ContainsFunc(c.Change.Base.Queries, func(old source.Statement) bool {
				return slices.ContainsFunc(old.Directives, func(d source.Directive) bool { return d.Argument == line.Argument && d.Reason == line.Reason })
			})
		})
		f.allowSites = append(f.allowSites, site)
	}
	return f
}

func queryName(u *reading.Use) string {
	if u.Panel != "" {
		return fmt.Sprintf("the panel %q of %s", cut(u.Panel, 60), u.File)
	}
	return fmt.Sprintf("the query at %s:%d", u.File, u.Line)
}

// likewise is a sentence that names all of a finding's queries but the first, or "".
func likewise(uses []*reading.Use) string {
	var places []string
	for _, u := range uses[1:] {
		places = append(places, fmt.Sprintf("%s:%d", u.File, u.Line))
	}
	if len(places) == 0 {
		return ""
	}
	return "The same holds for " + fewOf(places) + "."
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}
