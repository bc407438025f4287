package main

import (
	"strings"
	"testing"
)

func TestTheQueryExampleShowsABrokenQuery(t *testing.T) {
	t.Parallel()
	const example = "../../testdata/query-example/"
	got := wantExit(t, exitFindings, "check", "--base", example+"base", "--head", example+"head", "--sandbox", "embedded", "--clickhouse", "26.3")
	wantParts(t, got.stdout, "app/revenue.sql:1: error:", "[query-broken]", "amount of shop.orders, which is renamed to cents")
}

func TestTheReadmeQuotesTheCommentOnTheFixExample(t *testing.T) {
	t.Parallel()
	const example = "../../testdata/fix-example/"
	got := wantExit(t, exitFindings, "check", "--base", example+"base", "--head", example+"head", "--sandbox", "embedded",
		"--clickhouse", "26.3", "--format", "markdown")
	unfolded, _, _ := strings.Cut(got.stdout, "\n<details>")
	var quoted strings.Builder
	for line := range strings.Lines(unfolded) {
		quoted.WriteString(strings.TrimRight("> "+line, " \n") + "\n")
	}
	if !strings.Contains(readRepositoryFile(t, "README.md"), quoted.String()) {
		t.Errorf("README.md should quote:\n%s", &quoted)
	}
}

func TestAFlowThatOnlySharesALookupStaysOutOfTheReport(t *testing.T) {
	t.Parallel()
	const flow = `CREATE TABLE NAME_in (id UInt64) ENGINE = Null;
CREATE TABLE NAME (id UInt64, label String) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW NAME_mv TO NAME AS SELECT id, label FROM NAME_in LEFT JOIN zones USING (id);
`
	schema := "CREATE TABLE zones (id UInt64, label String) ENGINE = MergeTree ORDER BY id;\n" +
		strings.ReplaceAll(flow, "NAME", "rides") + strings.ReplaceAll(flow, "NAME", "parcels")
	base, head := newProject(t, "schema.sql", schema), newProject(t, "schema.sql", schema)
	head.edit("schema.sql", "rides (id UInt64, label String", "rides (id UInt64, label String, note String")
	got := head.want(exitPass, "check", "--base", base.dir, "--clickhouse", "26.3", "--format", "json").stdout
	if wantParts(t, got, `"source": "default.rides_in"`, `"name": "default.rides_mv"`); strings.Contains(got, "parcels") {
		t.Error(got)
	}
}
