package generate

import (
	"net"
	"slices"

	"github.com/google/uuid"

	"chgate/internal/lists"
	"chgate/internal/sql/chtype"
)

// need is what a condition asks of one field.
type need struct {
	field *field
	holds func(value) bool
	// offers lists values that may meet it, for serial number n, with those that stay unique first.
	offers func(n int) []value
}

// needs are met together.
type needs []need

func (all needs) allow(f *field, v value) bool {
	return !slices.ContainsFunc(all, func(n need) bool { return n.field == f && !n.holds(v) })
}

// pick gives the ordinary value if it meets the field's needs, and otherwise one that does.
func (all needs) pick(f *field, n int) (v value, ok bool) {
	ordinary := f.ordinary(n)
	if all.allow(f, ordinary) {
		return ordinary, true
	}
	all = lists.Where(all, func(need need) bool { return need.field == f })
	var offers []value
	var forwards, backwards string
	for _, need := range all {
		if need.offers != nil && !need.holds(ordinary) {
			own := need.offers(n)
			offers, forwards, backwards = append(offers, own...), forwards+own[0].text, own[0].text+backwards
		}
	}
	// Joined texts meet a prefix and a suffix at once.
	if f.valueType().IsFreeText() && forwards != "" {
		offers = append(offers, texts(forwards, backwards)...)
	}
	for _, need := range all {
		if need.offers != nil && need.holds(ordinary) {
			offers = append(offers, need.offers(n)...)
		}
	}
	for _, m := range f.valueType().Members {
		offers = append(offers, f.member(m))
	}
	if f.leaf() && f.valueType().IsNumber() {
		offers = append(offers, texts("1", "2", "0")...)
	}
	for _, v := range append(offers, f.limits(0)...) {
		// Among the limits, absent marks one that does not apply.
		applies := v.kind != absent || slices.Contains(offers, v)
		if applies && f.fits(v) && all.allow(f, v) {
			return v, true
		}
	}
	return ordinary, false
}

// and joins two sets of needs, and reports whether a message can meet them all.
func (all needs) and(more needs) (needs, bool) {
	joined := slices.Concat(all, more)
	for _, n := range more {
		if _, ok := joined.pick(n.field, 0); !ok {
			return nil, false
		}
	}
	return joined, true
}

// merged makes one need of a field's needs, where it has many.
func (all needs) merged() needs {
	var firsts needs
	byField := map[*field]needs{}
	for _, n := range all {
		if byField[n.field] = append(byField[n.field], n); len(byField[n.field]) == 1 {
			firsts = append(firsts, n)
		}
	}
	var result needs
	for _, first := range firsts {
		own := byField[first.field]
		if len(own) <= maxCases {
			result = append(result, own...)
			continue
		}
		// A list is most often sorted, so that what lies beyond its ends is outside it.
		ends, known := slices.Concat(own[len(own)-1:], own[:maxCases]), map[value]bool{}
		result = append(result, need{first.field, func(v value) bool {
			if _, ok := known[v]; !ok {
				known[v] = own.allow(first.field, v)
			}
			return known[v]
		}, func(serial int) []value {
			var offers []value
			for _, n := range ends {
				offers = append(offers, n.offers(serial)...)
			}
			return offers
		}})
	}
	return result
}

// mayNotParse reports whether the needs put text that may not parse into a field that some view parses.
func (all needs) mayNotParse() bool {
	return slices.ContainsFunc(all, func(n need) bool {
		if n.field.parsed == nil {
			return false
		}
		v, _ := all.pick(n.field, 0)
		return v != n.field.ordinary(0) && n.field.measure(v.text) == nil
	})
}

// plus adds those of more that do not conflict.
func (all needs) plus(more needs) needs {
	for _, n := range more {
		if joined, ok := all.and(needs{n}); ok {
			all = joined
		}
	}
	return all
}

// fits reports whether the field's type has this value.
func (f *field) fits(v value) bool {
	t := f.valueType()
	switch {
	case v.kind == null:
		return f.typ == nil || f.typ.TakesNull() || f.inPayload()
	case v.kind == absent:
		return f.parent != nil && !f.parent.positional && f.parent.item != f
	case v.kind != scalar:
		return !f.leaf()
	case f.typ.IsContainer():
		return false
	case f.typ.Is(chtype.Bool):
		return v.text == "true" || v.text == "false"
	case f.typ.Is(chtype.Enum):
		return slices.ContainsFunc(t.Members, func(m chtype.Member) bool { return m.Name == v.text })
	case f.typ.Is(chtype.String) && f.typ.Size > 0:
		return len(v.text) <= f.typ.Size
	case f.typ.Is(chtype.UUID):
		return uuid.Validate(v.text) == nil
	case f.typ.Is(chtype.IPv4, chtype.IPv6):
		return net.ParseIP(v.text) != nil
	case f.typ.IsNumber():
		n := parseNumber(v.text)
		least, greatest := f.span(t)
		return n != nil && (least == nil || n.IsInt() && n.Num().Cmp(least) >= 0 && n.Num().Cmp(greatest) <= 0)
	}
	return true
}
