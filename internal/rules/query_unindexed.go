package rules

import (
	"fmt"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/scenario/readers"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var queryUnindexed = &Rule{
	Name: "query-unindexed", Level: config.Warning,
	Summary: "A listed query loses the key, index or projection that served it",
	find: func(p *Pass) []Finding {
		findings := unbuiltIndexes(p)
		slower := listedQueries(p, func(u *readers.Use) bool { return len(lostShortcuts(u)) > 0 && len(heirsOf(p, u)) == 0 })
		for _, uses := range groupBy(slower, func(u *readers.Use) string {
			return fmt.Sprint(u.Named, lostShortcuts(u),
				u.InBase)
		}) {
			u, lost := uses[0], lostShortcuts(uses[0])
			cause := readCause{step: -1, statement: "The edit keeps the server from using it."}
			if u.InBase {
				cause = nearestChangeAmong(p, u.Behind, lost[0].Name)
			}
			f := atQuery(p, u, cause)
			f.Consequence = fmt.Sprintf("%s loses %s", queryName(u), words.List(lost))
			f.Cause = sentences(cause.sentence(), likewise(uses))
			f.Measured = "by the server's plan, it now reads every row."
			if len(u.Is.Served) > 0 {
				f.Measured = fmt.Sprintf("by the server's plan, it is left with %s.", words.List(u.Is.Served))
			}
			isSpread := func(s readers.Shortcut) bool { return s.Name == lost[0].Name && s.Behind != "" }
			if i := slices.IndexFunc(u.Is.Served, isSpread); i >= 0 {
				f.Consequence = fmt.Sprintf("%s reads far more, since %s no longer leads the key", queryName(u), lost[0].Name)
				f.Cause = sentences(f.Cause, fmt.Sprintf(
					"Unless %s has few values, nearly every granule holds a row that it asks for.", u.Is.Served[i].Behind))
				f.Measured = ""
			}
			f.Fix = "Keep what served it, or add an index or a projection for its condition."
			findings = append(findings, f)
		}
		return findings
	},
}

// lostShortcuts compares a query's plan with the base's. An edited query loses only the keys on columns that it
// still filters by.
func lostShortcuts(u *readers.Use) []readers.Shortcut {
	switch {
	case !u.InHead || !u.Is.Works():
		return nil
	case u.InBase:
		return readers.Lost(u.Was.Served, u.Is.Served)
	case u.Former == nil:
		return nil
	}
	return slices.DeleteFunc(readers.Lost(u.Former.Was.Served, u.Is.Served), func(s readers.Shortcut) bool {
		return !ddl.Mentions(u.Conditions(), s.Name)
	})
}
