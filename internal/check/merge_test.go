package check

import (
	"reflect"
	"strings"
	"testing"

	"chgate/report"
)

func foundOn(server string, severity report.Severity, measured string) *report.Report {
	return &report.Report{Findings: []report.Finding{{
		Rule: "messages-lost", Severity: severity, Consequence: string(severity), Servers: []string{server},
		Measurements: []report.Measurement{{Text: measured, Servers: []string{server}}},
	}}}
}

func TestOneFaultOnSeveralServersIsOneFindingOfTheHeaviestSeverity(t *testing.T) {
	first := foundOn("25.3", report.Warning, "1 lost")
	got := merge(first, foundOn("25.8", report.Error, "2 lost"), foundOn("26.3", report.Notice, "2 lost")).Findings
	want := []report.Measurement{{Text: "1 lost", Servers: []string{"25.3"}}, {Text: "2 lost", Servers: []string{"25.8", "26.3"}}}
	if len(got) != 1 || got[0].Consequence != "error" || !reflect.DeepEqual(got[0].Measurements, want) {
		t.Errorf("got %+v", got)
	}
	if !reflect.DeepEqual(first, foundOn("25.3", report.Warning, "1 lost")) {
		t.Errorf("the first report was written to: %+v", first)
	}
}

func TestOneServerMeasuresAFaultOnce(t *testing.T) {
	heavier := foundOn("26.3", report.Error, "2 lost")
	if got := merge(foundOn("26.3", report.Notice, "1 lost"), heavier).Findings; !reflect.DeepEqual(got, heavier.Findings) {
		t.Errorf("got %+v", got)
	}
}

func TestFindingsOfOneReportAtOneLineStayApart(t *testing.T) {
	two := foundOn("26.3", report.Error, "1 lost")
	two.Findings = append(two.Findings, two.Findings[0])
	if got := merge(foundOn("25.3", report.Error, "1 lost"), two).Findings; len(got) != 2 || len(got[1].Servers) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestOneFaultAtSeveralPlacesIsOneFinding(t *testing.T) {
	at := func(rule, file string, line int, allowed string) report.Finding {
		return report.Finding{Rule: rule, File: file, Line: line, Consequence: file + " does harm", Allowed: allowed}
	}
	const deletes, refused = "destructive-change", "apply-failed"
	variantOf := func(file string) int { return strings.Count(file, "b/") }
	got := joinRepeats([]report.Finding{at(deletes, "a/2.sql", 1, ""), at(deletes, "a/2.sql", 4, ""), at(deletes, "b/2.sql", 2, "")}, variantOf)
	if len(got) != 1 || !reflect.DeepEqual(got[0].AlsoAt, []string{"a/2.sql:4", "b/2.sql:2"}) {
		t.Errorf("got %+v", got)
	}
	for name, apart := range map[string][]report.Finding{
		"one is accepted": {at(deletes, "a/2.sql", 1, "meant"), at(deletes, "b/2.sql", 1, "")},
		"two refusals":    {at(refused, "a/2.sql", 1, ""), at(refused, "a/2.sql", 2, "")},
		"two histories":   {at(deletes, "a/2.sql", 1, ""), at(deletes, "c/2.sql", 1, "")},
	} {
		if got := joinRepeats(apart, variantOf); len(got) != 2 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
