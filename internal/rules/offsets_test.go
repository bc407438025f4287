package rules

import (
	"errors"
	"testing"

	"chgate/internal/model/stream"
)

func TestProductionsNumbers(t *testing.T) {
	const none = stream.NoOffset
	for _, c := range []struct {
		start, end, old, next int64
		rules, says           string
	}{
		{0, 50e6, 48.2e6, none, "position-reset", "replays 48.2 million messages on 1 partition"},
		{40, 100, 90, none, "position-reset", "replays 50 messages"},
		{40, 100, 90, 10, "position-reset", "replays 50 messages"},
		{0, 100, 90, 89, "position-reset", "replays 1 message on"},
		{0, 100, 90, 95, "position-reset", "skips 5 messages"},
		{0, 0, none, none, "position-reset", "the new group has no offsets"},
		{0, 100, 90, 90, "position-at-risk", "may no longer hold"},
	} {
		judged := sketch{edits: newGroup}.pass()
		sources := OffsetsWanted(judged)
		judged.Offsets = &Offsets{Positions: []stream.Position{
			{Subscription: sources[0], Partitions: []stream.Offsets{{Start: c.start, End: c.end, Committed: c.old}}},
			{Subscription: sources[1], Partitions: []stream.Offsets{{Start: c.start, End: c.end, Committed: c.next}}},
		}}
		expect(t, judged, c.rules, c.says)
	}
}

func TestProductionCannotSay(t *testing.T) {
	c := sketch{edits: newGroup}.pass()
	sources := OffsetsWanted(c)
	c.Offsets = &Offsets{Positions: []stream.Position{{Subscription: sources[0], Missing: true},
		{Subscription: sources[1], Missing: true}}}
	expect(t, c, "position-reset offsets-unavailable", `no topic "events"`)

	c.Offsets = &Offsets{Err: errors.New("no route")}
	expect(t, c, "position-reset offsets-unavailable", "no route")

	c = sketch{edits: []string{"k.invalid", "eu.invalid", "'old'", "'new'"}}.pass()
	if wanted := OffsetsWanted(c); len(wanted) > 0 {
		t.Errorf("asks one cluster about another's offsets: %v", wanted)
	}
	c.Offsets = &Offsets{}
	expect(t, c, "position-reset offsets-unavailable", "which topic, group and cluster")
}
