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

// The first release hid fewer values, and numbered its variables among those alone. Its plans have no digest.
func TestAPlanOfTheFirstReleaseTakesItsSecretsFromTheSchema(t *testing.T) {
	const statement = "CREATE TABLE a.b (x UInt8) ENGINE = S3('https://s.invalid/b/f?v=1', 'id', '%s', '%s', 'CSV')"
	declared := fmt.Sprintf(statement, "key", "token")
	plan := fmt.Sprintf(`{"server": "26.3", "report": {}, "steps": [{"sql": %q, "secrets": ["A_B_SECRET", "A_B_SECRET_2"]}]}`,
		fmt.Sprintf(statement, "${A_B_SECRET}", "${A_B_SECRET_2}"))
	saved, err := ReadPlan("plan.json", fmt.Appendf(nil, `{"version": 1, "sha256": %q, "plan": %s}`, checksum([]byte(plan)), plan))
	if err != nil {
		t.Fatal(err)
	}
	schema := &source.Deployment{Side: source.Side{Statements: []source.Statement{{SQL: declared}}}}
	p := saved.Plan(&Server{Version: "26.3.1"}, schema, func(string) (string, bool) { return "", false }, nil)
	if len(p.Obstacles) > 0 || p.Steps[0].Stmt.SQL != declared {
		t.Errorf("it opens as %s, with the obstacles %q", p.Steps[0].Stmt.SQL, p.Obstacles)
	}
}
