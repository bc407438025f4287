package report

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func TestGolden(t *testing.T) {
	for file, got := range map[string]string{
		"failed.txt":   render(t, Text, groupRename(), Options{}),
		"failed.md":    render(t, Markdown, groupRename(), Options{Link: testLink, Subject: "commit 1a2b3c4", FullReport: "https://code.invalid/run"}),
		"failed.sarif": render(t, SARIF, groupRename(), Options{Root: "services/shop"}),
		"passed.md":    render(t, Markdown, harmless(), Options{}),
	} {
		file = "testdata/" + file
		if *update {
			if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
	}
}

func TestHeadline(t *testing.T) {
	needsPlan, tolerated := harmless(), groupRename()
	needsPlan.NeedsPlan, tolerated.Verdict = "Two views read shop.queue.", Pass
	for want, r := range map[string]*Report{
		"Passed: no schema change":                      {Verdict: Pass},
		"Passed: no findings in 1 change":               {Verdict: Pass, Changes: []Change{{}}},
		"Passed: no findings in 1 change; only applied": {Verdict: Pass, Changes: []Change{{}}, Coverage: []Coverage{{}}},
		"Passed: no findings in 1 change; 2 not rehearsed": {Verdict: Pass, Changes: []Change{{}}, Coverage: []Coverage{
			{Object: "a", Gaps: []string{"one", "two"}}, {Object: "b", Tried: []Trial{TriedRows}, Gaps: []string{"three"}},
		}},
		"Passed: no findings; 1 not rehearsed": {Verdict: Pass, Plan: []Step{{Gap: "unknown"}}},
		"Could not check":                      FromError(errors.New("no engine")),
		"Failed: 1 error":                      {Verdict: Fail, Findings: []Finding{{Severity: Error}}},
		"Passed only if the plan is run in its order: 1 notice in 3 changes":                      needsPlan,
		"Passed: 2 errors, 1 warning, 1 notice, 1 accepted finding in 3 changes; 1 not rehearsed": tolerated,
	} {
		if got := r.Headline(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := new(Report).Headline(); got != "Could not check" {
		t.Errorf("a report with no verdict reads %q", got)
	}
}

func TestServerName(t *testing.T) {
	for server, want := range map[Server]string{
		{"25.3", "26.5.1.1", "embedded"}:    "26.5.1 with 25.3's defaults",
		{"26.1", "26.10.1.1", "embedded"}:   "26.10.1 with 26.1's defaults",
		{"26.5", "26.5.1.1", "embedded"}:    "26.5.1",
		{"25.3", "25.3.14.2", "containers"}: "25.3.14",
	} {
		if got := server.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, f := range formats {
		wantInOrder(t, render(t, f.name, harmless(), Options{}), "26.5.1 with 25.3's defaults")
	}
}

func TestJSONHasNoNull(t *testing.T) {
	sparse := &Report{Changes: []Change{{}}, Findings: []Finding{{}}}
	for _, r := range []*Report{{}, sparse, FromError(errors.New("no engine"))} {
		if got := render(t, JSON, r, Options{}); strings.Contains(got, "null") {
			t.Error(got)
		}
	}
	if sparse.Changes[0].Details != nil || sparse.Findings[0].Servers != nil {
		t.Error("writing changed the report")
	}
}

func TestJSONRoundTrip(t *testing.T) {
	want := groupRename()
	var got Report
	if err := json.Unmarshal([]byte(render(t, JSON, want, Options{})), &got); err != nil {
		t.Fatal(err)
	}
	for i := range want.Findings {
		want.Findings[i].Servers = list(want.Findings[i].Servers)
	}
	if diff := cmp.Diff(want, &got); diff != "" {
		t.Error(diff)
	}
}

func TestEveryFormatGivesTheCauseOfAnError(t *testing.T) {
	for _, f := range formats {
		wantInOrder(t, render(t, f.name, FromError(errors.New("no engine")), Options{}), "no engine")
	}
	// An empty list of results would close every open alert.
	got := render(t, SARIF, FromError(errors.New("no engine")), Options{})
	if strings.Contains(got, `"results"`) || !strings.Contains(got, `"executionSuccessful": false`) {
		t.Error(got)
	}
	wantInOrder(t, render(t, SARIF, &Report{Verdict: Pass}, Options{}), `"executionSuccessful": true`, `"results": []`)
}

func TestSARIFSuitsCodeScanning(t *testing.T) {
	got := render(t, SARIF, &Report{Verdict: Pass, Findings: []Finding{
		{Rule: "destructive-change", Severity: Error, File: "a.sql", Message: "drops", Allowed: "archived"},
		{Rule: "not-rehearsed", Severity: Warning, Message: "has no file"},
	}}, Options{})
	if wantInOrder(t, got, `"ruleId": "not-rehearsed"`, `"uri": "chgate.yml"`); strings.Contains(got, "destructive-change") {
		t.Errorf("an accepted finding would become an alert:\n%s", got)
	}
}

func TestSARIFEscapesPathsAndLinks(t *testing.T) {
	r := &Report{Verdict: Fail, Findings: []Finding{{Rule: "apply-failed", Severity: Error, File: "my db/a#1.sql", Message: "[a](b)"}}}
	wantInOrder(t, render(t, SARIF, r, Options{}), `"\\[a\\](b)"`, `"my%20db/a%231.sql"`, `"startLine": 1`)
}

func TestColorAddsNothingButColor(t *testing.T) {
	plain, colored := render(t, Text, groupRename(), Options{}), render(t, Text, groupRename(), Options{Color: true})
	if colored == plain || regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored, "") != plain {
		t.Errorf("%q", colored)
	}
}

func TestTextEscapesControlCharacters(t *testing.T) {
	got := render(t, Text, filledWith("a\x1b[2J\r\x00\u009b\u202e\xffé"), Options{})
	if strings.ContainsAny(got, "\x1b\r\x00\u009b\u202e") {
		t.Errorf("%q", got)
	}
	wantInOrder(t, got, `a\x1b[2J\r\x00\u009b\u202e`+"\ufffdé")
}

func TestExcerptKeepsTheDifference(t *testing.T) {
	same := strings.Repeat("column, ", 100)
	before, after := excerpt(same+"price"+same, same+"cost"+same, 80)
	if !strings.Contains(before, "price") || !strings.Contains(after, "cost") || len([]rune(before)) > 80 {
		t.Errorf("%q, %q", before, after)
	}
}

func TestAStoredReportOfTheFirstReleaseOpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/first-release.json")
	if err != nil {
		t.Fatal(err)
	}
	var r Report
	if err := json.Unmarshal(stored, &r); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(stored), render(t, JSON, &r, Options{})); diff != "" {
		t.Errorf("written again, it differs (-stored +now):\n%s", diff)
	}
}
