package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"chgate/internal/model/stream"
)

// Refusal is the error for a copy that would be unsafe. Nothing was written.
type Refusal struct{ reason string }

func (r *Refusal) Error() string { return r.reason }

// OffsetCopy is what giving one group the offsets of another would do.
type OffsetCopy struct {
	// Steps has every partition of the old group's topics, in order.
	Steps    []CopyStep
	from, to Group
}

// CopyStep is one partition of a copy.
type CopyStep struct {
	Topic string
	// Offsets is the old group's place. Where it has committed nothing, nothing is copied.
	stream.Offsets
	// Current is what the new group has committed, or NoOffset.
	Current int64
}

// Conflicts reports whether the step would move an offset that the new group already has.
func (s CopyStep) Conflicts() bool {
	return s.Committed != stream.NoOffset && s.Current != stream.NoOffset && s.Current != s.Committed
}

// PlanCopy reads both groups and writes nothing.
func (c *Client) PlanCopy(ctx context.Context, from, to string) (OffsetCopy, error) {
	groups, err := c.Groups(ctx, from, to)
	if err != nil {
		return OffsetCopy{}, err
	}
	plan := OffsetCopy{from: Group{Name: from}, to: Group{Name: to}}
	for _, g := range groups {
		if g.Name == from {
			plan.from = g
		} else {
			plan.to = g
		}
	}
	if err := cmp.Or(plan.from.Err, plan.to.Err); err != nil {
		return OffsetCopy{}, err
	}
	for _, position := range plan.from.Positions {
		for _, o := range position.Partitions {
			plan.Steps = append(plan.Steps, CopyStep{position.Topic, o, committed(plan.to.commits, position.Topic, o.Partition)})
		}
	}
	return plan, nil
}

// Check returns a *Refusal unless the copy is safe. With overwrite, the new group's own offsets may be replaced.
func (p OffsetCopy) Check(overwrite bool) error {
	for _, g := range []Group{p.from, p.to} {
		if len(g.Members) > 0 {
			m := g.Members[0]
			return hasMembers(g.Name, fmt.Sprintf(" (%d, such as %q on %q)", len(g.Members), m.ClientID, m.Host))
		}
	}
	if len(p.commits()) == 0 {
		return &Refusal{fmt.Sprintf("group %q has no committed offsets to copy; LIST GROUPS shows the groups", p.from.Name)}
	}
	for _, s := range p.Steps {
		if s.Conflicts() && !overwrite {
			return &Refusal{fmt.Sprintf("group %q has offsets of its own, such as %d and not %d in partition %d of %q, "+
				"so the copy would make it replay or skip messages; add OVERWRITE if that is intended",
				p.to.Name, s.Current, s.Committed, s.Partition, s.Topic)}
		}
	}
	return nil
}

func hasMembers(group, who string) error {
	return &Refusal{fmt.Sprintf("group %q has members%s, so its offsets may still move. Drop or detach the Kafka table "+
		"on every server first. A dropped table stays a member until its session expires, which takes 45 s with stock "+
		"settings: if it is gone already, wait and try again", group, who)}
}

func (p OffsetCopy) commits() kadm.Offsets {
	var offsets kadm.Offsets
	for _, s := range p.Steps {
		if o, _ := p.from.commits.Lookup(s.Topic, s.Partition); s.Committed != stream.NoOffset {
			offsets.Add(o.Offset)
		}
	}
	return offsets
}

// Copy checks the plan and commits it to the new group. The old group is left as it is.
func (c *Client) Copy(ctx context.Context, plan OffsetCopy, overwrite bool) error {
	if err := plan.Check(overwrite); err != nil {
		return err
	}
	_, err := ask(ctx, c, fmt.Sprintf("committing offsets for group %q", plan.to.Name), func(ctx context.Context) (kadm.OffsetResponses, error) {
		results, err := c.admin.CommitOffsets(ctx, plan.to.Name, plan.commits())
		return results, cmp.Or(err, results.Error())
	})
	if errors.Is(err, kerr.UnknownMemberID) {
		// The broker's own guard, for a consumer that joined since the plan was made.
		return hasMembers(plan.to.Name, "")
	}
	if err != nil {
		return fmt.Errorf("%w; some offsets may be copied, and it is safe to run the command again", err)
	}
	return nil
}
