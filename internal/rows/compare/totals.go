package compare

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/sql/chtype"
)

// Unknown stands for a value that depends on the order in which rows are merged. It equals every other.
const Unknown = "\x00unknown"

// Equal reports whether two values are the same, or one is Unknown.
func Equal(a, b string) bool { return a == b || a == Unknown || b == Unknown }

// SumTolerance is the share by which a Float32 sum may differ when its terms are added in another order.
const SumTolerance = 1e-6

// SameSum reports whether two sums are equal, but for the rounding of floats.
func SameSum(before, after string) bool {
	return Equal(before, after) || math.Abs(Ratio(before, after)-1) < SumTolerance
}

// Totals gives one row for each value of the key columns, and adds up the columns that sums marks.
//
// Any other column is Unknown where the key has several rows, unless all agree on a value that is no aggregate.
// Unmerged are the rows from which merges made the table, if those are known. They too must agree.
func (t Table) Totals(key []int, sums []bool, unmerged Table) Table {
	unmergedByKey := unmerged.Groups(key)
	isAggregate := make([]bool, len(t.Columns))
	for c, column := range t.Columns {
		isAggregate[c] = chtype.Parse(column.Type).Function.Name != ""
	}
	result, places := Table{Columns: t.Columns}, map[string]int{}
	for _, row := range t.Rows {
		id := Key(row, key)
		_, seen := places[id]
		if !seen {
			places[id], result.Rows = len(result.Rows), append(result.Rows, slices.Clone(row))
		}
		total := result.Rows[places[id]]
		for c, value := range row {
			mergesPicked := slices.ContainsFunc(unmergedByKey[id], func(other []string) bool { return other[c] != value })
			conflicts := seen && (isAggregate[c] || total[c] != value)
			switch {
			case sums[c] && seen:
				total[c] = add(total[c], value)
			case !sums[c] && (mergesPicked || conflicts):
				total[c] = Unknown
			}
		}
	}
	return result
}

// Sums adds up one column for each value of the key columns.
func (t Table) Sums(key []int, column int) map[string]float64 {
	sums := map[string]float64{}
	for _, row := range t.Rows {
		sums[Key(row, key)] += Float(row[column])
	}
	return sums
}

// Float is a value as a number, or 0 if it is none.
func Float(value string) float64 {
	n, _ := strconv.ParseFloat(value, 64)
	return n
}

func add(a, b string) string {
	x, y := number(a), number(b)
	switch {
	case a == Null:
		return b
	case b == Null:
		return a
	case x == nil || y == nil:
		return Unknown
	}
	if x.Add(x, y).IsInt() {
		return x.Num().String()
	}
	return strings.TrimRight(x.FloatString(18), "0")
}

func number(value string) *big.Rat {
	n, _ := new(big.Rat).SetString(value)
	return n
}

// Ratio is after divided by before, or 0 if that is no number.
func Ratio(before, after string) float64 {
	x, y := number(before), number(after)
	if x == nil || y == nil || x.Sign() == 0 {
		return 0
	}
	r, _ := y.Quo(y, x).Float64()
	return r
}
