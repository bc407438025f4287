package rules

import (
	"fmt"
)

// blameSameShards explains a finding on doubled rows, if a step copies its table into itself by way of a Distributed table.
func (c *Case) blameSameShards(f *Finding) {
	catalog := c.catalog()
	for i, s := range c.Steps {
		catalog.Follow(s)
		if from, local, copies := catalog.Copied(s); copies && from == local && local == f.Object {
			read, written := catalog.Sources(s)[0].Name, s.Stmt.Name()
			if read == written {
				continue
			}
			at := c.atStep(local, i)
			f.Place, f.allowSites, f.OffersPlan = at.Place, append(f.allowSites, at.allowSites...), false
			f.Consequence = fmt.Sprintf("%s will store its rows a second time", local)
			f.Cause = fmt.Sprintf("%s and %s both stand for %s, so the copy writes to the table that it reads.", read, written, local)
			f.Fix = "A Distributed table holds no rows, so a new one needs no copy. To move rows between shards, copy them to a new local table."
		}
	}
}
