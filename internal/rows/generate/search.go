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

// takeAccepted adds to those taken as many of the items as accept allows, by halving the groups that it refuses. The last call
// that accept allows has all that was taken. KnownToFail saves trying all the items together.
func takeAccepted[T any](taken, items []T, knownToFail bool, accept func([]T) (*refusal.Refusal, error)) ([]T, error) {
	if len(items) == 0 {
		return taken, nil
	}
	if !knownToFail {
		all := slices.Concat(taken, items)
		if refused, err := accept(all); refused == nil {
			return all, err
		}
	}
	if len(items) == 1 {
		return taken, nil
	}
	half := len(items) / 2
	more, err := takeAccepted(taken, items[:half], false, accept)
	if err != nil {
		return nil, err
	}
	return takeAccepted(more, items[half:], len(more) == len(taken)+half, accept)
}

// sendAccepted sends the rows. From each that the server refuses, it removes the overrides that are at fault.
func (s *search) sendAccepted(ctx context.Context, rows []*row) error {
	if len(rows) == 0 {
		return nil
	}
	refused, err := s.try(ctx, rows...)
	if refused == nil {
		return err
	}
	if half := len(rows) / 2; half > 0 {
		if err := s.sendAccepted(ctx, rows[:half]); err != nil {
			return err
		}
		return s.sendAccepted(ctx, rows[half:])
	}
	r := rows[0]
	// The error often names the column, and then one more attempt settles it.
	var others, named []override
	for _, e := range r.overrides {
		if blames(refused, e.field) {
			named = append(named, e)
		} else {
			others = append(others, e)
		}
	}
	accept := func(overrides []override) (*refusal.Refusal, error) {
		r.overrides = overrides
		return s.try(ctx, r)
	}
	taken, err := takeAccepted(nil, others, len(named) == 0, accept)
	if err == nil {
		_, err = takeAccepted(taken, named, len(taken) == len(others), accept)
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
	fields := slices.DeleteFunc(s.shape.fields(), func(f *field) bool { return f.generator != nil || f.filler })
	type method func(context.Context, *row, *refusal.Refusal, []*field) (bool, error)
	for _, attempt := range []method{s.repairNamed, s.repairAll} {
		if ok, err := attempt(ctx, r, refused, fields); ok || err != nil {
			return nil, err
		}
		for _, f := range fields {
			f.generator = nil
		}
	}
	return refused, nil
}

// repairNamed gives other generators to the field that the error names, until it names another.
func (s *search) repairNamed(ctx context.Context, r *row, refused *refusal.Refusal, fields []*field) (bool, error) {
	const maxSuspects = 4
next:
	for {
		suspects := slices.DeleteFunc(slices.Clone(fields), func(f *field) bool {
			return f.generator != nil || !f.leaf() || !blames(refused, f)
		})
		for _, f := range suspects[:min(len(suspects), maxSuspects)] {
			for _, f.generator = range f.alternatives() {
				again, err := s.try(ctx, r)
				if again == nil {
					return err == nil, err
				}
				if !blames(again, f) && slices.ContainsFunc(fields, func(other *field) bool { return blames(again, other) }) {
					refused = again
					continue next
				}
			}
			f.generator = nil
		}
		return false, nil
	}
}

// repairAll gives every field its first generator, then its second and so on. Once the row is
// accepted, the fields that did not need it get their ordinary values back.
func (s *search) repairAll(ctx context.Context, r *row, _ *refusal.Refusal, fields []*field) (bool, error) {
	// A field whose type a view states needs no guessing.
	fields = slices.DeleteFunc(slices.Clone(fields), func(f *field) bool {
		return f.parsed != nil || f.ticks > 0 || !f.leaf() || len(f.alternatives()) == 0
	})
	for round := 0; round <= len(textAlternatives) && len(fields) > 0; round++ {
		accept := func(restored []*field) (*refusal.Refusal, error) {
			for _, f := range fields {
				if all := f.alternatives(); slices.Contains(restored, f) {
					f.generator = nil
				} else {
					f.generator = all[round%len(all)]
				}
			}
			return s.try(ctx, r)
		}
		refused, err := accept(nil)
		if err != nil {
			return false, err
		}
		if refused == nil {
			restored, err := takeAccepted(nil, fields, true, accept)
			if err == nil {
				refused, err = accept(restored)
			}
			return refused == nil && err == nil, err
		}
	}
	return false, nil
}

// sendRepaired sends ordinary rows, repairing those that are refused. It gives the rows
// that got through, or the first refusal if none did.
func (s *search) sendRepaired(ctx context.Context, rows []*row) ([]*row, *refusal.Refusal, error) {
	first, err := s.try(ctx, rows...)
	if first == nil {
		return rows, nil, err
	}
	var accepted []*row
	// unrepairable is the last error that no repair got past. The next row that meets it is not worth the attempts.
	var unrepairable string
	for _, r := range rows {
		refused, err := s.try(ctx, r)
		// The serial number that a message quotes differs from row to row, and its fault does not.
		if refused != nil && withoutDigits(refused.Raw) != unrepairable {
			if refused, err = s.repair(ctx, r, refused); refused != nil {
				unrepairable = withoutDigits(refused.Raw)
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
