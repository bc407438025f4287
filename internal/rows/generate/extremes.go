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

// Inserter gives messages to the other side of the change.
type Inserter = func(context.Context, [][]byte) error

// ReplaceRefusedExtremes finds the boundary values for which the other side refuses built messages, and gives those
// messages with ordinary values in their place. Unless all is set, it only replaces the lowest and highest of a type.
func (b Batches) ReplaceRefusedExtremes(ctx context.Context, insert Inserter, all bool) ([]Replacement, error) {
	var replacements []Replacement
	for _, r := range b.special {
		replacement, err := b.replaceIn(ctx, *r, insert, func(e override) bool { return all || e.isExtreme() })
		if err != nil {
			return nil, err
		}
		if replacement != nil {
			replacements = append(replacements, *replacement)
		}
	}
	return replacements, nil
}

// replaceIn gives nil if the other side takes the row, or refuses it whatever becomes of the suspected values.
func (b Batches) replaceIn(ctx context.Context, r row, insert Inserter, isSuspect func(override) bool) (*Replacement, error) {
	original := r.message
	suspects := slices.DeleteFunc(slices.Clone(r.overrides), func(e override) bool { return !isSuspect(e) })
	if len(suspects) == 0 || original == nil {
		return nil, nil
	}
	refused, err := classify(insert(ctx, [][]byte{original}))
	if refused == nil {
		return nil, err
	}
	everyday := slices.DeleteFunc(slices.Clone(r.overrides), isSuspect)
	accept := func(overrides []override) (*refusal.Refusal, error) {
		r.overrides = slices.Concat(everyday, overrides)
		messages, err := b.codec.encode(ctx, b.shape, []*row{&r})
		if err == nil {
			if err = insert(ctx, messages); err == nil {
				r.message = messages[0]
			}
		}
		return classify(err)
	}
	if stillRefused, err := accept(nil); stillRefused != nil || err != nil {
		return nil, err
	}
	taken, err := takeAccepted(nil, suspects, true, accept)
	if err != nil || bytes.Equal(r.message, original) {
		return nil, err
	}
	for _, e := range suspects {
		if !slices.ContainsFunc(taken, func(other override) bool { return other.field == e.field }) {
			column := e.field.column().name
			return &Replacement{Old: original, New: r.message, Column: column, Value: e.String(), Refusal: refused}, nil
		}
	}
	return nil, nil
}

// isExtreme reports whether the value is the lowest or highest of its type, and not one that occurs every day, such as zero.
func (e override) isExtreme() bool {
	v, t := e.value(e.field, 0), e.field.valueType()
	isZero := v.text == "0" || strings.HasPrefix(v.text, "1970-01-01")
	isLowestOrHighest := v.kind == scalar && e.slot < 2
	return isLowestOrHighest && !isZero && (t.IsNumber() || t.IsDated() || t.Is(chtype.Time))
}

func (e override) String() string {
	switch v := e.value(e.field, 0); v.kind {
	case scalar:
		return v.text
	case null:
		return "NULL"
	}
	return ""
}
