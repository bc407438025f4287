package scope

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

const schemaText = `CREATE DATABASE a
CREATE TABLE a.queue (x Int8) ENGINE = Kafka('b', 'events', 'g', 'CSV')
CREATE TABLE a.rival (x Int8) ENGINE = Kafka('b', 'events', 'h', 'CSV')
CREATE TABLE a.apart (x Int8) ENGINE = Kafka('b', 'other', 'g', 'CSV')
CREATE TABLE a.local (x Int8) ENGINE = Log
CREATE TABLE a.spread AS a.local ENGINE = Distributed(c, a, local)
CREATE DICTIONARY a.names (x UInt64) PRIMARY KEY x SOURCE(NULL()) LAYOUT(FLAT())
CREATE MATERIALIZED VIEW a.mv TO a.spread AS SELECT dictGet('a.names', 'n', x) AS x FROM a.queue
CREATE TABLE b.local (x Int8) ENGINE = Log
CREATE TABLE b.part_1 (x Int8) ENGINE = Log
CREATE TABLE b.parts (x Int8) ENGINE = Merge(b, '^part_')`

func side(text string) source.Side {
	var s source.Side
	for line := range strings.SplitSeq(text, "\n") {
		s.Statements = append(s.Statements, source.Statement{SQL: line, Database: "default"})
	}
	return s
}

func TestNarrow(t *testing.T) {
	for _, c := range []struct{ old, edited, want string }{
		{"FLAT", "HASHED", "[a a.queue a.rival a.local a.spread a.names a.mv]"},
		{"'other'", "'another'", "[a a.apart]"},
		{"'other'", "'^ev.*'", "[a a.queue a.rival a.apart a.local a.spread a.names a.mv]"},
		{"b.local (x Int8)", "b.local (x Int16)", "[a b.local]"},
		{"part_1 (x Int8)", "part_1 (x Int16)", "[a b.part_1 b.parts]"},
		{"b.local (x Int8)", "b.local( `x`  Int8 /* same */)", "[a]"},
		{"DATABASE a", "DATABASE a COMMENT 'c'", "[a a.queue a.rival a.apart a.local a.spread a.names a.mv]"},
	} {
		var names []ddl.Name
		for _, s := range Narrow(&source.Change{Base: side(schemaText), Head: side(strings.Replace(schemaText, c.old, c.edited, 1))}).Head.Statements {
			names = append(names, ddl.Parse(s.SQL, s.Database).Name())
		}
		if got := fmt.Sprint(names); got != c.want {
			t.Errorf("%s to %s: got %s, want %s", c.old, c.edited, got, c.want)
		}
	}
}
