package rules

import (
	"fmt"
	"strconv"

	"chgate/internal/model/step"
	"chgate/internal/project/production"
	"chgate/internal/sql/ddl"
)

// tooLargeToDrop finds the statements that the sandbox runs, and that production refuses for the size of what they drop.
func (c *Case) tooLargeToDrop() []Finding {
	var findings []Finding
	for i, sizes := range c.stepsWithSizes() {
		s := c.Steps[i]
		for _, e := range s.With(step.Drops, step.DeletesRows) {
			for _, name := range sizes.under(e.Object) {
				rows, what := sizes.tables[name], "it holds"
				setting, limit := "max_table_size_to_drop", c.Survey.TableDropLimit
				switch {
				case e.Words.HasAt(0, "DROP", "PARTITION"):
					setting, limit = "max_partition_size_to_drop", c.Survey.PartitionDropLimit
					if !e.Words.At(2).Is("ALL") {
						rows, what = rows.onePartition(), "a partition of it holds"
					}
				case e.Partial:
					continue
				}
				allowed := c.dropLimit(s, setting, limit)
				if allowed == 0 || rows.nodeBytes <= allowed || !rows.origin.IsMergeTree() {
					continue
				}
				f, refuses, size := c.atStep(rows.origin.Name, i), "refuses", production.Bytes(rows.nodeBytes)
				if f.Doubtful = rows.estimated; f.Doubtful {
					refuses, size = "may refuse", "about "+size
				}
				f.Consequence = fmt.Sprintf("production %s to drop the rows of %s, which are too large", refuses, name)
				f.Cause = fmt.Sprintf("At %s %s %s on one node, and %s is %s.", s, what, size, setting, production.Bytes(allowed))
				f.Fix = fmt.Sprintf("End the statement with SETTINGS %s = 0.", setting)
				if s.Stmt.Verb == ddl.Create {
					f.Fix = fmt.Sprintf("Drop the table first, with SETTINGS %s = 0.", setting)
				} else if !s.IsWritten() {
					f.Fix = fmt.Sprintf("Run that step with SETTINGS %s = 0 at its end.", setting)
				}
				f.ranHere = true
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// dropLimit is the most bytes that a step may drop, or 0 for any number.
func (c *Case) dropLimit(s step.Step, setting string, ofServer production.Count) uint64 {
	if limit, err := strconv.ParseFloat(s.Setting(setting, c.Change.Head.Server), 64); err == nil {
		return uint64(min(max(limit, 0), 1<<62))
	}
	if ofServer.Known {
		return ofServer.N
	}
	return production.DefaultDropLimit
}
