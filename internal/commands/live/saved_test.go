package live

import (
	"errors"
	"fmt"
	"testing"

	"chgate/internal/project/source"
)

// FuzzReadPlan puts a right checksum on any content, so that the content is what gets read.
func FuzzReadPlan(f *testing.F) {
	f.Add(`{"server": "26.3", "steps": [{"sql": "CREATE TABLE a.b (x UInt8) ENGINE = Log COMMENT '${A}'", "settings": "a = 1", "secrets": ["A"]}], "report": {}}`)
	f.Add(`{"steps": [{"sql": "EXCHANGE TABLES a"}, {"sql": "CREATE TABLE"}], "report": {"findings": [{"severity": "error"}]}}`)
	f.Fuzz(func(t *testing.T, plan string) {
		saved, err := ReadPlan("plan.json", fmt.Appendf(nil, `{"version": 1, "sha256": %q, "plan": %s}`, checksum([]byte(plan)), plan))
		if _, input := errors.AsType[*source.InputError](err); err != nil && !input {
			t.Fatalf("not an input error: %v", err)
		} else if err != nil {
			return
		}
		p := saved.Plan(&Server{Version: "99.9.1"}, nil, func(string) (string, bool) { return "", false }, nil)
		if saved.saved.Server != "99.9" && len(p.Refusals(Consent{Destructive: true})) == 0 {
			t.Error("a plan for another release is not refused")
		}
		findRebuilds(&run{plan: p})
	})
}
