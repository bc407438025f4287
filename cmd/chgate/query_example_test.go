package main

import "testing"

func TestTheQueryExampleShowsABrokenQuery(t *testing.T) {
	t.Parallel()
	const example = "../../testdata/query-example/"
	got := wantExit(t, exitFindings, "check", "--base", example+"base", "--head", example+"head", "--sandbox", "embedded", "--clickhouse", "26.3")
	wantParts(t, got.stdout, "app/revenue.sql:1: error:", "[query-broken]", "amount of shop.orders, which is renamed to cents")
}
