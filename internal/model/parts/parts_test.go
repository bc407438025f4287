package parts_test

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/model/change"
	"chgate/internal/model/parts"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

const create = "CREATE TABLE t (id UInt64, at DateTime, x UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id TTL at + INTERVAL 1 DAY"

// statements reads files that are separated by "|", and their statements by ";".
func statements(files string) []source.Statement {
	var all []source.Statement
	for n, file := range strings.Split(files, "|") {
		for sql := range strings.SplitSeq(file, ";") {
			all = append(all, source.Statement{Place: source.Place{File: fmt.Sprint(n)}, SQL: sql, Database: "d"})
		}
	}
	return all
}

func describe(p *parts.Parts) string {
	var facts []string
	for _, lack := range p.Lacks {
		facts = append(facts, lack.SQL())
	}
	for _, expiry := range p.Expiries {
		facts = append(facts, expiry.TTL)
	}
	return strings.Join(facts, ", ")
}

var table = ddl.Name{Database: "d", Object: "t"}

func TestWhatAppliedMigrationsLeaveUnwritten(t *testing.T) {
	const add = "|ALTER TABLE t ADD COLUMN c UInt8 DEFAULT 1"
	for history, want := range map[string]string{
		add:           "COLUMN c",
		";" + add[1:]: "",
		add + "|ALTER TABLE t MATERIALIZE COLUMN c":                      "",
		add + "|ALTER TABLE t MATERIALIZE COLUMN c IN PARTITION 1":       "COLUMN c",
		add + "|ALTER TABLE t UPDATE c = c WHERE 1":                      "",
		add + "|ALTER TABLE t UPDATE c = 2 WHERE id > 5":                 "COLUMN c",
		add + "|OPTIMIZE TABLE t FINAL":                                  "",
		add + "|TRUNCATE TABLE t":                                        "",
		add + "|ALTER TABLE t RENAME COLUMN c TO e":                      "COLUMN e",
		add + "|CREATE TABLE IF NOT EXISTS t (id UInt64) ENGINE = Log":   "COLUMN c",
		"|ALTER TABLE t ADD COLUMN IF NOT EXISTS at DateTime DEFAULT 0":  "",
		"|ALTER TABLE t MODIFY COLUMN x UInt8 DEFAULT 1":                 "COLUMN x",
		"|CREATE INDEX i ON t (at) TYPE minmax":                          "INDEX i",
		"|ALTER TABLE t ADD INDEX i at TYPE minmax, MATERIALIZE INDEX i": "",

		add + "|CREATE TABLE n AS t;INSERT INTO n SELECT * FROM t;EXCHANGE TABLES t AND n":             "",
		add + "|CREATE TABLE n AS t;ALTER TABLE n ATTACH PARTITION ALL FROM t;EXCHANGE TABLES t AND n": "COLUMN c",
	} {
		c := &change.Change{Source: &source.Change{Base: source.Side{Statements: statements(create + history)}}}
		if got := describe(parts.Before(c)[table]); got != want {
			t.Errorf("after %s: got %q, want %q", history, got, want)
		}
	}
}

func TestWhichExpiryPartsKeep(t *testing.T) {
	const raise, lazily = "ALTER TABLE t MODIFY TTL at + INTERVAL 1 YEAR", " SETTINGS materialize_ttl_after_modify = 0"
	const old = "at + INTERVAL 1 DAY"
	base := schema.New([]*schema.Object{{Object: *ddl.Parse(create, "d").Object}})
	for steps, want := range map[string]string{
		raise:          "",
		raise + lazily: old,
		raise + lazily + ";ALTER TABLE t MATERIALIZE TTL": "",
		raise + lazily + ";OPTIMIZE TABLE t FINAL":        old,
		raise + lazily + ";" + raise:                      old,
		"ALTER TABLE t REMOVE TTL;" + raise + lazily:      old,
	} {
		c := change.New(change.Change{Base: base, Head: base, Steps: step.All(statements(steps)), Source: &source.Change{}})
		if got := describe(parts.After(c, nil)[c.Timeline.At(table, 0)]); got != want {
			t.Errorf("after %s: got %q, want %q", steps, got, want)
		}
	}
}
