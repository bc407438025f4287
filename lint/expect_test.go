package lint_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"chgate/report"
)

// expectation is a case's expect.json. A finding that it does not list fails the case. Anything else that it
// leaves out is not checked.
type expectation struct {
	// ClickHouse is the comma-separated versions to ask for, if not 26.3.
	ClickHouse string `json:"clickhouse"`
	// Keeper marks a case whose counts need one.
	Keeper bool        `json:"keeper"`
	Live   *production `json:"live"`

	Exit int `json:"exit"`
	// Refusal is text in the error, for the exit codes 2 and 3.
	Refusal string `json:"refusal"`
	// These rules must be reported, where "a|b" is either. Allowed are the accepted findings, and Flags may be errors
	// or warnings. No other rule may be reported, except those in May.
	Errors   []string `json:"errors"`
	Warnings []string `json:"warnings"`
	Notices  []string `json:"notices"`
	Allowed  []string `json:"allowed"`
	Flags    []string `json:"flags"`
	May      []string `json:"may"`
	// The keys of these four are rules. At is "file" or "file:line", and Says is text in a message or a fix.
	At       map[string]string          `json:"at"`
	Count    map[string]int             `json:"count"`
	Says     sayings                    `json:"says"`
	Evidence map[string]report.Evidence `json:"evidence"`
	// Changes has every changed object.
	Changes map[string]report.Class `json:"changes"`
	Sinks   map[string]rows         `json:"sinks"`
	// Tried is what must have been tried, by object. A case that passes with no warning must have it, or it could
	// pass by trying nothing.
	Tried       map[string][]report.Trial `json:"tried"`
	PlanHas     []string                  `json:"plan_has"`
	NeverPrints []string                  `json:"never_prints"`
	// Fix, if set, says what must be offered.
	Fix *wantedFix `json:"fix"`
}

// wantedFix has the rules that a fix solves, and text that its files hold or lack. With None, there must be no fix,
// and a finding must give that text as its reason.
type wantedFix struct {
	Solves, Has, Lacks []string
	None               *string
}

func (want wantedFix) verify(t *testing.T, r *report.Report) {
	t.Helper()
	if want.None != nil {
		saysWhy := func(f report.Finding) bool { return strings.Contains(f.NoFix, *want.None) }
		if r.Fix != nil || !slices.ContainsFunc(r.Findings, saysWhy) {
			t.Errorf("want no fix, for the reason %q", *want.None)
		}
		return
	}
	if r.Fix == nil || !slices.Equal(r.Fix.Solves, want.Solves) {
		t.Fatalf("want a fix that solves %q", want.Solves)
	}
	var files strings.Builder
	for _, file := range r.Fix.Files {
		files.WriteString("-- " + file.Path + " --\n" + file.Text)
	}
	for _, text := range slices.Concat(want.Has, want.Lacks) {
		if has := strings.Contains(files.String(), text); has != slices.Contains(want.Has, text) {
			t.Errorf("the fix holds %q: %t", text, has)
		}
	}
}

// sayings are texts by rule. Those of a plain list may be in a finding of any rule.
type sayings map[string][]string

const anyRule = "finding"

func (s *sayings) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte("[")) {
		text = fmt.Appendf(nil, "{%q: %s}", anyRule, text)
	}
	return json.Unmarshal(text, (*map[string][]string)(s))
}

// rows are conditions on the sums of a sink's round trips.
type rows struct{ Sent, Delivered, Duplicated, Lost condition }

// condition is a number, ">0", or empty for any number.
type condition string

func (c *condition) UnmarshalJSON(text []byte) error {
	*c = condition(bytes.Trim(text, `"`))
	if _, err := strconv.Atoi(string(*c)); err != nil && *c != ">0" {
		return fmt.Errorf(`%s is neither a number nor ">0"`, text)
	}
	return nil
}

func (c condition) holds(n int) bool {
	return c == "" || c == ">0" && n > 0 || string(c) == strconv.Itoa(n)
}

func parseExpectation(text []byte) (want expectation, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&want)
	return want, err
}

func (want expectation) verify(t *testing.T, r *report.Report, exit int) {
	t.Helper()
	if exit != want.Exit || !strings.Contains(r.Error, want.Refusal) {
		t.Errorf("exit %d %q, want %d %q", exit, r.Error, want.Exit, want.Refusal)
	}
	want.verifyRules(t, r)
	want.verifyFindings(t, r)
	want.verifyRows(t, r)
	want.verifyCoverage(t, r)
	if want.Fix != nil {
		defer want.Fix.verify(t, r)
	}
	changes := map[string]report.Class{}
	for _, c := range r.Changes {
		changes[c.Object] = c.Class
	}
	if want.Changes != nil && !maps.Equal(changes, want.Changes) {
		t.Errorf("changes %v, want %v", changes, want.Changes)
	}
	for _, text := range want.PlanHas {
		if !slices.ContainsFunc(r.Plan, func(s report.Step) bool { return strings.Contains(s.SQL, text) }) {
			t.Errorf("the plan lacks %s", text)
		}
	}
	for _, format := range []report.Format{report.Text, report.Markdown, report.JSON, report.SARIF} {
		for _, text := range want.NeverPrints {
			if strings.Contains(render(t, r, format), text) {
				t.Errorf("the %s report prints %s", format, text)
			}
		}
	}
}

func (want expectation) verifyRules(t *testing.T, r *report.Report) {
	t.Helper()
	found := map[report.Severity][]string{}
	var accepted []string
	for _, f := range r.Findings {
		if f.Allowed != "" {
			accepted = append(accepted, f.Rule)
		} else {
			found[f.Severity] = append(found[f.Severity], f.Rule)
		}
	}
	verifyListed(t, "error", found[report.Error], want.Errors, slices.Concat(want.Flags, want.May))
	verifyListed(t, "warning", found[report.Warning], want.Warnings, slices.Concat(want.Flags, want.May))
	verifyListed(t, "notice", found[report.Notice], want.Notices, want.May)
	verifyListed(t, "accepted finding", accepted, want.Allowed, nil)
	flagged := slices.Concat(found[report.Error], found[report.Warning])
	verifyListed(t, "error or warning", flagged, want.Flags, flagged)
}

// verifyListed requires one rule of each choice in must, and no rule that neither list has.
func verifyListed(t *testing.T, kind string, found, must, may []string) {
	t.Helper()
	isFound := func(rule string) bool { return slices.Contains(found, rule) }
	for _, choice := range must {
		if !slices.ContainsFunc(strings.Split(choice, "|"), isFound) {
			t.Errorf("no %s %s", kind, choice)
		}
	}
	listed := strings.Split(strings.Join(slices.Concat(must, may), "|"), "|")
	for _, rule := range found {
		if !slices.Contains(listed, rule) {
			t.Errorf("unexpected %s %s", kind, rule)
		}
	}
}

// isClean reports whether the case expects a pass with no warning.
func (want expectation) isClean() bool {
	return want.Exit == 0 && len(slices.Concat(want.Errors, want.Warnings, want.Flags)) == 0
}

func (want expectation) verifyCoverage(t *testing.T, r *report.Report) {
	t.Helper()
	covered := map[string]report.Coverage{}
	for _, c := range r.Coverage {
		covered[c.Object] = c
	}
	for _, c := range r.Changes {
		if _, listed := covered[c.Object]; !listed {
			t.Errorf("%s has no coverage", c.Object)
		}
	}
	for _, c := range r.Coverage {
		if want.isClean() && len(want.Tried) == 0 && len(c.Tried) > 0 {
			t.Errorf("a clean case must say what was tried, such as %q: %q", c.Object, c.Tried)
		}
	}
	for object, trials := range want.Tried {
		for _, trial := range trials {
			if !slices.Contains(covered[object].Tried, trial) {
				t.Errorf("%s was not tried for %s", object, trial)
			}
		}
	}
}

func (want expectation) verifyFindings(t *testing.T, r *report.Report) {
	t.Helper()
	byRule := map[string][]report.Finding{anyRule: r.Findings}
	for _, f := range r.Findings {
		byRule[f.Rule] = append(byRule[f.Rule], f)
		if f.Rule == "plan-incomplete" {
			t.Errorf("chgate's own plan fails: %s", f.Message)
		}
		if f.Severity != report.Notice && (f.Message == "" || f.Fix == "" || f.File == "") {
			t.Errorf("%s lacks a message, a fix or a file", f.Rule)
		}
		wantsAccept := f.Severity == report.Error && f.Allowed == "" && f.Rule != "apply-failed"
		if wantsAccept != (f.Accept != "") || !strings.HasSuffix(f.Fix, f.Accept) {
			t.Errorf("the fix of %s ends with %q as the text that accepts it", f.Rule, f.Accept)
		}
	}
	for rule, place := range want.At {
		if !slices.ContainsFunc(byRule[rule], func(f report.Finding) bool { return place == f.File || place == fmt.Sprintf("%s:%d", f.File, f.Line) }) {
			t.Errorf("no %s at %s", rule, place)
		}
	}
	for rule, n := range want.Count {
		if len(byRule[rule]) != n {
			t.Errorf("%d findings of %s, want %d", len(byRule[rule]), rule, n)
		}
	}
	for rule, texts := range want.Says {
		for _, text := range texts {
			if !slices.ContainsFunc(byRule[rule], func(f report.Finding) bool { return strings.Contains(f.Message+"\n"+f.Fix, text) }) {
				t.Errorf("no %s says %q", rule, text)
			}
		}
	}
	for rule, evidence := range want.Evidence {
		if !slices.ContainsFunc(byRule[rule], func(f report.Finding) bool { return f.Evidence == evidence }) {
			t.Errorf("no %s is %s", rule, evidence)
		}
	}
}

func (want expectation) verifyRows(t *testing.T, r *report.Report) {
	t.Helper()
	sums := map[string]report.RoundTrip{}
	for _, trip := range r.RoundTrips {
		sum := sums[trip.Sink]
		sums[trip.Sink] = report.RoundTrip{
			Sent: sum.Sent + trip.Sent, Delivered: sum.Delivered + trip.Delivered, Duplicated: sum.Duplicated + trip.Duplicated, Lost: sum.Lost + trip.Lost,
		}
		// Whatever a case expects, rows are never lost or doubled in silence.
		if trip.Lost+trip.Duplicated > 0 && !slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Severity != report.Notice }) {
			t.Errorf("no finding accounts for %+v", trip)
		}
	}
	for sink, rows := range want.Sinks {
		switch got, ok := sums[sink]; {
		case !ok:
			t.Errorf("no round trip to %s", sink)
		case !rows.Sent.holds(got.Sent) || !rows.Delivered.holds(got.Delivered) || !rows.Duplicated.holds(got.Duplicated) || !rows.Lost.holds(got.Lost):
			t.Errorf("%s: %d sent, %d delivered, %d duplicated, %d lost; want %+v", sink, got.Sent, got.Delivered, got.Duplicated, got.Lost, rows)
		}
	}
}
