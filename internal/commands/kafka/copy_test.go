package kafka

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"chgate/internal/model/stream"
	"chgate/internal/testkit/kafkatest"
)

func copyOffsets(t *testing.T, c *Client, overwrite bool) error {
	t.Helper()
	plan, err := c.PlanCopy(t.Context(), "old", "new")
	must(t, err)
	return c.Copy(t.Context(), plan, overwrite)
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	wantError(t, err, text)
	if _, ok := errors.AsType[*Refusal](err); !ok {
		t.Errorf("%v is not a refusal", err)
	}
}

func commitsOf(t *testing.T, c *Client, group string) []int64 {
	t.Helper()
	commits, err := c.commits(t.Context(), group)
	must(t, err)
	return []int64{committed(commits, "events", 0), committed(commits, "events", 1), committed(commits, "events", 2)}
}

func TestCopy(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(3, "events"))
	b.Send(numbered(30, 3)...)
	c := connect(t, b)
	wantRefusal(t, copyOffsets(t, c, false), `"old" has no committed offsets`)

	b.Commit("old", "events", 7, 0)
	for range 2 {
		must(t, copyOffsets(t, c, false))
		equal(t, commitsOf(t, c, "new"), []int64{7, 0, stream.NoOffset})
		equal(t, commitsOf(t, c, "old"), []int64{7, 0, stream.NoOffset})
	}

	// The new group has moved on, so the same command would now make it replay.
	b.Commit("new", "events", 9, 0, 4)
	wantRefusal(t, copyOffsets(t, c, false), "such as 9 and not 7 in partition 0")
	equal(t, commitsOf(t, c, "new"), []int64{9, 0, 4})
	must(t, copyOffsets(t, c, true))
	equal(t, commitsOf(t, c, "new"), []int64{7, 0, 4})
}

func TestCopyRefusesWhileAGroupHasMembers(t *testing.T) {
	for protocol, opts := range map[string][]kgo.Opt{"classic": nil, "consumer": {kgo.ServerSideBalancer()}} {
		for _, group := range []string{"old", "new"} {
			t.Run(protocol+"/"+group, func(t *testing.T) {
				b := kafkatest.Start(t, kfake.SeedTopics(3, "events"))
				b.Send(numbered(9, 3)...)
				b.Commit("old", "events", 1, 2, 3)
				member := b.Join(group, "events", opts...)
				c := connect(t, b)
				listed, err := c.listGroups(t.Context())
				must(t, err)
				equal(t, listed[group].GroupType, protocol)

				err = copyOffsets(t, c, true)
				wantRefusal(t, err, `group "`+group+`" has members (1, such as "reader"`)
				wantRefusal(t, err, "until its session expires")
				equal(t, commitsOf(t, c, "new"), []int64{stream.NoOffset, stream.NoOffset, stream.NoOffset})

				member.Close()
				must(t, copyOffsets(t, c, false))
				equal(t, commitsOf(t, c, "new"), []int64{1, 2, 3})
			})
		}
	}
}

func TestCopyRefusesAMemberThatJoinedAfterThePlan(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(3, "events"))
	b.Commit("old", "events", 0)
	c := connect(t, b)
	plan, err := c.PlanCopy(t.Context(), "old", "new")
	must(t, err)
	b.Join("new", "events")
	wantRefusal(t, c.Copy(t.Context(), plan, false), `group "new" has members`)
}
