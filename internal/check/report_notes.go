package check

import (
	"fmt"
	"slices"

	"chgate/internal/scenario/messages"
)

// notes say where the rehearsal differs from production.
func (r *Rehearsal) notes() []string {
	notes := sampleNotes(r.Pass.Evidence.Messages.BadSamples)
	for _, o := range r.Pass.Head.Objects() {
		switch {
		case slices.Contains(r.Pass.Evidence.Traffic.StandIns, o.Name):
			notes = append(notes, fmt.Sprintf("%s: a Kafka table in the same format stands in for %s, so its position is judged by rule.", o.Name, o.Engine.Name))
		case o.StandIn != "":
			notes = append(notes, fmt.Sprintf("%s: %s.", o.Name, o.StandIn))
		}
		if o.Stream != nil && r.Pass.Target.Format(o.Stream) != o.Stream.Format() {
			notes = append(notes, fmt.Sprintf("%s: JSONEachRow stands in for %s, which this server lacks.", o.Name, o.Stream.Format()))
		}
	}
	if note := r.Pass.ClusterNote(); note != "" {
		notes = append(notes, note)
	}
	return append(notes, r.Pass.Survey.Notes(r.Pass.Source.Production.Path, r.Pass.Source.Date)...)
}

// maxSampleNotes bounds the samples that are named, since a file in the wrong shape has hundreds.
const maxSampleNotes = 5

// sampleNotes names the samples that were refused.
func sampleNotes(bad []messages.BadSample) []string {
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
