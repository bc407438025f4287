package lint_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"chgate/report"
	"chgate/sandbox"
)

func TestRandomValuesDoNotReachTheReport(t *testing.T) {
	for _, c := range loadCases(t) {
		if c.name != "alarms/views-with-random-ids" {
			continue
		}
		first, _ := c.check(t, sandbox.Embedded)
		second, _ := c.check(t, sandbox.Embedded)
		if diff := cmp.Diff(render(t, first, report.JSON), render(t, second, report.JSON)); diff != "" {
			t.Errorf("two runs differ:\n%s", diff)
		}
		return
	}
	t.Fatal("the case is missing")
}
