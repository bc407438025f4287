package generate

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

const (
	// maxSamples is how many of a project's samples are used, from the first on.
	maxSamples = 200
	// maxBroken bounds the samples that are sent although they do not parse.
	maxBroken = 5
)

// BadSample is a sample that the table or its views refuse.
type BadSample struct {
	// Index is its place in Queue.Samples.
	Index int
	Why   string
}

// sortSamples puts the samples that the table and its views accept into the full batch, and names the others.
func sortSamples(ctx context.Context, c *codec) (Batches, error) {
	var samples [][]byte
	var places []int
	for i, m := range c.queue.Samples {
		if len(bytes.TrimSpace(m)) > 0 && len(samples) < maxSamples {
			samples, places = append(samples, m), append(places, i)
		}
	}
	refused, err := c.refusedAmong(ctx, samples)
	b := Batches{Full: without(samples, refused)}
	for _, r := range refused {
		b.BadSamples = append(b.BadSamples, BadSample{Index: places[r.index], Why: reason(r.Refusal)})
		if len(b.Broken) == maxBroken || r.IsFormat() || err != nil {
			continue
		}
		var unparsed *refusal.Refusal
		if unparsed, err = classify(c.parse(ctx, samples[r.index])); unparsed != nil {
			b.Broken = append(b.Broken, samples[r.index])
		}
	}
	return b, err
}

// takeSampleValues makes each field take its values from the samples, so that built messages hold nothing that real ones may not.
func takeSampleValues(ctx context.Context, c *codec, s *shape, samples [][]byte) error {
	seen := map[*field][]value{}
	for _, sample := range samples[:min(len(samples), maxCases)] {
		sql := c.selectMessage(sample) + " LIMIT 1 SETTINGS output_format_json_quote_64bit_integers = 0"
		out, err := fetch(withSettings(ctx, c.reading()), c.sb, "JSONEachRow", sql)
		if err != nil {
			return refusal.Ignore(err)
		}
		noteValues(seen, &field{members: s.columns, object: true}, out)
	}
	for f, values := range seen {
		// If only some samples have the field, every built message gets it, since a view may need it.
		present := slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.kind == absent })
		if len(present) > 0 {
			values = present
		}
		f.generator = func(_ *field, n int) value { return values[n%len(values)] }
	}
	return nil
}

// noteValues records what each field holds in a piece of JSON.
func noteValues(seen map[*field][]value, f *field, raw json.RawMessage) {
	var quoted string
	var object map[string]json.RawMessage
	var array []json.RawMessage
	isText := json.Unmarshal(raw, &quoted) == nil
	switch {
	case len(raw) == 0:
		if f.leaf() {
			seen[f] = append(seen[f], value{kind: absent})
		}
	case string(raw) == "null":
		seen[f] = append(seen[f], value{kind: null})
	case f.leaf() && isText:
		seen[f] = append(seen[f], text(quoted))
	case f.leaf():
		seen[f] = append(seen[f], text(strings.TrimSpace(string(raw))))
	case isText:
		noteValues(seen, f, []byte(quoted)) // a payload
	case json.Unmarshal(raw, &object) == nil:
		for _, m := range f.members {
			noteValues(seen, m, object[m.name])
		}
	case json.Unmarshal(raw, &array) == nil && len(array) > 0 && f.item != nil:
		noteValues(seen, f.item, array[0])
	}
}

// fewThatReach takes the first messages, and one more for each sink that they miss and others reach.
func fewThatReach(ctx context.Context, c *codec, messages [][]byte, sinks []ddl.Name) ([][]byte, error) {
	if len(messages) <= minRows {
		return messages, nil
	}
	send := func(messages [][]byte) ([]ddl.Name, *refusal.Refusal, error) {
		return reached(ctx, c.sb, sinks, func() (*refusal.Refusal, error) { return classify(c.insert(ctx, messages)) })
	}
	few := slices.Clone(messages[:minRows])
	covered, _, err := send(few)
	for _, sink := range sinks {
		if err != nil || slices.Contains(covered, sink) {
			continue
		}
		var found [][]byte
		var grown []ddl.Name
		found, err = firstThat(messages[minRows:], false, func(group [][]byte) (arrived bool, refused *refusal.Refusal, err error) {
			grown, refused, err = send(group)
			return slices.Contains(grown, sink), refused, err
		})
		if covered = append(covered, sink); found != nil {
			few, covered = append(few, found...), append(covered, grown...)
		}
	}
	return few, err
}
