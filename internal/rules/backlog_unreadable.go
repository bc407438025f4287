package rules

import (
	"fmt"

	"chgate/internal/model/diff"
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
)

var backlogUnreadable = &Rule{
	Name: "backlog-unreadable", Level: config.Error,
	Summary:   "The head's stream table cannot parse messages in the base's shape",
	symptomOf: []*Rule{groupShared},
	find: func(c *Case) []Finding {
		const fix = "Send the new shape to a new topic, or keep a type that reads both shapes and convert in the view. " +
			"If real messages do parse, give some under samples: in chgate.yml."
		var findings []Finding
		add := func(queue ddl.Name, consequence, measured string) {
			f := c.atShape(queue, measured)
			f.Consequence, f.Measured, f.Fix, f.reach = fmt.Sprintf(consequence, queue), measured, fix, c.below(queue)
			findings = append(findings, f)
		}
		for _, stall := range c.Stalls {
			if stall.IsUnparsable() && !stall.Passing {
				add(stall.Queue, "%s cannot parse the messages that are already there, and each blocks its partition", stall.Reason())
			}
		}
		for _, discard := range c.Discards {
			add(discard.Queue, "%s cannot parse the messages that are already there, and discards them with no error",
				fmt.Sprintf("%d of %s in the base's shape gave no row.", discard.Lost, plural(discard.Sent, "message")))
		}
		return findings
	},
}

// atShape starts a finding at the change that makes a table parse otherwise. The server's error may name the column.
func (c *Case) atShape(queue ddl.Name, exception string) Finding {
	change, _ := c.change(queue)
	var best diff.Difference
	bestRank := 0
	for _, d := range change.Differences {
		rank := 1
		switch {
		case (d.Part == diff.ColumnType || d.Part == diff.ColumnAdded) && ddl.Mentions(exception, d.Name):
			rank = 5
		case d.Part == diff.FormatSchema, d.Part == diff.Argument && change.After.Stream != nil && shapes(change.After.Stream, d.Name):
			rank = 4
		case d.Part == diff.ColumnType:
			rank = 3
		case d.Part != diff.Argument:
			rank = 2
		}
		if rank > bestRank {
			best, bestRank = d, rank
		}
	}
	if bestRank == 0 {
		return c.at(queue, "")
	}
	return c.atDifference(change, queue, best)
}

func shapes(t *stream.Table, setting string) bool {
	return setting == t.FormatField() || setting == t.SchemaField() || t.FormatSettings().Get(setting) != ""
}

// atDifference starts a finding at one difference of an object, and gives that as its cause.
func (c *Case) atDifference(change diff.Change, name ddl.Name, d diff.Difference) Finding {
	f := c.at(name, d.Name)
	for i, other := range change.Differences {
		if other == d && d.Part != diff.Query {
			f.Cause = differs(name, change.Details()[i])
		}
	}
	if d.Part == diff.FormatSchema && change.After.Stream.SchemaFile != "" {
		f.Place, f.Cause = change.After.Stream.SchemaEdit(change.Before.Stream), fmt.Sprintf("The format schema of %s changes.", name)
	}
	return f
}
