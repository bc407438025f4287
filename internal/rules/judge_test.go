package rules

import (
	"reflect"
	"strings"
	"testing"

	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario"
	"chgate/internal/scenario/rollback"
)

func TestCausesStandBeforeTheirSymptoms(t *testing.T) {
	seen := map[*Rule]bool{}
	for _, rule := range All {
		for _, cause := range rule.symptomOf {
			if !seen[cause] {
				t.Errorf("%s runs before its cause %s", rule.Name, cause.Name)
			}
		}
		seen[rule] = true
	}
}

func TestJudgeLeavesThePassAsItIs(t *testing.T) {
	for rule, e := range examples {
		p := e.pass()
		first := Judge(p)
		if !reflect.DeepEqual(p, e.pass()) || !reflect.DeepEqual(Judge(p), first) {
			t.Errorf("judging the example of %s writes to its Pass", rule.Name)
		}
	}
}

func TestACauseHidesItsSymptoms(t *testing.T) {
	p := sketch{edits: newGroup}.pass()
	showTrip(p, events, tally.Trip{Duplicated: 4})
	expect(t, p, "position-reset", "4 of 10 rows were stored twice")
}

func TestARefusedPipelineHasOneFindingUnlessThatIsAccepted(t *testing.T) {
	p := examples[applyFailed].pass()
	showValues(true)(p)
	expect(t, p, "apply-failed", "")
	p.Source.Policy.Allow = []config.Allow{{Rule: "apply-failed", Object: "events", Reason: "our own build"}}
	if found := expect(t, p, "apply-failed values-lost", ""); found[0].Allowed != "our own build" {
		t.Errorf("the entry accepts nothing: %+v", found[0])
	}
}

func TestToAcceptALossIsNotToAcceptThatClientsFail(t *testing.T) {
	p := examples[clientsBreak].pass()
	p.Evidence.Stored.Losses = []survival.Loss{{Table: events, Kind: survival.RowsDeleted, Rows: 5, Seeded: 5}}
	expect(t, p, "destructive-change", "")
	p.Steps[0].Source.Directives = []source.Directive{{Kind: source.Allow, Argument: "destructive-change",
		Reason: "archived"}}
	expect(t, p, "destructive-change clients-break", "")
}

func TestAFaultOfTheBaseIsOnlyANotice(t *testing.T) {
	p := sketch{more: secondQueue("old").added, edits: addColumn.edits}.pass()
	if found := expect(t, p, "group-shared not-rehearsed", "notice: shop.second and shop.queue"); !found[0].Preexisting ||
		found[0].Harmless {
		t.Errorf("got %+v", found[0])
	}
}

func TestAViewThatWasAlreadyOnOneNodeIsOnlyANotice(t *testing.T) {
	p := editQuery.pass()
	p.Base.Get(queue).Cluster = "main"
	p.Source.Base.Statements[0].SQL = p.Base.Get(queue).SQL()
	p.WholeBase = NewWholeBase(&p.Source.Base)
	expect(t, p, "on-cluster-missing", "notice: this statement runs on one node")
}

func TestGapsStayWhenTheirRuleIsOff(t *testing.T) {
	p := examples[notRehearsed].pass()
	p.Source.Policy.Rules["not-rehearsed"] = config.Off
	if judgement := Judge(p); len(judgement.Findings) != 0 || len(judgement.Gaps) != 1 {
		t.Errorf("got %+v", judgement)
	}
}

func TestARefusedStepOfThePlanIsChgatesFault(t *testing.T) {
	p := examples[planIncomplete].change.pass()
	p.Evidence.Failures = []trace.Failure{{Refusal: refusedFor("No.")}}
	expect(t, p, "plan-incomplete", "stops at ALTER TABLE events ADD COLUMN note")
}

func TestAFindingOfTheOtherNodeIsAtTheStepThatMissedIt(t *testing.T) {
	p := sketch{more: sharded, migration: "ALTER TABLE local ADD COLUMN n UInt8\n" +
		"ALTER TABLE local ON CLUSTER main UPDATE n = 1 WHERE 1 SETTINGS alter_sync = 2"}.pass()
	other := &scenario.Rehearsal{Change: p.OnOtherNode()}
	other.Evidence.Failures = []trace.Failure{{Step: 1, Refusal: refusedFor("There is no column n.")}}
	p.Evidence.OtherNode = other
	// The step is blamed once, so on-cluster-missing says nothing.
	found := expect(t, p, "apply-failed", "2.sql:1: error: on every other shard, the server refuses ALTER TABLE local")
	if strings.Contains(found[0].Consequence, "once the tables hold rows") {
		t.Errorf("the rows are not the cause: %s", found[0].Consequence)
	}
}

func TestAWayBackIsJudgedByTheRulesThatAskForIt(t *testing.T) {
	back := recreateView.pass()
	showTrip(back, events, tally.Trip{Lost: 2, Gap: &tally.Gap{Opens: 0, Closes: 1}})
	showValues(true)(back)
	p := addColumn.pass()
	p.Evidence.Rollback = []scenario.WayBack{{
		Way:     rollback.Way{Ups: p.Steps, Downs: back.Steps},
		Streams: &scenario.Rehearsal{Change: back.Change, Evidence: back.Evidence},
	}}
	expect(t, p, "rollback-failed", "in a rollback, messages that arrive during the change never reach shop.events")
}
