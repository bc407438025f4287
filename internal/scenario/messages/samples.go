package messages

import (
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/refusal"
)

// samples are the project's messages under any of these keys, with their places. A side that has none takes the other's.
func samples(c *change.Change, on Side, keys ...string) (messages [][]byte, places []source.Place) {
	for _, from := range []Side{on, on.other()} {
		for _, sample := range from.Files(c).Samples {
			if slices.Contains(keys, sample.For) {
				messages, places = append(messages, sample.Messages...), append(places, sample.Places...)
			}
		}
		if len(messages) > 0 {
			break
		}
	}
	return messages, places
}

// noteBadSamples names the samples that built messages replace. If a new table refuses them all, that is the change's fault.
func (b *Builder) noteBadSamples(o *order, on Side) {
	bad := o.result.BadSamples
	if on == Head && len(bad) > 0 && !o.isSampled() {
		stall := tally.Stall{Queue: o.table.Name, Clients: o.table.Stream == nil, Refusal: *refusal.New(0, bad[0].Why)}
		b.set.Stalls = append(b.set.Stalls, stall)
		return
	}
	for _, sample := range bad {
		found := BadSample{Place: o.places[sample.Index], Table: o.table.Name, Why: sample.Why}
		b.set.Evidence.BadSamples = append(b.set.Evidence.BadSamples, found)
	}
}
