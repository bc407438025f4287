package github

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"chgate/report"
)

func annotations(head Tree, findings ...report.Finding) []string {
	var log strings.Builder
	Annotate(&log, &report.Report{Verdict: report.Fail, Findings: findings}, head)
	return strings.Split(strings.TrimSuffix(log.String(), "\n"), "\n")
}

func TestAnnotations(t *testing.T) {
	got := annotations(Tree{"1a2b", "db/"},
		report.Finding{Rule: "a", Severity: report.Error, File: "x,y::z.sql", Line: 7, Message: "100%\n::warning::b", Fix: "c"},
		report.Finding{Rule: "b", Severity: report.Error, File: "old.sql", Line: 2, Message: "gone", InBase: true},
		report.Finding{Rule: "c", Severity: report.Error, File: "x.sql", Message: "replay", Allowed: "planned"},
	)
	want := []string{
		"::error title=chgate%3A a,file=db/x%2Cy%3A%3Az.sql,line=7::100%25%0A::warning::b%0AFix: c",
		"::error title=chgate%3A b::gone",
		"::notice title=chgate%3A c,file=db/x.sql::replay%0AAccepted: planned",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnnotationsStayWithinTheLimits(t *testing.T) {
	f := report.Finding{Rule: "a", Severity: report.Error, File: "generated.sql", Message: strings.Repeat("é", 5000)}
	got := annotations(Tree{}, slices.Repeat([]report.Finding{f}, 25)...)
	if len(got) != 10 || len(got[0]) > 4096 || strings.Contains(got[0], "file=") || !strings.Contains(got[9], "annotation: 16.") {
		t.Errorf("%d annotations, the first of %d bytes, the last %.100q", len(got), len(got[0]), got[len(got)-1])
	}
}
