package trial

import (
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Coverage is what the scenarios tried on each object, and what they could not. Each scenario fills it in from its trace.
type Coverage struct {
	Tried map[ddl.Name][]report.Trial
	Gaps  []Gap
}

// note records that a trial has run on some objects.
func (c *Coverage) note(trial report.Trial, objects ...ddl.Name) {
	if c.Tried == nil {
		c.Tried = map[ddl.Name][]report.Trial{}
	}
	for _, name := range objects {
		if !slices.Contains(c.Tried[name], trial) {
			c.Tried[name] = append(c.Tried[name], trial)
		}
	}
}
