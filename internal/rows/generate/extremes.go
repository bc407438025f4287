package generate

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/refusal"
)

// Replacement is a message of the full batch that another side refuses only for some of its boundary values.
type Replacement struct {
	// Old is the message, and New the same with ordinary values in the place of those.
	Old, New []byte
	// Column and Value are the first of the values, and Refusal is what the other side says about it.
	Column, Value string
	Refusal       *refusal.Refusal
}

// ReplaceRefusedExtremes finds the boundary values at fault where another side refuses built messages. It only takes out those at
// the very edge of a type, unless all is set. Insert gives messages to that side.
func (b Batches) ReplaceRefusedExtremes(ctx context.Context, insert func(context.Context, [][]byte) error, all bool) ([]Replacement, error) {
	var replacements []Replacement
	for _, original := range b.special {
		r := *original
		isSuspect := func(e edge) bool { return all || e.isExtreme() }
		suspects := slices.DeleteFunc(slices.Clone(r.edges), func(e edge) bool { return !isSuspect(e) })
		if len(suspects) == 0 || r.message == nil {
			continue
		}
		refused, err := classify(insert(ctx, [][]byte{r.message}))
		if err != nil {
			return nil, err
		} else if refused == nil {
			continue
		}
		everyday := slices.DeleteFunc(slices.Clone(r.edges), isSuspect)
		accept := func(edges []edge) (*refusal.Refusal, error) {
			r.edges = slices.Concat(everyday, edges)
			messages, err := b.codec.encode(ctx, b.shape, []*row{&r})
			if err == nil {
				if err = insert(ctx, messages); err == nil {
					r.message = messages[0]
				}
			}
			return classify(err)
		}
		if still, err := accept(nil); err != nil {
			return nil, err
		} else if still != nil {
			continue
		}
		taken, err := grow(nil, suspects, true, accept)
		if err != nil {
			return nil, err
		}
		for _, e := range suspects {
			if !slices.ContainsFunc(taken, func(other edge) bool { return other.field == e.field }) && !bytes.Equal(r.message, original.message) {
				replacements = append(replacements, Replacement{Old: original.message, New: r.message, Column: e.field.column().name, Value: e.String(), Refusal: refused})
				break
			}
		}
	}
	return replacements, nil
}

// isExtreme reports whether the value is the lowest or highest of its type, and not one that occurs every day, such as zero.
func (e edge) isExtreme() bool {
	v, t := e.value(e.field, 0), e.field.meaning()
	isZero := v.text == "0" || strings.HasPrefix(v.text, "1970-01-01")
	return v.kind == scalar && e.slot < 2 && !isZero && (t.IsNumber() || t.IsDated() || t.Is(chtype.Time))
}

func (e edge) String() string {
	switch v := e.value(e.field, 0); v.kind {
	case scalar:
		return v.text
	case null:
		return "NULL"
	}
	return ""
}
