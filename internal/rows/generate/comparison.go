package generate

import (
	"math/big"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"time"

	"chgate/internal/sql/chtype"
)

// measure places a value on the field's scale: a time in seconds or ticks, an enum by its number.
func (f *field) measure(s string) *big.Rat {
	t := f.valueType()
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
	t := f.valueType()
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
	if t := f.valueType(); n == nil && (t.IsDated() || f.ticks > 0) {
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
	if f.valueType().Is(chtype.Date) {
		unit.SetInt64(day)
	}
	return need{f, holds, func(n int) []value {
		var offers []value
		serial := int64(n + 1)
		for _, steps := range []*big.Rat{
			big.NewRat(serial, 1), big.NewRat(1+serial%100, 1), big.NewRat(1+serial%10, 1), big.NewRat(1, 1), new(big.Rat), big.NewRat(1, 8),
		} {
			steps.Mul(steps, unit)
			offers = append(offers, f.valueAt(new(big.Rat).Add(limit, steps)))
			// A time before 1970 is an extreme value, and no everyday way to miss a filter.
			if below := new(big.Rat).Sub(limit, steps); !f.valueType().IsDated() || below.Sign() >= 0 || limit.Sign() < 0 {
				offers = append(offers, f.valueAt(below))
			}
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
		offers := []value{{kind: emptyContainer}}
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
