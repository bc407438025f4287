package rules

import (
	"strings"
	"testing"

	"chgate/internal/engine/deploy"
	"chgate/internal/scenario/coverage"
)

func TestAServerThatIsTooOldSaysSoOnce(t *testing.T) {
	p := addColumn.pass()
	p.Evidence.Coverage.Gaps = []coverage.Gap{{Object: events, Consequence: "one"}, {Object: queue, Consequence: "two"}}
	expect(t, p, "not-rehearsed not-rehearsed", "")

	fault := deploy.NewFault(p.Source.Base.Statements[1], new(refusedFor("No.")))
	p.TooOld = &TooOld{Version: "25.3", Fault: fault, Fitting: []string{"25.8", "26.3"}}
	found := expect(t, p, "not-rehearsed", "schema.sql:2: warning: ClickHouse 25.3 is too old for the base")
	if !strings.HasSuffix(found[0].Fix, `clickhouse: ["25.8", "26.3"]`) {
		t.Errorf("got the fix %q", found[0].Fix)
	}

	p.Evidence.Coverage.Gaps = nil
	expect(t, p, "", "")
}
