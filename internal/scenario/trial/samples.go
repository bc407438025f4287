package trial

import (
	"slices"

	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/refusal"
)

// samples are the project's messages under any of these keys. The base's stand for the backlog; a change may bring the first ones.
func (t *trial) samples(on side, keys ...string) (messages [][]byte, places []source.Place) {
	own, other := pick(on, &t.Change.Base, &t.Change.Head), pick(on, &t.Change.Head, &t.Change.Base)
	for _, from := range []*source.Side{own, other} {
		for _, sample := range from.Samples {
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

// noteBadSamples names the samples that built messages replace. If a new stream table refuses them all, that is the change's fault.
func (t *trial) noteBadSamples(o *order, on side) {
	bad := o.result.BadSamples
	if on == headSide && len(bad) > 0 && !o.isSampled() {
		t.Stalls = append(t.Stalls, tally.Stall{Queue: o.table.Name, Clients: o.table.Stream == nil, Refusal: *refusal.New(0, bad[0].Why)})
		return
	}
	for _, sample := range bad {
		t.BadSamples = append(t.BadSamples, BadSample{Place: o.places[sample.Index], Table: o.table.Name, Why: sample.Why})
	}
}
