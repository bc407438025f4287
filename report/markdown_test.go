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

func TestAHarmlessChangeIsShort(t *testing.T) {
	opts := Options{Link: testLink, Subject: "commit 1a2b3c4", FullReport: "https://code.invalid/run"}
	r := harmless()
	for range 200 {
		got := render(t, Markdown, r, opts)
		if len(strings.Fields(got)) > 80 || strings.Count(got, "<details>") > 2 {
			t.Fatalf("too long:\n%s", got)
		}
		wantInOrder(t, visible(got), "✅", "Rehearsed 3 of 3 objects in full. Tried stored rows, traffic and reads.")
		r.Changes = append(r.Changes, Change{Object: "shop.more", Class: heaviestFirst[len(r.Changes)%len(heaviestFirst)]})
	}
	wantInOrder(t, render(t, Markdown, harmless(), Options{Whole: true}), "net_price", "shop.visits", "flowchart", "DROP TABLE")
	if got := render(t, Markdown, &Report{Verdict: Pass, Layouts: harmless().Layouts}, Options{}); strings.Count(got, "\n") != 1 {
		t.Errorf("no change takes more than a line:\n%s", got)
	}
}

func TestAHarmlessChangeNamesWhatDiffersWhereValuesDoNotFit(t *testing.T) {
	r := harmless()
	r.Findings, r.Plan, r.Notes = nil, nil, nil
	wantInOrder(t, render(t, Markdown, r, Options{}), "- `shop.events`: column country, comment\n")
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

func TestEveryErrorAndWarningShowsWithoutAClick(t *testing.T) {
	r := &Report{Verdict: Fail}
	var consequences []string
	for i := range 100 {
		consequences = append(consequences, fmt.Sprintf("t%d goes", i))
		r.Findings = append(r.Findings, Finding{
			Rule: "destructive-change", Severity: []Severity{Error, Warning}[i/50], Consequence: consequences[i], Remedy: "copy it.",
		})
	}
	got := render(t, Markdown, r, Options{})
	if wantInOrder(t, visible(got), consequences...); strings.Count(got, "copy it.") != mostPerRule {
		t.Error(got)
	}
}

func TestAChangedViewReadsAsABeforeAndAnAfter(t *testing.T) {
	r := &Report{Verdict: Pass, Findings: []Finding{
		{Rule: "values-changed", Severity: Warning, Consequence: "other values", Before: "price = 1", After: "price = 100"},
	}}
	wantInOrder(t, visible(render(t, Markdown, r, Options{})), "other values", "**Before:** `price = 1`", "**After:** `price = 100`")
}

func TestAFindingDoesNotRepeatItsFolder(t *testing.T) {
	f := Finding{File: "db/a/2.sql", Line: 3, AlsoAt: []string{"db/a/2.sql:9", "db/b/2.sql:3"}}
	got := f.withShortPaths("X (db/a/2.sql:3), Y (db/a/2.sql:31), Z (db/a/3.sql:1), db/a/1.sql, mydb/a/1.sql and db/a/b/1.sql")
	if want := "X, Y (line 31), Z (3.sql:1), 1.sql, mydb/a/1.sql and db/a/b/1.sql"; got != want {
		t.Errorf("got %q", got)
	}
	if got := strings.Join(f.otherPlaces(), ", "); got != "line 9, b/2.sql:3" {
		t.Errorf("got %q", got)
	}
}

func TestAMinorNoticeStaysOutOfTheComment(t *testing.T) {
	r := &Report{Verdict: Pass, Findings: []Finding{{Rule: "not-rerunnable", Severity: Notice, Minor: true}}}
	if got := render(t, Markdown, r, Options{}); strings.Contains(got, "notice") || strings.Contains(got, "rerunnable") {
		t.Error(got)
	}
	wantInOrder(t, render(t, Markdown, r, Options{Whole: true}), "not-rerunnable")
}

func TestThePlanAndThePictureShowOnlyWhatTheDiffDoesNot(t *testing.T) {
	r := groupRename()
	wantInOrder(t, render(t, Markdown, r, Options{}), "<summary>Plan")
	r.Plan = []Step{{SQL: "DROP TABLE shop.queue", File: "db/002.sql"}}
	if got := render(t, Markdown, r, Options{}); strings.Contains(got, "<summary>Plan") || strings.Contains(got, "flowchart") {
		t.Error(got)
	}
	r.Edges = append(r.Edges, Edge{From: r.Edges[0].To, To: Node{"shop.totals_mv", ViewNode}})
	wantInOrder(t, render(t, Markdown, r, Options{}), "flowchart")
}

func TestTheCommentNamesTheServerOnce(t *testing.T) {
	r := groupRename()
	r.Servers[1].Requested = "26.3"
	r.Findings[4].Measurements[0].Servers = []string{r.Servers[0].String()}
	got := render(t, Markdown, r, Options{})
	if wantInOrder(t, got, "only on 25.3", "26.5.1 with 25.3's and 26.3's defaults"); strings.Count(got, "26.5.1") != 1 {
		t.Error(got)
	}
}

func TestAFixShowsAsADiffWithItsProof(t *testing.T) {
	r := &Report{Verdict: Fail, Findings: []Finding{
		Finding{Rule: "messages-lost", Severity: Error, Consequence: "lost", Workaround: "writers: paused", Fixed: true}.Composed(),
		{Rule: "destructive-change", Severity: Error, Consequence: "deleted", NoFix: "the loss is its purpose"},
	}}
	r.Fix = &Fix{
		Files: []FixedFile{{Path: "2.sql", Before: "DROP VIEW v;\r\n", Text: "ALTER TABLE v;\r\n"}},
		Edits: []string{"Changes the view in place."}, Tried: TrialsOf(TriedRows, TriedTraffic),
		RoundTrips: []RoundTrip{{Server: "25.3", Delivered: 9}, {Server: "26.3", Delivered: 9}},
	}
	for _, format := range []Format{Text, Markdown} {
		got := visible(render(t, format, r, Options{}))
		wantInOrder(t, got, "the loss is its purpose", "1 of the 2 findings", "in place", "stored rows and traffic. 9 test rows",
			"-DROP VIEW v;\n", "+ALTER TABLE v;\n")
		if strings.Contains(got, "paused") {
			t.Error(got)
		}
	}
}

func TestServersThatAgreeShareARow(t *testing.T) {
	r := harmless()
	trip := RoundTrip{Server: "25.3", Source: "t", Sink: "t", Clients: true, Sent: 9, Filtered: 2, Delivered: 7}
	other := trip
	other.Server = "26.5"
	r.RoundTrips = []RoundTrip{trip, other}
	wantInOrder(t, render(t, Markdown, r, Options{Whole: true}), "| Source → sink | Sent | Filtered |", "--: |\n| clients → `t` | 9 | 2 | 7 | 0 | 0 |\n\n")
	wantInOrder(t, render(t, Text, r, Options{}), "Round trips\n  clients → t: 9 inserted, 2 filtered, 7 delivered, 0 duplicated, 0 lost\n\n")
}

func TestLongPlanAbridgesOnlyMigrations(t *testing.T) {
	columns := strings.Repeat("a UInt8,\n", 1000)
	r := &Report{Verdict: Pass, Plan: []Step{{SQL: "CREATE TABLE m (" + columns + "last_m)", File: "1.sql"}, {SQL: "CREATE TABLE p (" + columns + "last_p)"}}}
	got := render(t, Markdown, r, Options{Whole: true})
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
	parts := []string{"stand-in", "DROP TABLE", "flowchart", "shop.visits", "stalled", "stops reading",
		"net_price", "column country", "cannot be altered", "add samples", "archived last week", "No message reached", "gets its default", "again from the start"}
	r := groupRename()
	whole := len(render(t, Markdown, r, Options{Whole: true}))
	if got := render(t, Markdown, r, Options{Whole: true, Limit: whole + 1}); strings.Contains(got, "Left out") {
		t.Error("a report that fits was cut")
	}
	for limit := whole - 1; limit > 600; limit -= 7 {
		got := render(t, Markdown, r, Options{Whole: true, Limit: limit})
		if len(got) > limit {
			t.Fatalf("%d bytes, over the limit of %d", len(got), limit)
		}
		wantInOrder(t, got, "chgate failed", "Left out: ", "Rehearsed on")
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
	got := render(t, Markdown, r, Options{Limit: 65_000})
	if len(got) > 65_000 {
		t.Errorf("%d bytes", len(got))
	}
	wantInOrder(t, got, "again from the start", "gets its default")
}

func TestLargePictureKeepsTheFaultyPipeline(t *testing.T) {
	r := groupRename()
	var others []Edge
	for i := range 600 {
		others = append(others, Edge{From: Node{fmt.Sprint("topic", i), TopicNode}, To: Node{fmt.Sprint("queue", i), QueueNode}})
	}
	r.Edges = append(others, r.Edges...)
	wantInOrder(t, render(t, Markdown, r, Options{Whole: true}), "flowchart", "shop.events_mv", `==>|"position-reset"|`, "linkStyle 0 ", "563 more hops")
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
