package source

import (
	"fmt"
	"slices"
	"testing"
)

func TestParallelWithIsSplit(t *testing.T) {
	whole := Statement{
		Place:      Place{File: "1.sql", Line: 3},
		SQL:        "DROP TABLE a\nparallel with\nDROP TABLE b PARALLEL WITH TRUNCATE c",
		Directives: []Directive{{Kind: Allow, Offset: -1}, {Kind: Allow, Offset: 26}},
		Variables:  []Substitution{{Name: "T", Pos: 38, End: 39}},
	}
	parts := whole.parallelParts()
	var got []string
	for _, part := range parts {
		got = append(got, fmt.Sprint(part.Line, " ", part.SQL, " ", len(part.Directives)))
	}
	if want := []string{"3 DROP TABLE a 1", "5 DROP TABLE b 2", "5 TRUNCATE c 1"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if v := parts[1].Variables[0]; parts[1].SQL[v.Pos:v.End] != "b" {
		t.Errorf("the variable stands at %d", v.Pos)
	}
}

func TestAColumnCalledParallelSplitsNothing(t *testing.T) {
	s := Statement{SQL: "CREATE VIEW v AS SELECT count() FROM t GROUP BY parallel WITH TOTALS"}
	if parts := s.parallelParts(); len(parts) != 1 {
		t.Errorf("got %v", parts)
	}
}
