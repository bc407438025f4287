package totals

import (
	"reflect"
	"strings"
	"testing"

	"chgate/internal/rows/compare"
)

// table reads a header and rows, each with spaces between its cells.
func table(header string, rows ...string) (t compare.Table) {
	for name := range strings.FieldsSeq(header) {
		t.Columns = append(t.Columns, compare.Column{Name: name})
	}
	for _, row := range rows {
		t.Rows = append(t.Rows, strings.Fields(row))
	}
	return t
}

var byDay = Layout{Key: []string{"day"}, Measures: []Measure{{Column: "n", Adds: true}, {Column: "top"}}}

func TestCompare(t *testing.T) {
	const header = "day n top"
	right := byDay.Sheet(table(header, "mon 3 9", "tue 1 4"), compare.Table{})
	on := func(day string) compare.Row { return compare.Row{{Column: "day", Value: day}} }
	for name, test := range map[string]struct {
		stored []string
		want   []Difference
	}{
		"partial sums add up":       {stored: []string{"mon 1 5", "mon 2 9", "tue 1 4"}},
		"floats round":              {stored: []string{"mon 3.0000000001 9", "tue 1 4"}},
		"a row of zeros is no row":  {stored: []string{"mon 3 9", "tue 1 4", "wed 0 0"}},
		"a value that does not add": {[]string{"mon 3 8", "tue 1 4"}, []Difference{{"top", on("mon"), "8", "9", 2, 0, 0, 1}}},
		"a missing and a doubled key": {[]string{"tue 2 4"}, []Difference{
			{"n", on("tue"), "2", "1", 2, 1, 1, 0}, {"top", on("mon"), "", "9", 2, 0, 1, 0},
		}},
	} {
		got := byDay.Sheet(table(header, test.stored...), compare.Table{}).Compare(right, nil)
		if !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestOlderRowsNeedNotHaveANewDimension(t *testing.T) {
	fine := Layout{Key: []string{"city", "day"}, Measures: []Measure{{Column: "n", Adds: true}}}
	coarse, none := fine.Only(func(column string) bool { return column != "city" }), compare.Table{}
	stored := table("day city n", "mon 0 3", "tue 0 2")
	unchanged := coarse.Sheet(stored, none).Unchanged(coarse.Sheet(table("day n", "mon 3", "tue 1"), none), true)
	right := fine.Sheet(table("day city n", "mon Oslo 1", "mon Quito 2", "tue Oslo 1"), none)
	got := fine.Sheet(stored, none).Compare(right, unchanged)
	if len(got) != 1 || got[0].Wrong() != 2 || got[0].Key[1].Value != "tue" {
		t.Errorf("only Tuesday has changed, but got %+v", got)
	}
}
