package rules

import (
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/project/source"
	"chgate/internal/scenario/readers"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

func listedQueries(p *Pass, keep func(*readers.Use) bool) []*readers.Use {
	return lists.Where(p.Evidence.Readers.Queries, keep)
}

// queryBreaks reports whether a query fails because of the change.
func queryBreaks(p *Pass, u *readers.Use) bool {
	if u.InBase {
		return u.Is.WorseThan(u.Was) && (u.Was.Works() || !maybeSandboxsFault(p, u))
	}
	return u.Is.Unsound && !maybeSandboxsFault(p, u)
}

// maybeSandboxsFault reports whether a refusal may be the sandbox's fault: the query may be for another database,
// or names one of the server's own tables or an object that would not apply.
func maybeSandboxsFault(p *Pass, u *readers.Use) bool {
	if u.Is.Refusal == nil {
		return false
	}
	return u.MaybeForeign || slices.ContainsFunc(u.Mentions(), func(name ddl.Name) bool {
		isRefused := slices.ContainsFunc(p.HeadFaults, func(f deploy.Fault) bool { return f.Object == name && !f.Tolerated })
		return (name.Database == "system" || isRefused) && hasWord(u.Is.Refusal.Raw, name.Object)
	})
}

func causeOfQuery(p *Pass, u *readers.Use) readCause {
	if cause, lost := lostNameAmong(p, u.Behind, u.Is.Said()); lost || !u.InBase {
		return cause
	}
	return nearestChangeAmong(p, u.Behind, u.Is.Said())
}

// atQuery starts a finding at a listed query. An allow line counts there, and on the statement that causes the finding.
func atQuery(p *Pass, u *readers.Use, cause readCause) Finding {
	f := Finding{Object: cause.object, Place: u.Place, aliases: slices.Clone(u.Named)}
	if f.Object == (ddl.Name{}) && len(u.Named) > 0 {
		f.Object = u.Named[0]
	}
	if cause.step >= 0 {
		f.allowSites = append(f.allowSites, p.Steps[cause.step].Source)
	}
	if !u.InDashboard {
		// A line counts only in the change that adds it.
		site := u.Statement
		site.Directives = slices.DeleteFunc(slices.Clone(site.Directives), func(line source.Directive) bool {
			return slices.ContainsFunc(p.Source.Base.Queries, func(old source.Statement) bool {
				return hasDirective(old, line)
			})
		})
		f.allowSites = append(f.allowSites, site)
	}
	return f
}

func queryName(u *readers.Use) string {
	if u.Panel != "" {
		return fmt.Sprintf("the panel %q of %s", words.Cut(u.Panel, 60), u.File)
	}
	return fmt.Sprintf("the query at %s:%d", u.File, u.Line)
}

// likewise is a sentence that names all of a finding's queries but the first, or "".
func likewise(uses []*readers.Use) string {
	var places []string
	for _, u := range uses[1:] {
		places = append(places, fmt.Sprintf("%s:%d", u.File, u.Line))
	}
	if len(places) == 0 {
		return ""
	}
	return "The same holds for " + fewOf(places) + "."
}
