package history

import (
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/project/source"
)

// JudgeOrder finds the harm of migrations that a new server runs in their place, and an old one after all the others.
// StepFaults are the new statements that an old server refuses. It gives a sentence for each harmful file.
func JudgeOrder(change *source.Change, e Evidence, stepFaults []deploy.Fault) map[string]string {
	harms := map[string]string{}
	for _, m := range change.Misordered {
		inOtherFile := func(s source.Statement) bool { return s.File != m.File }
		moved := parsedEdit{added: parse(slices.DeleteFunc(slices.Clone(change.Migrations), inOtherFile))}
		isHarmless := func(c diff.Change) bool { return !moved.names(c.Name()) || c.Derived || onlyReorders(c) }
		why := describe(slices.DeleteFunc(slices.Clone(e.Differences), isHarmless))
		for _, fault := range slices.Backward(e.FreshFaults) {
			_, isRefusedAnyway := refusalOf(fault.Statement, slices.Concat(e.BaseFaults, stepFaults))
			if !fault.Tolerated && !isRefusedAnyway && slices.ContainsFunc(fault.Step.Mentions(), moved.names) {
				why = fmt.Sprintf("A new server stops at %s:%d: %s", fault.Place.File, fault.Place.Line, fault.Message)
			}
		}
		if why != "" {
			harms[m.File] = why
		}
	}
	return harms
}
