package compare

import (
	"strconv"
	"strings"
)

// Row is part of a row, as an example.
type Row []Cell

// Cell is one value of a row.
type Cell struct{ Column, Value string }

// String shows the cells as `name = value`. Text is quoted, and a long value is cut.
func (r Row) String() string {
	const longest = 40
	cells := make([]string, len(r))
	for i, cell := range r {
		value := Steady(cell.Value)
		if runes := []rune(value); len(runes) > longest {
			value = string(runes[:longest]) + "…"
		}
		if value == Null {
			value = "NULL"
		} else if _, err := strconv.ParseFloat(value, 64); err != nil {
			value = strconv.Quote(value)
		}
		cells[i] = cell.Column + " = " + value
	}
	return strings.Join(cells, ", ")
}
