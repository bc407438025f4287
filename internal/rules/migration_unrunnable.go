package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/runner"
	"chgate/internal/project/config"
)

var migrationUnrunnable = &Rule{
	Name: "migration-unrunnable", Level: config.Error,
	Summary: "The folder's own migration tool cannot run a new file",
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, fault := range runner.Check(c.Change.Scripts) {
			if !fault.Down {
				findings = append(findings, c.unsendable(fault, fmt.Sprintf("%s cannot be run, and no later migration will be", fault.Migration)))
			}
		}
		return findings
	},
}

// unsendable is the finding on a file that its tool refuses, or cuts wrongly.
func (c *Case) unsendable(fault runner.Fault, consequence string) Finding {
	f := Finding{Place: fault.Place, Consequence: consequence, Cause: fault.Why + ".", Fix: fault.Fix + "."}
	if len(fault.Again) > 0 {
		f.Cause += "\nIt happens again on " + lines(fault.Again) + "."
	}
	for _, script := range c.Change.Scripts {
		if script.File == fault.Migration && script.New {
			f.allowSites = slices.Concat(f.allowSites, script.Up, script.Down)
		}
	}
	return f
}

// lines names some lines of a file, as in "lines 3 and 7".
func lines(numbers []int) string {
	const shown = 8
	switch {
	case len(numbers) == 1:
		return fmt.Sprint("line ", numbers[0])
	case len(numbers) > shown:
		return fmt.Sprintf("%d lines, from %d to %d", len(numbers), numbers[0], numbers[len(numbers)-1])
	}
	return "lines " + list(numbers)
}
