package rules

import (
	"fmt"

	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var tableNotReplicated = &Rule{
	Name: "table-not-replicated", Level: config.Warning,
	Summary: "A new table on a replicated cluster is not replicated",
	find: func(p *Pass) []Finding {
		catalog := p.catalog()
		for _, s := range p.Steps {
			catalog.Follow(s)
		}
		// ClickHouse Cloud makes a Shared table of any MergeTree.
		if catalog.IsCloud() {
			return nil
		}
		var findings []Finding
		for _, change := range p.Diff {
			o, before := change.After, change.Before
			wasPlain := before != nil && before.IsMergeTree() && !before.Engine.Replicated()
			if o == nil || !o.IsMergeTree() || o.Engine.Replicated() || wasPlain {
				continue
			}
			f := p.at(o.Name, "ENGINE")
			switch peers := catalog.ReplicatedPeers(&o.Object); {
			case catalog.InReplicatedDatabase(o.Name):
				f.Cause = "A Replicated database gives each node the table's definition, and none of its rows."
			case before != nil && before.Engine.Replicated():
				f.Cause = fmt.Sprintf("Its engine changes from %s to %s.", before.Engine.Name, o.Engine.Name)
			case peers > 0:
				f.Cause = fmt.Sprintf("Its engine is %s, beside %s.", o.Engine.Name, words.Plural(peers, "replicated table"))
			default:
				continue
			}
			f.Consequence = fmt.Sprintf("%s is not replicated, so each replica will have only the rows that it was sent",
				o.Name)
			f.Fix = fmt.Sprintf("Use ENGINE = %s, with Keeper arguments like those of the other tables.",
				ddl.Engine{Name: "Replicated" + o.Engine.Name, Args: o.Engine.Args})
			findings = append(findings, f)
		}
		return findings
	},
}
