package probe

import (
	"bytes"
	"context"
	"slices"

	"chgate/internal/ddl"
	"chgate/internal/refusal"
)

// maxSamples is how many of a project's samples are used, from the first on.
const maxSamples = 200

// fromSamples makes the batches of the samples that the table and its views accept.
func fromSamples(ctx context.Context, c *codec, sinks []ddl.Name, small int) (Batches, error) {
	samples := slices.DeleteFunc(slices.Clone(c.queue.Samples), func(m []byte) bool { return len(bytes.TrimSpace(m)) == 0 })
	samples = samples[:min(len(samples), maxSamples)]
	if len(samples) == 0 {
		return Batches{Refused: "every sample is empty"}, nil
	}
	send := func(messages [][]byte) ([]ddl.Name, *refusal.Refusal, error) {
		return reached(ctx, c.sb, sinks, func() (*refusal.Refusal, error) { return classify(c.insert(ctx, messages)) })
	}

	var batches Batches
	var reachable []ddl.Name
	var first *refusal.Refusal
	for groups := [][][]byte{samples}; len(groups) > 0; groups = groups[1:] {
		group := groups[0]
		grown, refused, err := send(group)
		switch {
		case err != nil:
			return Batches{}, err
		case refused == nil:
			batches.Full, reachable = append(batches.Full, group...), append(reachable, grown...)
		case len(group) > 1 && !slices.Contains(formatCodes, refused.Code):
			groups = slices.Insert(groups, 1, group[:len(group)/2], group[len(group)/2:])
		case first == nil:
			first = refused
		}
	}
	if len(batches.Full) == 0 {
		return Batches{Refused: reason(first)}, nil
	}
	few, err := fewThatReach(batches.Full, reachable, send)
	if err != nil {
		return Batches{}, err
	}
	batches.Small = slices.Repeat([][][]byte{few}, small)
	return batches, nil
}

// fewThatReach takes the first samples, and one more for each sink that they miss.
func fewThatReach(samples [][]byte, sinks []ddl.Name, send func([][]byte) ([]ddl.Name, *refusal.Refusal, error)) ([][]byte, error) {
	if len(samples) <= minRows {
		return samples, nil
	}
	few := slices.Clone(samples[:minRows])
	covered, _, err := send(few)
	for _, sink := range sinks {
		if err != nil || slices.Contains(covered, sink) {
			continue
		}
		var found [][]byte
		var grown []ddl.Name
		found, err = firstThat(samples[minRows:], func(group [][]byte) (arrived bool, refused *refusal.Refusal, err error) {
			grown, refused, err = send(group)
			return slices.Contains(grown, sink), refused, err
		})
		if covered = append(covered, sink); found != nil {
			few, covered = append(few, found...), append(covered, grown...)
		}
	}
	return few, err
}
