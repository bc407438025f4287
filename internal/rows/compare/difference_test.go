package compare

import (
	"fmt"
	"strings"
	"testing"
)

// table reads a line of names and then the rows. Commas part the lines, and bars the cells.
func table(text string) (t Table) {
	lines := strings.Split(text, ",")
	for name := range strings.SplitSeq(lines[0], "|") {
		t.Columns = append(t.Columns, Column{Name: name})
	}
	for _, line := range lines[1:] {
		t.Rows = append(t.Rows, strings.Split(line, "|"))
	}
	return t
}

func TestRows(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"rows in another order", "a,1,2", "a,2,1", ""},
		{"one more column", "a,1", "b|a,x|1", ""},
		{"a wider type", "a|b,2026-03-01 10:00:00|5", "a|b,2026-03-01 10:00:00.000|5.00", ""},
		{"another order of summing", "a,0.30000000000000004", "a,0.3", ""},
		{"a value", "k|n,a|1000,b|2000", "k|n,b|2,a|1", "[] (n = 1000) (n = 1) 2 2"},
		{"a large integer", "a,18446744073709551615", "a,18446744073709551614",
			"[] (a = 18446744073709551615) (a = 18446744073709551614) 1 1"},
		{"a repeated name", "a|a,1|2", `a|a,1|\N`, "[] (a = 2) (a = NULL) 1 1"},
		{"a lost row", "k,a,b", "k,a", `[] (k = "b") () 2 1`},
		{"a repeated row", "k,a", "k,a,a", `[] () (k = "a") 1 2`},
		{"a lost column", "a|b,1|2", "a|c,1|2", "[b] () () 1 1"},
	} {
		got := ""
		if d := Rows(table(c.before).Rounded(), table(c.after).Rounded()); d.Any() {
			before, after := d.Example()
			got = fmt.Sprintf("%v (%s) (%s) %d %d", d.MissingColumns, before, after, d.RowsBefore, d.RowsAfter)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestStable(t *testing.T) {
	got := table("id|uuid,1|x,2|y").Stable(table("id|uuid,2|p,1|q"))
	if fmt.Sprint(got) != fmt.Sprint(table("id,1,2")) {
		t.Errorf("got %v", got)
	}
}

func TestPairings(t *testing.T) {
	// A rollup, whose parts are not merged, against what its view computes.
	defined := table("day|n,mon|30,tue|5,wed|1")
	stored := table("n|day,10|mon,4|tue,20|mon,7|thu").Totals([]int{1}, []bool{true, false}, Table{})
	byKey, ok := PairByKey(defined, stored, []int{0})
	if got := fmt.Sprint(ok, byKey.Values(1), byKey.Partner(2), byKey.Unpaired()); got != "true [{0 30 30} {1 5 4}] [] [2]" {
		t.Errorf("by key: got %s", got)
	}
	if _, ok := PairByKey(defined, table("n,1"), []int{0}); ok {
		t.Error("rows were paired by a key that one table lacks")
	}
	before, crossed := table("a|b,1|x,2|y"), table("a|b,y|2,x|1")
	if got := fmt.Sprint(PairByValues(before, crossed, Counterparts(before, crossed)).Values(0)); got != "[{0 1 x} {1 2 y}]" {
		t.Errorf("by values: got %s", got)
	}
}
