package rules

import (
	"fmt"
	"time"

	"chgate/internal/project/config"
	"chgate/internal/words"
)

var tooManyPartitions = &Rule{
	Name: "too-many-partitions", Level: config.Warning,
	Summary: "An insert or a copy can span more partitions than the server takes in one block",
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, block := range p.Evidence.Stored.Crowded {
			f, span := p.at(block.Table, "PARTITION"), "one hour"
			f.Consequence = fmt.Sprintf("an insert into %s is refused if it spans more than %d partitions",
				block.Table, block.Limit)
			f.Cause = fmt.Sprintf("The table has a partition for each value of %s.", block.Key)
			f.Fix = "Partition by something that has few values, such as the month. " +
				"A column that queries filter on belongs in ORDER BY."
			if len(p.Head.Feeders(block.Table)) > 0 {
				f.Cause += " A refused block stalls the stream table, for all of its views."
			}
			if block.Copy >= 0 {
				cause := f.Cause
				f, span = p.atStep(block.Table, block.Copy), words.Plural(int(block.Span/(24*time.Hour)), "day")
				f.Consequence = fmt.Sprintf("the copy into %s is refused part-way if a block spans more than %d partitions",
					block.Table, block.Limit)
				f.Cause = cause
				f.Fix = "Add SETTINGS max_partitions_per_insert_block = 0 to the copy, or copy a few partitions at a time."
			}
			f.Measured = fmt.Sprintf("%d different rows from %s fell into %d partitions.", block.Rows, span, block.Partitions)
			findings = append(findings, f)
		}
		return findings
	},
}
