package generate

import (
	"cmp"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"chgate/internal/sql/chtype"
)

// value is what one field holds in one message.
type value struct {
	kind valueKind
	text string
}

type valueKind uint8

const (
	scalar         valueKind = iota
	null                     // NULL
	absent                   // left out of its object
	emptyContainer           // a container with nothing in it
	filled                   // a container, with the values of its parts
	variant                  // the alternative of a Variant whose index is in text
)

func text(s string) value { return value{text: s} }

func integer(n int64) value { return text(strconv.FormatInt(n, 10)) }

const firstNumber = 1000

// ordinary is the field's everyday value in the message with serial number n.
func (f *field) ordinary(n int) value {
	if f.generator != nil {
		return f.generator(f, n)
	}
	if !f.leaf() {
		return value{kind: filled}
	}
	if f.shared {
		n -= n % serialsPerRound
	}
	return f.ordinaryOf(f.valueType(), n)
}

func (f *field) ordinaryOf(t *chtype.Type, n int) value {
	serial := int64(firstNumber + n + 100*f.index)
	at := Now.Add(-time.Duration(n+1) * time.Second)
	if f.daily {
		at = at.AddDate(0, 0, -n%keyDays)
	}
	if f.ticks > 0 && t.IsNumber() {
		return f.epoch(at)
	}
	switch t.Family {
	case chtype.String:
		return text(f.word(t, n))
	case chtype.Int:
		if _, top := f.span(t); top.IsInt64() && serial > top.Int64() {
			serial = 1 + int64(n+7*f.index)%max(top.Int64(), 1)
		}
		return integer(serial)
	case chtype.Float:
		if t.Size == 16 {
			return integer(1 + serial%255)
		}
		return text(fmt.Sprintf("%d.5", serial))
	case chtype.Decimal:
		return text(decimal(t, serial))
	case chtype.Bool:
		return text("true")
	case chtype.Enum:
		// The first member is the default, which a lost value would also give.
		rest := t.Members[min(1, len(t.Members)-1):]
		return f.member(rest[(n+f.index)%len(rest)])
	case chtype.Date, chtype.DateTime:
		// Each time of a row has its own second, which shows when a view takes the wrong one.
		return f.instant(t, at.Add(-time.Duration(f.index%10)*time.Second))
	case chtype.Time:
		return text(at.Format(time.TimeOnly))
	case chtype.UUID:
		return text(fmt.Sprintf("%08x-0000-4000-8000-%012x", f.index+1, firstNumber+n))
	case chtype.IPv4:
		return text(netip.AddrFrom4([4]byte{10, byte(serial >> 16), byte(serial >> 8), byte(serial)}).String())
	case chtype.IPv6:
		return text(fmt.Sprintf("2001:db8:%x::%x:%x", uint16(f.index+1), 1+n>>15, 1+n&0x7fff))
	}
	return value{kind: null}
}

// word is text that names its field and is no number.
func (f *field) word(t *chtype.Type, n int) string {
	if t.Size == 0 {
		name := strings.Map(func(r rune) rune {
			if r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
				return r
			}
			return -1
		}, f.name)
		if name == "" || name[0] <= '9' {
			name = fmt.Sprintf("text%d_%s", f.index, name)
		}
		return fmt.Sprintf("%s-%d", name, firstNumber+n)
	}
	letters := make([]byte, t.Size)
	n += 100 * f.index
	for i := range slices.Backward(letters) {
		letters[i] = 'a' + byte(n%26)
		n /= 26
	}
	return string(letters)
}

func decimal(t *chtype.Type, serial int64) string {
	whole := t.Size - t.Scale
	if whole >= 5 {
		return strconv.FormatInt(serial, 10) + ".5"[:2*min(t.Scale, 1)]
	}
	// With few digits before the point, those after it keep the value unique.
	digits := min(t.Size, whole+4)
	limit := pow10(digits).Int64() - 1
	return new(big.Rat).SetFrac(big.NewInt(1+serial%limit), pow10(digits-whole)).FloatString(digits - whole)
}

func pow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func (f *field) member(m chtype.Member) value {
	if f.typ.IsNumber() {
		return text(strconv.Itoa(m.Number))
	}
	return text(m.Name)
}

func (f *field) instant(t *chtype.Type, at time.Time) value {
	if t.Is(chtype.Date) {
		return text(at.Format(time.DateOnly))
	}
	if f.isGiven && at.Equal(at.Truncate(oneDay)) {
		at = at.Add(time.Second) // a reading spells midnight as a date, which would pass for a cut of the text
	}
	return text(at.Format(cmp.Or(f.layout, time.DateTime+".999999999")))
}

// epoch is the time as a count of the field's ticks, or as near as its type comes.
func (f *field) epoch(at time.Time) value {
	count := new(big.Int).Mul(big.NewInt(at.UnixNano()), big.NewInt(max(f.ticks, 1)))
	count.Div(count, pow10(9))
	if _, limit := f.span(f.valueType()); limit != nil && count.Cmp(limit) > 0 {
		count.Sub(limit, big.NewInt(max(0, Now.Unix()-at.Unix())))
	}
	return text(count.String())
}

// isUnique reports whether the field's ordinary values tell messages apart.
func (f *field) isUnique() bool {
	t := f.valueType()
	switch {
	case !f.leaf() || f.filler || f.shared:
		return false
	case t.Is(chtype.Int):
		return t.Size > 8
	case t.Is(chtype.String):
		return t.Size == 0 || t.Size > 2
	case t.Is(chtype.Float):
		return t.Size > 16
	}
	return t.Is(chtype.Decimal, chtype.DateTime, chtype.Time, chtype.UUID, chtype.IPv4, chtype.IPv6)
}

// generator makes a field's value for a serial number. It stands in for the ordinary values: to try another kind where
// the views do not say what they expect, or to set one value.
type generator func(f *field, n int) value

func as(sql string) generator {
	t := chtype.Parse(sql)
	return func(f *field, n int) value { return f.ordinaryOf(t, n) }
}

func pattern(format string) generator {
	return func(_ *field, n int) value { return text(fmt.Sprintf(format, firstNumber+n)) }
}

func always(v value) generator { return func(*field, int) value { return v } }

func epochIn(ticks int64) generator {
	return func(_ *field, n int) value { return integer((Now.Unix() - int64(n) - 1) * ticks) }
}

// Those that keep values unique come first.
var (
	textAlternatives = []generator{
		as("UInt32"), as("UUID"), as("DateTime"), as("IPv4"), as("IPv6"), pattern(`{"id":%d}`), pattern("[%d]"),
		pattern("https://example.invalid/a/%d?q=1"), pattern("user%d@example.invalid"),
		pattern("%[1]d,%[1]d,%[1]d"), pattern("%032x"),
		as("Date"), as("Int8"), always(text("true")), always(text("1")), always(text("")),
	}
	numberAlternatives = []generator{
		epochIn(1), epochIn(1000), as("Int8"), always(text("1")), always(text("0")), always(text("-1")),
	}
)

// alternatives are the other kinds of value that the field could hold.
func (f *field) alternatives() []generator {
	var all []generator
	switch t := f.valueType(); {
	case !f.leaf():
		all = append(all, always(value{kind: emptyContainer}))
	case f.takesAnyJSON():
		all = textAlternatives
	case t.IsNumber():
		all = slices.DeleteFunc(slices.Clone(numberAlternatives), func(try generator) bool { return !f.fits(try(f, 0)) })
	case t.Is(chtype.Bool):
		all = append(all, always(text("false")))
	case t.Is(chtype.Enum):
		for _, m := range t.Members[:min(len(t.Members), len(textAlternatives))] {
			all = append(all, always(f.member(m)))
		}
	}
	if f.fits(value{kind: null}) {
		all = append(slices.Clone(all), always(value{kind: null}))
	}
	return all
}
