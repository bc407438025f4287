package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/scenario/rerun"
)

var notRerunnable = &Rule{
	Name: "not-rerunnable", Level: config.Notice,
	Summary: "Run again after an interruption, a migration is refused",
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, file := range p.Evidence.Rerun.Files {
			// A plan's own check is there to refuse, and says how to go on.
			if file.Refusal != nil && !p.Steps[file.Refusal.Refused.Step].Is(step.Check) {
				findings = append(findings, refusedAgain(p, file))
			}
		}
		return findings
	},
}

func refusedAgain(p *Pass, file rerun.File) Finding {
	refused := file.Refusal.Refused
	s := p.Steps[refused.Step]
	f := p.atStep(s.Object, refused.Step)
	f.allowSites, f.Minor = p.statementsAt(file.Steps), !file.GuardsAreCustom
	f.Consequence = fmt.Sprintf("if %s is interrupted, it cannot be run again", file.File)
	f.Measured = fmt.Sprintf("stopped after line %d and run again, it was refused here: %s",
		p.Steps[file.Refusal.After].Source.Line, refused.Reason())
	guarded := rerun.Guarded(s)
	if guarded == "" {
		f.Fix = "No guard helps this statement. Put it, and what it needs, in an earlier file than the rest."
		return f
	}
	f.Fix = "Guard the statement: " + guarded
	var others []int
	for _, i := range file.Steps {
		if i != refused.Step && rerun.Guarded(p.Steps[i]) != "" {
			others = append(others, p.Steps[i].Source.Line)
		}
	}
	if len(others) > 0 {
		f.Fix += "\nDo the same on " + lines(others) + "."
	}
	if slices.ContainsFunc(file.Steps, func(i int) bool { return p.Steps[i].Does(step.Inserts, step.Copies) }) {
		f.Fix += "\nFirst make sure that the file's inserts can run twice: this refusal is what keeps a second run from them."
	}
	return f
}
