package reading

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/project/appquery"
	"chgate/internal/project/source"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"rows in another order", "a\n1\n2\n", "a\n2\n1\n", ""},
		{"one more column", "a\n1\n", "b\ta\nx\t1\n", ""},
		{"a wider type", "a\tb\n2026-03-01 10:00:00\t5\n", "a\tb\n2026-03-01 10:00:00.000\t5.00\n", ""},
		{"another order of summing", "a\n0.30000000000000004\n", "a\n0.3\n", ""},
		{"a value", "k\tn\na\t1000\nb\t2000\n", "k\tn\nb\t2\na\t1\n", "{[] n = 1000 n = 1 2 2}"},
		{"a large integer", "a\n18446744073709551615\n", "a\n18446744073709551614\n", "{[] a = 18446744073709551615 a = 18446744073709551614 1 1}"},
		{"a repeated name", "a\ta\n1\t2\n", "a\ta\n1\t\\N\n", "{[] a = 2 a = NULL 1 1}"},
		{"a lost row", "k\na\nb\n", "k\na\n", `{[] k = "b"  2 1}`},
		{"a lost column", "a\tb\n1\t2\n", "a\tc\n1\t2\n", "{[b]   1 1}"},
	} {
		d, differs := Compare(parseRows(c.before), parseRows(c.after), false)
		if differs != (c.want != "") || differs && fmt.Sprint(d) != c.want {
			t.Errorf("%s: got %v, %v", c.name, d, differs)
		}
	}
	if _, differs := Compare(parseRows("a\n1\n"), parseRows("a\n2\n"), true); differs {
		t.Error("a count looked at the values")
	}
}

func TestLost(t *testing.T) {
	id, at, month, bloom := Shortcut{PrimaryKey, "id"}, Shortcut{PrimaryKey, "at"}, Shortcut{PartitionKey, "at"}, Shortcut{SkipIndex, "by_id"}
	for _, c := range []struct {
		name          string
		before, after []Shortcut
		want          string
	}{
		{"the key goes", []Shortcut{id, month}, []Shortcut{month}, "[the primary key on id]"},
		{"an index takes over", []Shortcut{id}, []Shortcut{bloom}, "[]"},
		{"the primary key still prunes", []Shortcut{at, month}, []Shortcut{at}, "[]"},
		{"partitions are no primary key", []Shortcut{at}, []Shortcut{}, "[the primary key on at]"},
		{"no table is read", []Shortcut{id}, nil, "[]"},
	} {
		if got := fmt.Sprint(Lost(c.before, c.after)); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestPair(t *testing.T) {
	in := func(file, sql string) appquery.Query {
		return appquery.Listed(source.Statement{Place: source.Place{File: file}, SQL: sql})
	}
	uses := pair(
		[]appquery.Query{in("a.sql", "SELECT 1"), in("a.sql", "SELECT 2"), in("b.sql", "SELECT 3")},
		[]appquery.Query{in("moved.sql", "SELECT  1 -- the same"), in("a.sql", "SELECT 20")},
	)
	var got strings.Builder
	for _, u := range uses {
		fmt.Fprintln(&got, u.File, u.InBase, u.InHead, u.Former != nil)
	}
	if want := "moved.sql true true false\na.sql false true true\na.sql true false false\nb.sql true false false\n"; got.String() != want {
		t.Errorf("got\n%s", &got)
	}
}
