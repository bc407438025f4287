package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"chgate/internal/project/config"
)

var rules = map[string]config.Level{"position-reset": config.Error, "column-not-stored": config.Warning}

func parse(t *testing.T, text string) *config.File {
	t.Helper()
	file, err := config.Parse(text, rules)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestEveryKey(t *testing.T) {
	got := parse(t, `schema: [./db/, 'win\dows']
exclude: "**/debug_*.sql"
layout: Migrations
baseline: db/snapshot.sql
database: shop
vars: {GROUP: 007, ON: yes, EMPTY: }
server-config: [kafka.xml]
format-schemas: proto
samples: {events: a.jsonl, shop.queue: [b, c]}
clickhouse: [25.10, "25.3", 25.3]
fail-on: warning
rules: {column-not-stored: off}
allow: [{rule: position-reset, object: shop.queue, reason: backfill}, {rule: position-reset, file: "db/**", reason: old}]
`)
	want := &config.File{
		Schema:        []config.Value{{Text: "db", Line: 1}, {Text: "win/dows", Line: 1}},
		Exclude:       []config.Value{{Text: "**/debug_*.sql", Line: 2}},
		Layout:        config.Migrations,
		Baseline:      config.Value{Text: "db/snapshot.sql", Line: 4},
		Database:      "shop",
		Vars:          map[string]config.Value{"GROUP": {Text: "007", Line: 6}, "ON": {Text: "yes", Line: 6}, "EMPTY": {Text: "", Line: 6}},
		ServerConfig:  []config.Value{{Text: "kafka.xml", Line: 7}},
		FormatSchemas: []config.Value{{Text: "proto", Line: 8}},
		Samples:       []config.Samples{{For: "events", Paths: []config.Value{{Text: "a.jsonl", Line: 9}}}, {For: "shop.queue", Paths: []config.Value{{Text: "b", Line: 9}, {Text: "c", Line: 9}}}},
		Policy: config.Policy{
			ClickHouse: []string{"25.3", "25.10"},
			FailOn:     config.Warning,
			Rules:      map[string]config.Level{"position-reset": config.Error, "column-not-stored": config.Off},
			Allow: []config.Allow{
				{Rule: "position-reset", Object: "shop.queue", Reason: "backfill"},
				{Rule: "position-reset", File: "db/**", Reason: "old"},
			},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEmptyFileGivesTheDefaults(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "vars:\nallow:\n---\n"} {
		if diff := cmp.Diff(config.Default(rules), parse(t, text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"layout: auto\nfail_on: never":               `line 2: unknown key "fail_on"; did you mean "fail-on"?`,
		"shema:":                                     `did you mean "schema"?`,
		"rules:\n  position-rest: off":               `line 2: unknown rule "position-rest"; did you mean "position-reset"?`,
		"rules: {position-reset: never}":             "must be error, warning, notice or off",
		"fail-on: notice":                            "must be error, warning or never",
		"layout: goose":                              "must be auto, declarative or migrations",
		"clickhouse: [latest]":                       `"latest" is not a ClickHouse version`,
		"clickhouse: []":                             "at least one",
		"allow: [{rule: position-reset, object: q}]": "needs a reason",
		"allow: [{rule: position-reset, reason: r}]": "needs an object or a file",
		"allow: [{rule: position-reset, objet: q}]":  `did you mean "object"?`,
		"schema: [db/../../x]":                       "leaves the repository",
		"baseline: /x.sql":                           "leaves the repository",
		`schema: ["db/[a"]`:                          "not a valid glob",
		"exclude: [**/a.sql]":                        "must be in quotes",
		"vars: {PASSWORD: *hunter2}":                 "must be in quotes",
		"vars: {CLUSTER: {cluster}}":                 "the value of CLUSTER must be one value; put it in quotes",
		`vars: {"${A}": b}`:                          "cannot name a variable",
		"vars: [A=b]":                                "vars must hold keys with values",
		"schema: a\nschema: b":                       `line 2: the key "schema" is already on line 1`,
		"schema: a\n---\nfail-on: never":             "a second YAML document",
		"schema: a\n\tb: [":                          "line 2: not valid YAML",
	} {
		if _, err := config.Parse(text, rules); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestStricterHolds(t *testing.T) {
	strict := parse(t, "{clickhouse: 26.3, fail-on: warning, rules: {column-not-stored: error}, allow: [{rule: position-reset, object: a, reason: r}]}").Policy
	loose := parse(t, "{clickhouse: 24.8, fail-on: never, rules: {position-reset: notice}}").Policy
	want := config.Policy{
		ClickHouse: []string{"24.8", "26.3"},
		FailOn:     config.Warning,
		Rules:      map[string]config.Level{"position-reset": config.Error, "column-not-stored": config.Error},
	}
	if diff := cmp.Diff(want, config.Stricter(strict, loose)); diff != "" {
		t.Errorf("loosened: %s", diff)
	}
	want.Allow = strict.Allow
	if diff := cmp.Diff(want, config.Stricter(loose, strict)); diff != "" {
		t.Errorf("tightened: %s", diff)
	}
	if diff := cmp.Diff(loose, config.Stricter(loose, loose)); diff != "" {
		t.Errorf("agreed: %s", diff)
	}
}
