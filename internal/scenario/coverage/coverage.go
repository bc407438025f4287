// Package coverage is what a scenario tried on each object, and what it could not.
// A rehearsal's coverage is the union of its scenarios'.
package coverage

import (
	"cmp"
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Coverage is the trials that ran on each object, and the gaps. The zero value is empty.
type Coverage struct {
	Tried map[ddl.Name][]report.Trial
	Gaps  []Gap
}

// Gap is something that applies to an object and could not be tried. It becomes a not-rehearsed finding.
type Gap struct {
	Object ddl.Name
	// Consequence says what was not tried, Cause why, and Fix what would help.
	Consequence, Cause, Fix string
}

// Note records that a trial has run on some objects.
func (c *Coverage) Note(trial report.Trial, objects ...ddl.Name) {
	if c.Tried == nil {
		c.Tried = map[ddl.Name][]report.Trial{}
	}
	for _, name := range objects {
		if !c.Has(trial, name) {
			c.Tried[name] = append(c.Tried[name], trial)
		}
	}
}

// Has reports whether a trial has run on an object.
func (c *Coverage) Has(trial report.Trial, object ddl.Name) bool {
	return slices.Contains(c.Tried[object], trial)
}

// Union has all the trials of its parts, and all their gaps. The order of the parts makes no difference.
func Union(parts ...Coverage) Coverage {
	var all Coverage
	for _, part := range parts {
		for name, trials := range part.Tried {
			for _, trial := range trials {
				all.Note(trial, name)
			}
		}
		all.Gaps = append(all.Gaps, part.Gaps...)
	}
	for _, trials := range all.Tried {
		slices.Sort(trials)
	}
	slices.SortFunc(all.Gaps, func(a, b Gap) int {
		return cmp.Or(a.Object.Compare(b.Object), cmp.Compare(a.Consequence, b.Consequence))
	})
	return all
}
