package check

import (
	"fmt"
	"slices"

	"chgate/internal/scenario/trial"
)

// maxSampleNotes bounds the samples that are named, since a file in the wrong shape has hundreds.
const maxSampleNotes = 5

// sampleNotes names the samples that were refused.
func sampleNotes(bad []trial.BadSample) []string {
	var notes []string
	for _, s := range bad {
		note := fmt.Sprintf("%s:%d: %s refuses this sample, so built messages took its place. The server said: %s", s.File, s.Line, s.Table, s.Why)
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if more := len(notes) - maxSampleNotes; more > 0 {
		notes = append(notes[:maxSampleNotes], fmt.Sprintf("Further samples that are refused: %d.", more))
	}
	return notes
}
