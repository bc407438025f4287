package rules

import (
	"fmt"

	"chgate/internal/model/diff"
	"chgate/internal/project/config"
)

var ingestionPaused = &Rule{
	Name: "ingestion-paused", Level: config.Notice,
	Summary:   "A replacement interrupts ingestion",
	symptomOf: []*Rule{groupShared, positionReset, backlogAbandoned, backlogUnreadable, ingestionStalled},
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, release := range p.Evidence.Steps.Released {
			before := p.Base.Get(release.Name)
			if before == nil || diff.Successor(p.Base, p.Head, before) == nil || len(p.Base.Next(release.Name)) == 0 {
				continue
			}
			f := p.at(release.Name, "")
			f.Consequence = fmt.Sprintf("%s stops consuming while it is replaced", f.Object)
			if release.Detached {
				f.Consequence = fmt.Sprintf("%s stops consuming while its pipeline changes", f.Object)
			}
			f.Fix = "Expect lag until the last step has run and the table has joined again."
			findings = append(findings, f)
		}
		for _, stall := range p.Evidence.Traffic.Stalls {
			if stall.Passing {
				f := p.atStep(stall.Queue, stall.Step)
				f.Consequence = fmt.Sprintf("%s fails on every batch until a later step has run", stall.Queue)
				f.Cause = "A table that is written before the failure gets the batch again on every retry."
				f.Measured, f.Fix = stall.Reason(), "Detach the stream table first, and attach it last."
				findings = append(findings, f)
			}
		}
		return findings
	},
}
