package probe

import (
	"math/big"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"

	"chgate/internal/chtype"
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
	var offers []value
	var forwards, backwards string
	for _, need := range all {
		if need.field == f && need.offers != nil && !need.holds(ordinary) {
			own := need.offers(n)
			offers, forwards, backwards = append(offers, own...), forwards+own[0].text, own[0].text+backwards
		}
	}
	// Joined texts meet a prefix and a suffix at once.
	if f.meaning().IsFreeText() && forwards != "" {
		offers = append(offers, texts(forwards, backwards)...)
	}
	for _, need := range all {
		if need.field == f && need.offers != nil && need.holds(ordinary) {
			offers = append(offers, need.offers(n)...)
		}
	}
	for _, m := range f.meaning().Members {
		offers = append(offers, f.member(m))
	}
	if f.leaf() && f.meaning().IsNumber() {
		offers = append(offers, texts("1", "2", "0")...)
	}
	for _, v := range append(offers, f.limits(0)...) {
		if (v.kind != absent || slices.Contains(offers, v)) && f.fits(v) && all.allow(f, v) {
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

// risky reports whether the needs put text that may not parse into a field that some view parses.
func (all needs) risky() bool {
	return slices.ContainsFunc(all, func(n need) bool {
		v, _ := all.pick(n.field, 0)
		return n.field.parsed != nil && v != n.field.ordinary(0) && n.field.measure(v.text) == nil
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
	t := f.meaning()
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
	case f.typ.IsNumber():
		n := parseNumber(v.text)
		least, greatest := f.span(t)
		return n != nil && (least == nil || n.IsInt() && n.Num().Cmp(least) >= 0 && n.Num().Cmp(greatest) <= 0)
	}
	return true
}

// measure places a value on the field's scale: a time in seconds or ticks, an enum by its number.
func (f *field) measure(s string) *big.Rat {
	t := f.meaning()
	for _, m := range t.Members {
		if m.Name == s && !f.typ.IsNumber() {
			s = strconv.Itoa(m.Number)
		}
	}
	switch {
	case t.IsDated():
		return parseTime(s, f.layout)
	case s == "true":
		return big.NewRat(1, 1)
	case s == "false":
		return new(big.Rat)
	}
	return parseNumber(s)
}

// valueAt is the reverse of measure.
func (f *field) valueAt(n *big.Rat) value {
	t := f.meaning()
	for _, m := range t.Members {
		if strconv.Itoa(m.Number) == formatNumber(n) {
			return f.member(m)
		}
	}
	switch {
	case t.IsDated():
		return f.instant(t, time.Unix(floor(n).Int64(), 0).UTC())
	case t.Is(chtype.Bool) && n.Sign() == 0:
		return text("false")
	case t.Is(chtype.Bool):
		return text("true")
	case t.Is(chtype.Int):
		return text(floor(n).String())
	}
	return text(formatNumber(n))
}

// position is where a constant that e is compared with lies on its field's scale, or nil if it is only text.
func position(e *expr, c *constant) *big.Rat {
	f, n, isTime := e.field, c.number, c.time
	if t := f.meaning(); n == nil && (t.IsDated() || f.ticks > 0) {
		n, isTime = parseTime(c.text), true
	} else if n == nil && (t.IsNumber() || t.Is(chtype.Bool, chtype.Enum)) {
		n = f.measure(c.text)
	}
	switch {
	case n == nil:
		return nil
	case isTime:
		return new(big.Rat).Mul(n, big.NewRat(max(f.ticks, 1), 1))
	}
	return new(big.Rat).Quo(n, e.scale())
}

// order says which of less, equal and greater a comparison accepts.
type order [3]bool

func (o order) accepts(sign int) bool { return o[sign+1] }
func (o order) not() order            { return order{!o[0], !o[1], !o[2]} }

// comparison is the need for e, which stands for a field, to compare with c in that order.
func comparison(e *expr, o order, c *constant) need {
	f, limit := e.field, position(e, c)
	if limit == nil {
		// Equality ignores case where the view does, and the constant then serves as it is.
		return need{f, func(v value) bool {
			return v.kind == scalar && o.accepts(strings.Compare(v.text, c.text)) || v.kind == filled && o[2]
		}, func(n int) []value { return texts(c.text+f.word(stringType, n), c.text, "") }}
	}
	holds := func(v value) bool {
		n := f.measure(v.text)
		return v.kind == scalar && n != nil && o.accepts(n.Cmp(limit))
	}
	unit := big.NewRat(max(f.ticks, 1), 1)
	if f.meaning().Is(chtype.Date) {
		unit.SetInt64(day)
	}
	return need{f, holds, func(n int) []value {
		var offers []value
		serial := int64(n + 1)
		for _, steps := range []*big.Rat{
			big.NewRat(serial, 1), big.NewRat(1+serial%100, 1), big.NewRat(1+serial%10, 1), big.NewRat(1, 1), new(big.Rat), big.NewRat(1, 8),
		} {
			steps.Mul(steps, unit)
			offers = append(offers, f.valueAt(new(big.Rat).Add(limit, steps)), f.valueAt(new(big.Rat).Sub(limit, steps)))
		}
		return offers
	}}
}

// remainder is the need for f % divisor to compare with c in that order.
func remainder(f *field, divisor int64, o order, c *big.Rat) need {
	rest := func(n *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Rem(floor(n), big.NewInt(divisor))) }
	return need{f, func(v value) bool {
		n := parseNumber(v.text)
		return n != nil && o.accepts(rest(n).Cmp(c))
	}, func(n int) []value {
		near := floor(c).Int64()
		base := int64(10*firstNumber+n)*divisor + near
		return []value{integer(base), integer(base + 1), integer(base - 1), integer(near), integer(near + 1)}
	}}
}

// size is the need for a string's or container's length to compare with n in that order.
func size(f *field, o order, n int) need {
	return need{f, func(v value) bool {
		length := map[valueKind]int{scalar: len(v.text), filled: f.itemCount()}[v.kind]
		return v.kind != null && o.accepts(min(max(length-n, -1), 1))
	}, func(serial int) []value {
		offers := []value{{kind: hollow}}
		for _, length := range []int{n + 1, n, n - 1} {
			if length > 0 && length < 1<<12 {
				offers = append(offers, text(f.word(&chtype.Type{Size: length}, serial)))
			}
		}
		return append(offers, text(""))
	}}
}

// kindIs is the need for a field to be, or not to be, NULL or absent.
func kindIs(f *field, kind valueKind, want bool) need {
	return need{f, func(v value) bool { return (v.kind == kind) == want }, func(int) []value { return []value{{kind: kind}} }}
}

// matching is the need for text to match a regular expression, or not to. It reports false for a bad one.
func matching(f *field, pattern string, want bool) (need, bool) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return need{}, false
	}
	tree, _ := syntax.Parse(pattern, syntax.Perl) // as Compile just did
	tree = tree.Simplify()
	return need{f, func(v value) bool { return v.kind != null && re.MatchString(v.text) == want }, func(n int) []value {
		word := f.word(stringType, n)
		least := example(tree, "")
		return texts(example(tree, word), least+" "+word, word+" "+least, least, "")
	}}, true
}

// example is a text that the expression matches, with filler wherever any text may stand.
func example(re *syntax.Regexp, filler string) string {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return strings.ToLower(string(re.Rune))
		}
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpCharClass:
		for _, r := range "a1A" {
			for i := 0; i < len(re.Rune); i += 2 {
				if re.Rune[i] <= r && r <= re.Rune[i+1] {
					return string(r)
				}
			}
		}
		return string(re.Rune[:min(1, len(re.Rune))])
	case syntax.OpStar:
		if op := re.Sub[0].Op; op == syntax.OpAnyChar || op == syntax.OpAnyCharNotNL {
			return filler
		}
	case syntax.OpPlus, syntax.OpCapture, syntax.OpAlternate:
		return example(re.Sub[0], filler)
	case syntax.OpConcat:
		var out strings.Builder
		for _, sub := range re.Sub {
			out.WriteString(example(sub, filler))
		}
		return out.String()
	}
	return ""
}
