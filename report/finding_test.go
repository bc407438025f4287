package report

import "testing"

func replay() Finding {
	return Finding{Rule: "position-reset", Severity: Error, Consequence: "shop.queue replays", Cause: "The group changes.",
		Measurements: []Measurement{{[]string{"25.3", "26.3"}, "20 were stored twice."}},
		Remedy:       "keep the group.", AcceptHow: "add above the statement", Accept: "-- chgate:allow position-reset REASON"}
}

func TestComposed(t *testing.T) {
	got := replay().Composed()
	if want := "shop.queue replays\nThe group changes.\nMeasured on 25.3 and 26.3: 20 were stored twice."; got.Message != want {
		t.Errorf("Message is %q", got.Message)
	}
	if want := "keep the group.\nTo accept this, add above the statement: -- chgate:allow position-reset REASON"; got.Fix != want {
		t.Errorf("Fix is %q", got.Fix)
	}
}

func TestMessageAndFixAloneReadTheSame(t *testing.T) {
	parts := replay()
	parts.Accept, parts.AcceptHow = "", ""
	whole := parts.Composed()
	plain := Finding{Rule: whole.Rule, Severity: whole.Severity, Message: whole.Message, Fix: whole.Fix}
	for _, format := range []Format{Text, Markdown, SARIF} {
		want := render(t, format, &Report{Verdict: Fail, Findings: []Finding{whole}}, Options{})
		if got := render(t, format, &Report{Verdict: Fail, Findings: []Finding{plain}}, Options{}); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestOnlyPasteIsShownAsACommand(t *testing.T) {
	f := replay()
	f.Cause = "chgate does not know the effect."
	f.Remedy, f.Paste = "Add the migration: chgate plan --write NAME writes it.", "chgate plan --write NAME"
	markdown := render(t, Markdown, &Report{Verdict: Fail, Findings: []Finding{f.Composed()}}, Options{})
	wantInOrder(t, markdown, "<br>chgate does not know the effect.", "Add the migration: `chgate plan --write NAME` writes it.")
}
