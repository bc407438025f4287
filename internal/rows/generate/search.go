package generate

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/refusal"
)

// maxTrials bounds the attempts of one call. Past it, whatever is still in doubt is left out.
const maxTrials = 500

// The server's codes for an unknown format, one that it cannot read or write, a bad .proto
// file, and a .proto that matches no column. No other value would help.
var formatCodes = []int32{73, 390, 399, 434, 443}

// search finds the values that the server takes, by trying them.
type search struct {
	shape *shape
	// send gives the rows to the server, all or none.
	send   func(ctx context.Context, rows []*row) error
	trials int
}

func (s *search) try(ctx context.Context, rows ...*row) (*refusal.Refusal, error) {
	if s.trials++; s.trials > maxTrials {
		return refusal.New(0, "no accepted values were found"), nil
	}
	return classify(s.send(ctx, rows))
}

// grow takes as many of the items as accept does, by halving those that it refuses. Its last
// accepted call is with all that it took. If bad is set, all the items together are known to fail.
func grow[T any](taken, items []T, bad bool, accept func([]T) (*refusal.Refusal, error)) ([]T, error) {
	if len(items) == 0 {
		return taken, nil
	}
	if !bad {
		all := slices.Concat(taken, items)
		if refused, err := accept(all); refused == nil {
			return all, err
		}
	}
	if len(items) == 1 {
		return taken, nil
	}
	half := len(items) / 2
	more, err := grow(taken, items[:half], false, accept)
	if err != nil {
		return nil, err
	}
	return grow(more, items[half:], len(more) == len(taken)+half, accept)
}

// sift sends the rows. From each that the server refuses it takes the boundary values at fault.
func (s *search) sift(ctx context.Context, rows []*row) error {
	if len(rows) == 0 {
		return nil
	}
	refused, err := s.try(ctx, rows...)
	if refused == nil {
		return err
	}
	if half := len(rows) / 2; half > 0 {
		if err := s.sift(ctx, rows[:half]); err != nil {
			return err
		}
		return s.sift(ctx, rows[half:])
	}
	r := rows[0]
	// The error often names the column, and then one more attempt settles it.
	var others, named []edge
	for _, e := range r.edges {
		if blames(refused, e.field) {
			named = append(named, e)
		} else {
			others = append(others, e)
		}
	}
	accept := func(edges []edge) (*refusal.Refusal, error) {
		r.edges = edges
		return s.try(ctx, r)
	}
	taken, err := grow(nil, others, len(named) == 0, accept)
	if err == nil {
		_, err = grow(taken, named, len(taken) == len(others), accept)
	}
	return err
}

// blames reports whether a refusal names the field.
func blames(r *refusal.Refusal, f *field) bool {
	name := f.column().name
	if f.inPayload() {
		name = f.name
	}
	// The query that the message may go on to quote names every column.
	reason, _, _ := strings.Cut(r.Raw, "In scope ")
	reason, _, _ = strings.Cut(reason, "\nRow ")
	matched, _ := regexp.MatchString(`\b`+regexp.QuoteMeta(name)+`\b`, reason)
	return matched
}

// repair changes the ordinary values of fields until the server takes a row that it refused.
// It gives the refusal back, and changes nothing, if it finds no way.
func (s *search) repair(ctx context.Context, r *row, refused *refusal.Refusal) (*refusal.Refusal, error) {
	if slices.Contains(formatCodes, refused.Code) {
		return refused, nil
	}
	fields := slices.DeleteFunc(s.shape.fields(), func(f *field) bool { return f.flavour != nil || f.filler })
	for _, method := range []func(context.Context, *row, *refusal.Refusal, []*field) (bool, error){s.repairNamed, s.repairAll} {
		if ok, err := method(ctx, r, refused, fields); ok || err != nil {
			return nil, err
		}
		for _, f := range fields {
			f.flavour = nil
		}
	}
	return refused, nil
}

// repairNamed gives other flavours to the field that the error names, until it names another.
func (s *search) repairNamed(ctx context.Context, r *row, refused *refusal.Refusal, fields []*field) (bool, error) {
	const maxSuspects = 4
next:
	for {
		suspects := slices.DeleteFunc(slices.Clone(fields), func(f *field) bool {
			return f.flavour != nil || !f.leaf() || !blames(refused, f)
		})
		for _, f := range suspects[:min(len(suspects), maxSuspects)] {
			for _, f.flavour = range f.flavours() {
				again, err := s.try(ctx, r)
				if again == nil {
					return err == nil, err
				}
				if !blames(again, f) && slices.ContainsFunc(fields, func(other *field) bool { return blames(again, other) }) {
					refused = again
					continue next
				}
			}
			f.flavour = nil
		}
		return false, nil
	}
}

// repairAll gives every field its first flavour, then its second and so on. Once the row is
// accepted, the fields that did not need it get their ordinary values back.
func (s *search) repairAll(ctx context.Context, r *row, _ *refusal.Refusal, fields []*field) (bool, error) {
	// What a view's own words say of a field is not in doubt.
	fields = slices.DeleteFunc(slices.Clone(fields), func(f *field) bool {
		return f.parsed != nil || f.ticks > 0 || !f.leaf() || len(f.flavours()) == 0
	})
	for round := 0; round <= len(textFlavours) && len(fields) > 0; round++ {
		accept := func(restored []*field) (*refusal.Refusal, error) {
			for _, f := range fields {
				if all := f.flavours(); slices.Contains(restored, f) {
					f.flavour = nil
				} else {
					f.flavour = all[round%len(all)]
				}
			}
			return s.try(ctx, r)
		}
		refused, err := accept(nil)
		if err != nil {
			return false, err
		}
		if refused == nil {
			restored, err := grow(nil, fields, true, accept)
			if err == nil {
				refused, err = accept(restored)
			}
			return refused == nil && err == nil, err
		}
	}
	return false, nil
}

// settle sends ordinary rows, repairing those that are refused. It gives the rows
// that got through, or the first refusal if none did.
func (s *search) settle(ctx context.Context, rows []*row) ([]*row, *refusal.Refusal, error) {
	first, err := s.try(ctx, rows...)
	if first == nil {
		return rows, nil, err
	}
	var accepted []*row
	var hopeless string
	for _, r := range rows {
		refused, err := s.try(ctx, r)
		// The serial number that a message quotes differs from row to row, and its fault does not.
		if refused != nil && withoutDigits(refused.Raw) != hopeless {
			if refused, err = s.repair(ctx, r, refused); refused != nil {
				hopeless = withoutDigits(refused.Raw)
			}
		}
		if err != nil {
			return nil, nil, err
		}
		if refused == nil {
			accepted = append(accepted, r)
		}
	}
	if len(accepted) == 0 {
		return nil, first, nil
	}
	return accepted, nil, nil
}

var digits = regexp.MustCompile(`\d+`)

func withoutDigits(s string) string { return digits.ReplaceAllString(s, "") }
