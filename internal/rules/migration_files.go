package rules

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/project/source"
)

func editsOf(p *Pass, kinds ...source.EditKind) []source.Edit {
	return lists.Where(p.Source.Edited, func(e source.Edit) bool { return slices.Contains(kinds, e.Kind) })
}

// unsendableFile is the finding on a file that its tool refuses, or cuts wrongly.
func unsendableFile(p *Pass, fault source.ToolFault, consequence string) Finding {
	f := Finding{Place: fault.Place, Consequence: consequence, Cause: fault.Why + ".", Fix: fault.Fix + "."}
	if len(fault.Again) > 0 {
		f.Cause += "\nIt happens again on " + lines(fault.Again) + "."
	}
	for _, script := range p.Source.Scripts {
		if script.File == fault.Migration && script.New {
			f.allowSites = slices.Concat(f.allowSites, script.Up, script.Down)
		}
	}
	return f
}
