package readers

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/project/appquery"
	"chgate/internal/project/source"
)

func TestLost(t *testing.T) {
	id, at := Shortcut{Kind: PrimaryKey, Name: "id", Pinned: true}, Shortcut{Kind: PrimaryKey, Name: "at"}
	month, bloom := Shortcut{Kind: PartitionKey, Name: "at"}, Shortcut{Kind: SkipIndex, Name: "by_id"}
	spread := Shortcut{Kind: PrimaryKey, Name: "id", Pinned: true, Behind: "at"}
	for _, c := range []struct {
		name          string
		before, after []Shortcut
		want          string
	}{
		{"the key goes", []Shortcut{id, month}, []Shortcut{month}, "[the primary key on id]"},
		{"an index takes over", []Shortcut{id}, []Shortcut{bloom}, "[]"},
		{"the primary key still prunes", []Shortcut{at, month}, []Shortcut{at}, "[]"},
		{"partitions are no primary key", []Shortcut{at}, []Shortcut{}, "[the primary key on at]"},
		{"the key moves behind a time", []Shortcut{id, at}, []Shortcut{at, spread}, "[the primary key on id]"},
		{"it never pruned", []Shortcut{at, spread}, []Shortcut{at}, "[]"},
		{"a range is no match for it", []Shortcut{id}, []Shortcut{at}, "[the primary key on id]"},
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
