package generate

import (
	"math/big"

	"chgate/internal/sql/chtype"
)

var (
	stringType  = chtype.Parse("String")
	dynamicType = chtype.Parse("Variant(String, Int64, Float64, Bool, Array(Int64))")
)

// writtenType is the type in which values of t are written. An aggregate state is written as a tuple of its function's arguments.
func writtenType(t *chtype.Type) *chtype.Type {
	switch t.Family {
	case chtype.Dynamic:
		return dynamicType
	case chtype.Interval:
		return chtype.Parse("Int16")
	case chtype.AggregateState:
		arguments := *t
		arguments.Family = chtype.Tuple
		if len(t.Elements) == 0 {
			arguments.Elements = []chtype.Element{{Type: chtype.Parse("UInt8")}} // count takes none, but a state needs a row
		}
		return &arguments
	}
	return t
}

// span gives the limits of the integer type t, within those of the field's format schema. They are nil for other types.
func (f *field) span(t *chtype.Type) (least, greatest *big.Int) {
	least, greatest = t.Range()
	if low, high := f.wire.Range(); least != nil && low != nil {
		if low.Cmp(least) > 0 {
			least = low
		}
		if high.Cmp(greatest) < 0 {
			greatest = high
		}
	}
	return least, greatest
}
