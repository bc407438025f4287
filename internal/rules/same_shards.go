package rules

import (
	"cmp"
	"fmt"

	"chgate/internal/ddl"
	"chgate/internal/step"
)

// blameSameShards explains a finding on doubled rows, if a step copies its table into itself by way of a Distributed table.
func (c *Case) blameSameShards(f *Finding) {
	behind := func(o *ddl.Object) ddl.Name { return cmp.Or(o.Behind(), o.Name) }
	catalog := c.catalog()
	for i, s := range c.Steps {
		catalog.Follow(s)
		target, sources := catalog.Get(s.Stmt.Name()), catalog.Sources(s)
		if !s.Does(step.Copies) || target == nil || len(sources) == 0 || sources[0].Name == target.Name {
			continue
		}
		if local := behind(target); local == f.Object && local == behind(sources[0]) {
			at := c.atStep(local, i)
			f.Place, f.allowSites, f.OffersPlan = at.Place, append(f.allowSites, at.allowSites...), false
			f.Consequence = fmt.Sprintf("%s will store its rows a second time", local)
			f.Cause = fmt.Sprintf("%s and %s both stand for %s, so the copy writes to the table that it reads.", sources[0].Name, target.Name, local)
			f.Fix = "A Distributed table holds no rows, so a new one needs no copy. To move rows between shards, copy them to a new local table."
		}
	}
}
