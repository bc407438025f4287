package rules

import (
	"fmt"

	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var backlogUnreadable = &Rule{
	Name: "backlog-unreadable", Level: config.Error,
	Summary:       "The head's stream table cannot parse messages in the base's shape",
	symptomOf:     []*Rule{groupShared},
	firstNodeOnly: true,
	find: func(p *Pass) []Finding {
		const fix = "Send the new shape to a new topic, or keep a type that reads both shapes and convert in the view. " +
			"If real messages do parse, give some under samples: in chgate.yml."
		var findings []Finding
		add := func(queue ddl.Name, consequence, measured string) {
			f := atShape(p, queue, measured)
			f.Consequence, f.Fix, f.reach = fmt.Sprintf(consequence, queue), fix, p.andBelow(queue)
			f.quoteServer(measured)
			findings = append(findings, f)
		}
		for _, stall := range p.Evidence.Traffic.Stalls {
			if stall.IsUnparsable() && !stall.Passing {
				add(stall.Queue, "%s cannot parse the messages that are already there, and each blocks its partition",
					stall.Reason())
			}
		}
		for _, discard := range p.Evidence.Traffic.Discards {
			add(discard.Queue, "%s cannot parse the messages that are already there, and discards them with no error",
				fmt.Sprintf("%d of %s in the base's shape gave no row.", discard.Lost, words.Plural(discard.Sent, "message")))
		}
		return findings
	},
}
