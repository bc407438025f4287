package compare

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
)

// Example is one value before and after.
type Example struct{ Before, After string }

// IsEmpty reports whether a value is NULL, or what its type holds when it is given nothing.
func IsEmpty(value string) bool { return emptyValue.MatchString(value) }

// IsDistinctive reports whether a value can show where it went: it is known, and is not empty.
func IsDistinctive(value string) bool { return !IsEmpty(value) && value != Unknown }

var emptyValue = regexp.MustCompile(`^(|0|\\N|\[\]|\{\}|1970-01-01|1900-01-01|0\.0\.0\.0|::|[0-]{36}|\([0,'\[\]]*\))$`)

// Damage finds a value that has become a default, or has been wrapped or cut. It is nil unless that happened to at
// least half of the values that differ, since deliberate arithmetic also overflows a few boundary values.
func Damage(before, after Bag, hasDefault bool) *Example {
	gone, added := before.Beyond(after), after.Beyond(before)
	// Where the column has a default of its own, one value in every row is taken to be that.
	flattened := hasDefault && len(after) == 1 && len(before) > 1
	becameDefault := func(from, to string) bool {
		isDefault := flattened || IsEmpty(to) && len(added) == 1
		return isDefault && (from == Null || !IsEmpty(from))
	}
	leftEnum := func(_, to string) bool { return to == NoMember }
	var first *Example
	harmed := Bag{}
	for _, harms := range []func(from, to string) bool{leftEnum, isWrapped, isCut, becameDefault} {
		for _, from := range gone {
			if i := slices.IndexFunc(added, func(to string) bool { return harms(from, to) }); i >= 0 {
				harmed[from], first = 1, cmp.Or(first, &Example{Before: from, After: added[i]})
			}
		}
	}
	if 2*len(harmed) < len(gone) {
		return nil
	}
	return first
}

// AnyDifference is some value that differs between two bags of one size.
func AnyDifference(before, after Bag) Example {
	return Example{Before: before.Beyond(after)[0], After: after.Beyond(before)[0]}
}

// SameFamily reports whether two types spell a value alike, so that one which differs did not fit.
// A time zone moves a value and loses nothing.
func SameFamily(before, after string) bool {
	return spellAlike(chtype.Parse(before), chtype.Parse(after))
}

func spellAlike(a, b *chtype.Type) bool {
	isNumber := func(t *chtype.Type) bool { return t.IsNumber() || t.Is(chtype.Bool) }
	switch {
	case a.IsContainer() && a.Family == b.Family:
		return slices.EqualFunc(a.Elements, b.Elements, func(x, y chtype.Element) bool {
			return x.Type.SQL == y.Type.SQL || spellAlike(x.Type, y.Type)
		})
	case a.IsDated() && b.IsDated():
		return a.Timezone == b.Timezone
	}
	return isNumber(a) && isNumber(b) || a.Is(chtype.String) && b.Is(chtype.String)
}

// HasDefault reports whether a column that gets no value has another than its type's empty one.
func HasDefault(table *ddl.Object, name string) bool {
	column, _ := table.Column(name)
	return column.Default != "" || chtype.Parse(column.Type).Is(chtype.Enum)
}

// isWrapped reports whether an integer has kept only its low bits.
func isWrapped(from, to string) bool {
	a, okA := new(big.Int).SetString(from, 10)
	b, okB := new(big.Int).SetString(to, 10)
	if !okA || !okB {
		return false
	}
	shift := new(big.Int).Sub(a, b)
	for _, bits := range []int{8, 16, 32, 64, 128, 256} {
		keepsLowBits := b.BitLen() <= bits && int(shift.TrailingZeroBits()) >= bits
		mayNotFit := a.BitLen() >= bits || a.Sign() < 0
		if keepsLowBits && mayNotFit && (a.BitLen() > b.BitLen() || a.Sign() != b.Sign()) {
			return true
		}
	}
	return false
}

// isCut reports whether a text or a time has lost its end, or a number its last digits.
func isCut(from, to string) bool {
	a, errA := strconv.ParseFloat(from, 64)
	b, errB := strconv.ParseFloat(to, 64)
	if errA != nil || errB != nil {
		return !IsEmpty(to) && strings.HasPrefix(from, to)
	}
	_, wasInteger := new(big.Int).SetString(from, 10)
	if fitsAnyFloat := math.Abs(a) < 1<<24; wasInteger && fitsAnyFloat && !strings.ContainsAny(to, ".e") {
		return false
	}
	lostDecimals := strings.Contains(from, ".") && strings.HasPrefix(from, to) && to != "0"
	overflowed := math.IsInf(b, 0) && !math.IsInf(a, 0)
	lostPrecision := math.Abs(a-b) <= math.Abs(a)*1e-7
	return lostDecimals || overflowed || lostPrecision
}
