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
	whole := replay().Composed()
	plain := Finding{Rule: whole.Rule, Severity: whole.Severity, Message: whole.Message, Fix: whole.Fix, Accept: whole.Accept}
	for _, format := range []Format{Text, Markdown, SARIF} {
		want := render(t, format, &Report{Verdict: Fail, Findings: []Finding{whole}}, Options{})
		if got := render(t, format, &Report{Verdict: Fail, Findings: []Finding{plain}}, Options{}); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestEditedMessageIsWhatIsShown(t *testing.T) {
	f := replay().Composed()
	f.Message, f.Fix = "ask the data team", "wait."
	wantInOrder(t, render(t, Text, &Report{Verdict: Fail, Findings: []Finding{f}}, Options{}), "ask the data team", "Fix: wait.")
}
