package deploy_test

import (
	"strings"
	"testing"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/project/source"
	"chgate/internal/testkit/scenariotest"
)

func TestAdditionsThatRunTogetherDoWhatTheyDoInTurn(t *testing.T) {
	host := scenariotest.Start(t).Host
	// outcome is the table after the actions, and those of them that were refused.
	outcome := func(groups ...[]source.Statement) string {
		d, err := host.Deploy(t.Context(), &source.Side{}, adapt.Options{})
		scenariotest.Must(t, err)
		create := source.Statement{SQL: "CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id", Database: "default"}
		scenariotest.Must(t, d.Exec(t.Context(), create, deploy.Strict))
		var text []string
		for _, group := range groups {
			faults, err := d.Apply(t.Context(), group, func(deploy.Fault) bool { return false })
			scenariotest.Must(t, err)
			for _, fault := range faults {
				text = append(text, "refused: "+fault.Statement.SQL)
			}
		}
		made, err := d.Tables(t.Context())
		scenariotest.Must(t, err)
		return strings.Join(append(text, made.Get(scenariotest.Name("t")).SQL(), made.Get(scenariotest.Name("t")).Declaration()), "\n")
	}
	for actions, refused := range map[string]int{
		"ADD COLUMN a UInt8; ADD COLUMN b UInt8 DEFAULT a FIRST; ADD INDEX i b TYPE minmax; COMMENT COLUMN b 'x' -- why": 0,
		"ADD COLUMN a UInt8; COMMENT COLUMN IF EXISTS a 'x'":                                                             0,
		"ADD COLUMN n Nested(a UInt8); COMMENT COLUMN IF EXISTS `n.a` 'x'":                                               0,
		"COMMENT COLUMN IF EXISTS a 'x'; ADD COLUMN a UInt8; COMMENT COLUMN IF EXISTS id 'y'":                            0,
		"ADD COLUMN IF NOT EXISTS a UInt8; ADD COLUMN IF NOT EXISTS a String":                                            0,
		"ADD COLUMN n Nested(a UInt8); ADD COLUMN IF NOT EXISTS `n.a` Array(String)":                                     0,
		"ADD COLUMN a UInt8 DEFAULT b; ADD COLUMN b UInt8":                                                               1,
		"ADD INDEX i b TYPE minmax; ADD COLUMN b UInt8":                                                                  1,
		"ADD COLUMN a UInt8 DEFAULT n.x[1]; ADD COLUMN n Nested(x UInt8)":                                                1,
		"COMMENT COLUMN a 'x'; ADD COLUMN a UInt8":                                                                       1,
		"ADD COLUMN a UInt8; ADD COLUMN b Unknown; ADD COLUMN c UInt8":                                                   1,
		"ADD COLUMN a UInt8; ADD COLUMN b LowCardinality(UInt8)":                                                         1,
	} {
		var all []source.Statement
		var each [][]source.Statement
		for action := range strings.SplitSeq(actions, "; ") {
			s := source.Statement{SQL: "ALTER TABLE t " + action, Database: "default", Migration: true}
			all, each = append(all, s), append(each, []source.Statement{s})
		}
		together, inTurn := outcome(all), outcome(each...)
		if together != inTurn || strings.Count(together, "refused: ") != refused {
			t.Errorf("%s\ntogether: %s\nin turn: %s", actions, together, inTurn)
		}
	}
}
