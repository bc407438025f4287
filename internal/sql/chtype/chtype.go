// Package chtype reads a ClickHouse column type, as the server spells it, into a tree.
// It knows no aliases such as INT or TEXT: the server resolves those when it creates a table.
package chtype

import (
	"math/big"
	"slices"
)

// Family groups the types that hold the same kind of value.
type Family uint8

// The families. Unknown is a type that this package has not heard of, or text that is no type.
const (
	Unknown Family = iota
	String         // String and FixedString
	Int            // signed and unsigned
	Float
	Decimal
	Bool
	Enum
	Date
	DateTime
	Time
	Interval
	UUID
	IPv4
	IPv6
	Array // also Nested, QBit and the geometry types that are lists
	Tuple // also Point
	Map
	JSON
	Variant // also Geometry
	Dynamic
	AggregateState // AggregateFunction
)

// Type is a column type. Nullable, LowCardinality and SimpleAggregateFunction do not change what
// a value is, so they are recorded as fields, and all the other fields describe the type inside them.
type Type struct {
	// SQL is the whole type, with its wrappers.
	SQL string
	// Name is the name of the type inside the wrappers, such as DateTime64.
	Name   string
	Family Family

	Nullable       bool
	LowCardinality bool
	// Function is the function of an AggregateFunction or a SimpleAggregateFunction.
	Function Function

	// Size is the bits of an integer, a float or an enum, the digits of a decimal, or the length of a FixedString or QBit.
	Size int
	// Scale is the number of digits after the point, in a decimal or a time.
	Scale    int
	Unsigned bool
	Timezone string
	Members  []Member
	// Elements are an array's item, a map's key and value, a tuple's fields, a variant's
	// alternatives, a JSON type's typed paths, or the arguments of an aggregate state.
	Elements []Element
	// Skips are what follows each SKIP in a JSON type: a path, or REGEXP and a pattern.
	Skips []string
}

// Function is an aggregate function. In quantiles(0.5, 0.9), Parameters is "(0.5, 0.9)".
type Function struct{ Name, Parameters string }

// Member is one value of an enum.
type Member struct {
	Name   string
	Number int
}

// Element is a type inside another. Only a named tuple's fields and a JSON type's paths have names.
type Element struct {
	Name string
	Type *Type
}

// Is reports whether the type is of one of these families. A nil type is of none.
func (t *Type) Is(families ...Family) bool { return t != nil && slices.Contains(families, t.Family) }

// IsNumber reports whether the type is an integer, a float or a decimal.
func (t *Type) IsNumber() bool { return t.Is(Int, Float, Decimal) }

// IsDated reports whether the type is a date, with or without a time of day.
func (t *Type) IsDated() bool { return t.Is(Date, DateTime) }

// IsContainer reports whether a value is made of other values.
func (t *Type) IsContainer() bool {
	return t.Is(Array, Tuple, Map, JSON, Variant, Dynamic, AggregateState)
}

// IsFreeText reports whether the type takes a string of any length.
func (t *Type) IsFreeText() bool { return t.Is(String) && t.Size == 0 }

// TakesNull reports whether NULL is one of the type's values.
func (t *Type) TakesNull() bool { return t.Nullable || t.Is(Variant, Dynamic) }

// Innermost is the type of an array's items, through any depth of arrays. For another type it is the type itself.
func (t *Type) Innermost() *Type {
	for t.Is(Array) && len(t.Elements) == 1 {
		t = t.Elements[0].Type
	}
	return t
}

// All lists the type and every type inside it, outermost first.
func (t *Type) All() []*Type {
	all := []*Type{t}
	for _, e := range t.Elements {
		all = append(all, e.Type.All()...)
	}
	return all
}

// Range gives the least and the greatest value of an integer type, and nil for any other type.
func (t *Type) Range() (least, greatest *big.Int) {
	if !t.Is(Int) {
		return nil, nil
	}
	least, greatest = new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(t.Size))
	if !t.Unsigned {
		least.Neg(greatest.Rsh(greatest, 1))
	}
	return least, greatest.Sub(greatest, big.NewInt(1))
}

// Holds reports whether the type is known to take every value of another, unchanged.
func (t *Type) Holds(other *Type) bool {
	switch {
	case other.Nullable && !t.Nullable:
		return false
	case t.Is(Int) && other.Is(Int):
		least, greatest := t.Range()
		otherLeast, otherGreatest := other.Range()
		return least.Cmp(otherLeast) <= 0 && greatest.Cmp(otherGreatest) >= 0
	}
	return t.Is(String, UUID) && t.Family == other.Family && t.Size == other.Size
}
