package rules

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/parts"
	"chgate/internal/model/timeline"
	"chgate/internal/scenario/readers"
	"chgate/internal/sql/ddl"
)

// tableElement is an index or a projection of a head's table.
type tableElement struct {
	table ddl.Name
	parts.Element
}

// unbuiltIndexes finds the listed queries that lose a shortcut, and whose new one covers no stored part.
func unbuiltIndexes(p *Pass) []Finding {
	queries := listedQueries(p, func(u *readers.Use) bool { return u.InBase && u.InHead && u.Is.Works() })
	if len(queries) == 0 {
		return nil
	}
	var past parts.Past
	if slices.ContainsFunc(queries, func(u *readers.Use) bool { return len(heirsOf(p, u)) > 0 }) {
		past = parts.Before(p.Change)
	}
	var findings []Finding
	held := parts.After(p.Change, past)
	for _, table := range p.Timeline.Tables() {
		if p.Head.Get(table.Name) == nil || table.Dropped != timeline.Never {
			continue
		}
		for _, lack := range held[table].Lacks {
			uses := lists.Where(queries, func(u *readers.Use) bool {
				isHeir := slices.Contains(heirsOf(p, u), tableElement{table.Name, lack.Element})
				return isHeir || slices.Contains(u.Behind, table.Name) && onlySeemsServed(u, lack, held[table])
			})
			if len(uses) > 0 {
				findings = append(findings, unbuiltIndex(p, table.Name, lack, uses))
			}
		}
	}
	return findings
}

func unbuiltIndex(p *Pass, table ddl.Name, lack parts.Lack, uses []*readers.Use) Finding {
	f := p.atStep(table, lack.Step)
	if lack.Step == timeline.Never {
		f = p.atStep(table, p.lastStepOn(table))
	}
	f.Consequence = fmt.Sprintf("%s loses its shortcut through the stored rows of %s", queryName(uses[0]), table)
	f.Cause = sentences(fmt.Sprintf("%s takes the place of what served it, and covers only the parts "+
		"that were written since it was added.", lack.Name), likewise(uses))
	f.Fix = "Build it for the stored parts: " + alterOf(p.Head.Get(table), "MATERIALIZE "+lack.SQL())
	f.Cures = []Cure{mutationCure(p, table, "MATERIALIZE "+lack.SQL(), "Stored parts do not have it yet.")}
	return f
}

// onlySeemsServed reports whether a query's plan loses nothing only because it names an index that the steps leave unbuilt.
func onlySeemsServed(u *readers.Use, lack parts.Lack, held *parts.Parts) bool {
	isUnbuilt := func(s readers.Shortcut) bool {
		found, isLacking := held.Lack(parts.Index, s.Name)
		return s.Kind == readers.SkipIndex && isLacking && found.Step != timeline.Never
	}
	takesIt := slices.ContainsFunc(u.Is.Served, func(s readers.Shortcut) bool { return isUnbuilt(s) && s.Name == lack.Name })
	built := slices.DeleteFunc(slices.Clone(u.Is.Served), isUnbuilt)
	return lack.Kind == parts.Index && takesIt && len(lostShortcuts(u)) == 0 && len(readers.Lost(u.Was.Served, built)) > 0
}

// heirsOf lists what takes the place of each shortcut that a query's plan loses. It is empty unless each has an heir.
func heirsOf(p *Pass, u *readers.Use) []tableElement {
	var heirs []tableElement
	for _, lost := range lostShortcuts(u) {
		found := len(heirs)
		for _, table := range u.Behind {
			if heir, ok := heirIn(p, table, u, lost); ok {
				heirs = append(heirs, tableElement{table, heir})
			}
		}
		if len(heirs) == found || !u.InBase {
			return nil
		}
	}
	return heirs
}

// heirIn finds another index on a lost one's expression, which the plan takes. For a lost projection it finds a new one
// that is not built, since no plan names such a one.
func heirIn(p *Pass, table ddl.Name, u *readers.Use, lost readers.Shortcut) (parts.Element, bool) {
	before, after := p.Base.Get(table), p.Head.Get(table)
	if before == nil || after == nil {
		return parts.Element{}, false
	}
	isLost := func(e ddl.Element) bool { return e.Name == lost.Name }
	if old := slices.IndexFunc(before.Indexes, isLost); old >= 0 && lost.Kind == readers.SkipIndex {
		for _, index := range after.Indexes {
			serves := slices.Contains(u.Is.Served, readers.Shortcut{Kind: readers.SkipIndex, Name: index.Name})
			if serves && index.Indexed() == before.Indexes[old].Indexed() {
				return parts.Element{Kind: parts.Index, Name: index.Name}, true
			}
		}
	}
	hadProjection := lost.Kind == readers.Projection && slices.ContainsFunc(before.Projections, isLost)
	if followed := p.finalTable(table); followed != nil && hadProjection {
		for _, lack := range parts.After(p.Change, nil)[followed].Lacks {
			if lack.Kind == parts.Projection {
				return lack.Element, true
			}
		}
	}
	return parts.Element{}, false
}
