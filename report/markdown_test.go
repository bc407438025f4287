package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// visible is the Markdown that shows before anything is unfolded.
func visible(markdown string) string {
	return regexp.MustCompile(`(?s)</summary>.*?</details>`).ReplaceAllString(markdown, "")
}

func TestCleanResultIsAFewLines(t *testing.T) {
	whole := render(t, Markdown, harmless(), Options{})
	if lead, _, _ := strings.Cut(whole, "<details>"); strings.Count(lead, "\n") > 10 || strings.Contains(visible(whole), "|") {
		t.Errorf("too much shows:\n%s", visible(whole))
	}
	wantInOrder(t, visible(whole), "✅", "Rehearsed 3 of 3 objects in full. Tried stored rows on 1, traffic on 3 and reads on 1.")
	if got := render(t, Markdown, &Report{Verdict: Pass, Layouts: harmless().Layouts}, Options{}); strings.Count(got, "\n") != 1 {
		t.Errorf("no change takes more than a line:\n%s", got)
	}
}

func TestAcceptedFindingShowsInACleanResult(t *testing.T) {
	r := harmless()
	r.Findings = groupRename().Findings[:2]
	wantInOrder(t, visible(render(t, Markdown, r, Options{})), "passed", "loses its rows", "archived last week")
}

func TestNeededPlanIsOpen(t *testing.T) {
	r := harmless()
	r.NeedsPlan = "Two views read the queue."
	wantInOrder(t, visible(render(t, Markdown, r, Options{})), "only if the plan", r.NeedsPlan, "DROP TABLE shop.queue SYNC;")
	r.Verdict, r.Findings = Fail, groupRename().Findings
	wantInOrder(t, render(t, Markdown, r, Options{}), "the plan must be run", "again from the start", "<summary>Plan", r.NeedsPlan, "DROP TABLE")
}

func TestGapNeverReadsAsAProof(t *testing.T) {
	r := harmless()
	r.Coverage[0].Gaps = []string{"No row could be built."} // with its rule turned off
	wantInOrder(t, render(t, Markdown, r, Options{}), "⚠️", "1 not rehearsed", "2 of 3 objects in full, 1 with a gap", "No row could be built.")
	wantInOrder(t, render(t, Text, r, Options{}), "Not tried: No row could be built.", "1 not rehearsed", "1 with a gap")
}

func TestWarningsAreOpenOnlyWhenTheyFailTheCheck(t *testing.T) {
	r := &Report{Verdict: Pass, Findings: groupRename().Findings[2:3]}
	if shown := visible(render(t, Markdown, r, Options{})); strings.Contains(shown, "No message") || !strings.Contains(shown, "1 warning: not-rehearsed") {
		t.Error(shown)
	}
	r.Verdict = Fail
	wantInOrder(t, visible(render(t, Markdown, r, Options{})), "No message reached")
}

func TestManyFindingsOfOneRuleTakeALineEach(t *testing.T) {
	r := &Report{Verdict: Fail}
	for i := range 100 {
		r.Findings = append(r.Findings, Finding{Rule: "destructive-change", Severity: Error, Consequence: fmt.Sprintf("t%d goes", i), Remedy: "keep it."})
	}
	r.Findings = append(r.Findings, Finding{Rule: "reader-broken", Severity: Error, Consequence: "a view breaks"})
	got := render(t, Markdown, r, Options{})
	wantInOrder(t, visible(got), "t0 goes", "t1 goes", "a view breaks", "98 more errors: destructive-change (98)")
	if wantInOrder(t, got, "t99 goes"); strings.Count(got, "keep it.") != mostPerRule {
		t.Error(got)
	}
}

func TestServersThatAgreeShareARow(t *testing.T) {
	r := harmless()
	trip := RoundTrip{Server: "25.3", Source: "t", Sink: "t", Clients: true, Sent: 9, Filtered: 2, Delivered: 7}
	other := trip
	other.Server = "26.5"
	r.RoundTrips = []RoundTrip{trip, other}
	wantInOrder(t, render(t, Markdown, r, Options{}), "| Source → sink | Sent | Filtered |", "--: |\n| clients → `t` | 9 | 2 | 7 | 0 | 0 |\n\n")
	wantInOrder(t, render(t, Text, r, Options{}), "defaults and 26.5.1\n  clients → t: 9 inserted, 2 filtered, 7 delivered, 0 duplicated, 0 lost\n\n")
}

func TestLongPlanAbridgesOnlyMigrations(t *testing.T) {
	columns := strings.Repeat("a UInt8,\n", 1000)
	r := &Report{Verdict: Pass, Plan: []Step{{SQL: "CREATE TABLE m (" + columns + "last_m)", File: "1.sql"}, {SQL: "CREATE TABLE p (" + columns + "last_p)"}}}
	got := render(t, Markdown, r, Options{})
	if wantInOrder(t, got, "CREATE TABLE m", "…", "last_p"); strings.Contains(got, "last_m") {
		t.Error("the migration is whole")
	}
}

func TestCommandInAFixIsOnePiece(t *testing.T) {
	const command = "chgate kafka --read-write 'COPY OFFSETS a b'"
	wantInOrder(t, paragraphWithCode("Copy them: "+command+"\nOr not.", command), "Copy them: `"+command+"`<br>Or not.")
}

func TestADroppedObjectLinksToTheBase(t *testing.T) {
	r := &Report{Verdict: Fail, Changes: []Change{{Object: "shop.old", Class: Drop, File: "old.sql", Line: 2}}}
	wantInOrder(t, render(t, Markdown, r, Options{Link: testLink}), "/base/old.sql#L2", "(destroys)\n")
}

func TestLimitCutsTheLeastImportantFirst(t *testing.T) {
	// In the order of their going.
	parts := []string{"stand-in", "DROP TABLE", "flowchart", "net_price", "shop.visits", "stalled", "stops reading",
		"column country", "cannot be altered", "archived last week", "No message reached", "gets its default", "again from the start"}
	r := groupRename()
	whole := len(render(t, Markdown, r, Options{}))
	if got := render(t, Markdown, r, Options{Limit: whole + 1}); strings.Contains(got, "Left out") {
		t.Error("a report that fits was cut")
	}
	for limit := whole - 1; limit > 600; limit -= 7 {
		got := render(t, Markdown, r, Options{Limit: limit})
		if len(got) > limit {
			t.Fatalf("%d bytes, over the limit of %d", len(got), limit)
		}
		wantInOrder(t, got, "chgate failed", "Left out to fit", "Rehearsed on")
		if strings.Count(got, "<details>") != strings.Count(got, "</details>") || strings.Count(got, "```")%2 != 0 {
			t.Fatalf("cut inside a block:\n%s", got)
		}
		for i, part := range parts[1:] {
			if strings.Contains(got, parts[i]) && !strings.Contains(got, part) {
				t.Fatalf("at %d bytes, %q went before %q", limit, part, parts[i])
			}
		}
	}
}

func TestHugeTextsLeaveRoomForFindings(t *testing.T) {
	r, huge := groupRename(), strings.Repeat("x_y ", 50_000)
	r.NeedsPlan = huge
	position := &r.Findings[4]
	position.Message += huge
	position.FixPlan = []Step{{SQL: huge}}
	got := render(t, Markdown, r, Options{Limit: 65_000})
	if len(got) > 65_000 {
		t.Errorf("%d bytes", len(got))
	}
	wantInOrder(t, got, "again from the start", "A safe order of 1 step is in the full report", "gets its default")
}

func TestLargePictureKeepsTheFaultyPipeline(t *testing.T) {
	r := groupRename()
	var others []Edge
	for i := range 600 {
		others = append(others, Edge{From: Node{fmt.Sprint("topic", i), TopicNode}, To: Node{fmt.Sprint("queue", i), QueueNode}})
	}
	r.Edges = append(others, r.Edges...)
	wantInOrder(t, render(t, Markdown, r, Options{}), "flowchart", "shop.events_mv", `==>|"position-reset"|`, "linkStyle 0 ", "563 more hops")
}

func TestProse(t *testing.T) {
	for text, want := range map[string]string{
		`shop.queue reads "events" (25.3's defaults).`: "`shop.queue` reads \"events\" (25.3's defaults).",
		"now() is Nullable(String), 48,200,000 times":  "`now()` is `Nullable(String)`, 48,200,000 times",
		"ask @team about #12 or GH-3 :smile:":          "ask `@team` about `#12` or `GH-3` `:smile`:",
		"1. not a list":                                `1\. not a list`,
	} {
		if got := prose(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASafeOrderIsShownOnce(t *testing.T) {
	f := groupRename().Findings[3]
	r := &Report{Verdict: Fail, Findings: []Finding{f, f}}
	for _, format := range []Format{Text, Markdown} {
		if got := render(t, format, r, Options{}); strings.Count(got, f.FixPlan[0].SQL) != 1 || !strings.Contains(got, "The safe order is") {
			t.Error(got)
		}
	}
}
