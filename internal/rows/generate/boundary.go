package generate

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"chgate/internal/sql/chtype"
)

// maxEnumMembers bounds the messages that one enum adds.
const maxEnumMembers = 256

// override gives one field of a row another value than its ordinary one: most often a boundary value of its type.
// Boundary values with the same slot share a message.
type override struct {
	field *field
	slot  int
	value generator
}

// A field's own boundaries take the slots from 0. NULL and empty containers hide what is
// inside them, so each depth has its own slot; the arrays of a Nested column are empty together.
const (
	nullSlot  = 1000
	emptySlot = 2000
)

// boundaries lists the field's boundary values. Those of a key lie `first` steps inside the type's
// limits, so that no key occurs in two calls.
func (f *field) boundaries(first int) []override {
	if f.filler || f.isGiven || f.generator != nil {
		return nil
	}
	inset := 0
	if f.key && f.isUnique() {
		inset = first
	}
	var overrides []override
	for slot, v := range f.limits(inset) {
		if v.kind != absent {
			overrides = append(overrides, override{f, slot, always(v)})
		}
	}
	if f.typ != nil && f.typ.TakesNull() && !f.expires && inset == 0 {
		overrides = append(overrides, override{f, nullSlot + f.depth(), always(value{kind: null})})
	}
	isList := f.item != nil && !f.item.ofOtherSide
	isUntypedJSON := f.typ.Is(chtype.JSON) && len(f.typ.Elements) == 0
	if !f.leaf() && f.length == 0 && (isList || isUntypedJSON) {
		overrides = append(overrides, override{f, emptySlot + f.depth(), always(value{kind: emptyContainer})})
	}
	return overrides
}

// limits are the lowest value, the highest, and one with every digit or awkward characters.
// Where one of them does not apply it is absent.
func (f *field) limits(inset int) []value {
	var values []value
	for i := range f.variants {
		values = append(values, value{variant, strconv.Itoa(i)})
	}
	if !f.leaf() {
		return values
	}
	t := f.valueType()
	if f.ticks > 0 && t.IsNumber() || t.IsDated() {
		return f.timeLimits(t, inset)
	}
	step := big.NewInt(int64(inset))
	switch t.Family {
	case chtype.String:
		return textLimits(t.Size, inset)
	case chtype.Int:
		least, greatest := f.span(t)
		if greatest.BitLen() < 31 && inset > 0 {
			step.SetInt64(1 + int64(inset)%61)
		}
		values = texts(new(big.Int).Add(least, step).String(), new(big.Int).Sub(greatest, step).String())
		if inset > 0 && least.Sign() == 0 {
			values[0].kind = absent // it would lie among the ordinary values
		}
	case chtype.Float:
		return floatLimits(t.Size, inset)
	case chtype.Decimal:
		top := new(big.Int).Sub(pow10(t.Size), big.NewInt(1))
		top.Sub(top, step.Mod(step, top))
		digits := new(big.Rat).SetFrac(top, pow10(t.Scale)).FloatString(t.Scale)
		values = texts("-"+digits, digits)
		// The largest value may overflow a view's arithmetic; the finest then still shows the scale.
		if t.Scale > 0 && inset == 0 {
			values = append(values, text("0."+strings.Repeat("123456789", 9)[:t.Scale]))
		}
	case chtype.Bool:
		return texts("false")
	case chtype.Enum:
		for _, m := range t.Members[:min(len(t.Members), maxEnumMembers)] {
			values = append(values, f.member(m))
		}
	case chtype.Time:
		top := fmt.Sprintf("%d:59:59", 999-inset%97)
		return texts("-"+top, top+".999999999"[:t.Scale+min(t.Scale, 1)])
	case chtype.UUID:
		lowest := fmt.Sprintf("00000000-0000-0000-0000-%012x", inset)
		return texts(lowest, fmt.Sprintf("ffffffff-ffff-ffff-ffff-%012x", 1<<48-1-inset))
	case chtype.IPv4:
		high, low := byte(inset>>8), byte(inset)
		return texts(fmt.Sprintf("0.0.%d.%d", high, low), fmt.Sprintf("255.255.%d.%d", ^high, ^low))
	case chtype.IPv6:
		return texts(fmt.Sprintf("::%x", uint16(inset)), fmt.Sprintf("ffff:ffff:ffff:ffff:ffff:ffff:ffff:%x", ^uint16(inset)))
	}
	return values
}

func texts(all ...string) []value {
	values := make([]value, len(all))
	for i, s := range all {
		values[i] = text(s)
	}
	return values
}

// textLimits has no tab or line break, which would split the row in the formats that do not escape.
func textLimits(size, inset int) []value {
	suffix := "-" + strconv.Itoa(inset)
	values := texts("", strings.Repeat("long text ", 30)+suffix, `it's "Ünï", \ 日本語; 🙂`+suffix)
	if size > 0 {
		top := strings.Repeat("z", size) + suffix
		values = texts("", top[len(top)-size:])
	}
	if inset > 0 {
		values[0].kind = absent
	}
	return values
}

// floatLimits gives Float32 only values that print exactly, so that widening it changes nothing.
// Those of Float64 are far beyond Float32, and still finite when squared or summed.
func floatLimits(bits, inset int) []value {
	switch bits {
	case 16:
		return texts("-256", "256", "0.5")
	case 32:
		top := strconv.Itoa(1<<24 - 1 - inset)
		return texts("-"+top, top, fmt.Sprintf("%d.25", inset))
	}
	top := fmt.Sprintf("%de100", 1+inset)
	return texts("-"+top, top, fmt.Sprintf("%d.1234567890123457", inset))
}

func (f *field) timeLimits(t *chtype.Type, inset int) []value {
	low, high := time.Unix(0, 0).UTC(), time.Unix(1<<32-1, 0).UTC()
	switch {
	case t.Name == "Date":
		high = time.Date(2149, 6, 6, 0, 0, 0, 0, time.UTC)
	case f.parsed != nil:
		// Which range a parsing function has depends on more than its name.
	case t.Name == "Date32", t.Name == "DateTime64":
		// A day inside the range, which holds in every time zone. Nanoseconds end in 2262.
		low, high = time.Date(1900, 1, 2, 0, 0, 0, 0, time.UTC), time.Date(2262, 4, 10, 0, 0, 0, 0, time.UTC)
	}
	step := time.Duration(inset) * time.Second
	digits := t.Scale
	write := func(at time.Time) value { return f.instant(t, at) }
	if t.IsNumber() {
		digits, write = min(9, len(strconv.FormatInt(f.ticks, 10))-1), f.epoch
	}
	values := []value{write(low.Add(step)), write(high.Add(-step))}
	if f.expires {
		// The highest time expires too, since adding the TTL to it overflows.
		values[0].kind, values[1].kind = absent, absent
	}
	if digits > 0 {
		unit := pow10(9 - digits).Int64()
		values = append(values, write(Now.Add(-step-time.Second+time.Duration(123456789/unit*unit))))
	}
	return values
}
