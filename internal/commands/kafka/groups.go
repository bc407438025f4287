package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"chgate/internal/model/stream"
)

// parallel is how many requests of one kind are in flight at once.
const parallel = 8

// Group is a consumer group.
type Group struct {
	Name    string
	State   string // as the broker names it: Stable, Empty, PreparingRebalance…
	Members []Member
	// Positions covers each topic that the group has offsets for, or is assigned, by name.
	// Start and End are NoOffset where a partition did not answer.
	Positions []stream.Position
	// Err says why Positions is incomplete.
	Err error

	commits kadm.OffsetResponses
}

// Member is one consumer in a group.
type Member struct {
	ID, ClientID, Host string
	Assigned           map[string][]int32 // partitions by topic
}

// Groups reads the named groups, or all of them, sorted. A group that does not exist is left out.
func (c *Client) Groups(ctx context.Context, names ...string) ([]Group, error) {
	groups, err := c.describeGroups(ctx, names)
	if err != nil {
		return nil, err
	}
	var pool errgroup.Group
	pool.SetLimit(parallel)
	for i := range groups {
		pool.Go(func() error {
			groups[i].commits, groups[i].Err = c.commits(ctx, groups[i].Name)
			return ctx.Err()
		})
	}
	if err := pool.Wait(); err != nil {
		return nil, err
	}
	var read []string
	for _, g := range groups {
		read = append(read, g.topics()...)
	}
	topics, err := c.topicsByName(ctx, read)
	if err != nil {
		return nil, err
	}
	for i := range groups {
		g := &groups[i]
		for _, name := range g.topics() {
			g.Positions = append(g.Positions, position(stream.Subscription{Topic: name, Group: g.Name}, topics, g.commits))
			g.Err = cmp.Or(g.Err, topics[name].Err())
		}
	}
	// A broker describes a group that it has never heard of as dead.
	return slices.DeleteFunc(groups, func(g Group) bool {
		return g.State == stateDead && len(g.Positions) == 0 && g.Err == nil
	}), nil
}

const stateDead = "Dead"

func (g Group) topics() []string {
	names := slices.Collect(maps.Keys(g.commits))
	for _, m := range g.Members {
		names = slices.AppendSeq(names, maps.Keys(m.Assigned))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// GroupNames lists every group, sorted.
func (c *Client) GroupNames(ctx context.Context) ([]string, error) {
	listed, err := c.listGroups(ctx)
	return listed.Groups(), err
}

func (c *Client) listGroups(ctx context.Context) (kadm.ListedGroups, error) {
	return ask(ctx, c, "listing groups", func(ctx context.Context) (kadm.ListedGroups, error) {
		return c.admin.ListGroups(ctx)
	})
}

// describeGroups reads states and members. Groups of Kafka 4's protocol need a request of their
// own: the classic one shows them as dead, however many members they have.
func (c *Client) describeGroups(ctx context.Context, names []string) ([]Group, error) {
	listed, err := c.listGroups(ctx)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = listed.Groups()
	}
	var classic, modern []string
	var groups []Group
	for _, name := range names {
		switch l := listed[name]; strings.ToLower(l.GroupType) {
		case "", "classic":
			classic = append(classic, name)
		case "consumer":
			modern = append(modern, name)
		default:
			groups = append(groups, Group{Name: name, State: l.State})
		}
	}
	first, err := c.describeClassic(ctx, classic)
	if err != nil {
		return nil, err
	}
	second, err := c.describeModern(ctx, modern)
	groups = slices.Concat(groups, first, second)
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups, err
}

func (c *Client) describeClassic(ctx context.Context, names []string) ([]Group, error) {
	if len(names) == 0 {
		return nil, nil
	}
	return ask(ctx, c, "describing groups", func(ctx context.Context) ([]Group, error) {
		described, err := c.admin.DescribeGroups(ctx, names...)
		var groups []Group
		for _, d := range described {
			g := Group{Name: d.Group, State: d.State}
			if errors.Is(d.Err, kerr.GroupIDNotFound) {
				g.State = stateDead
			} else if d.Err != nil {
				return nil, fmt.Errorf("%q: %w", d.Group, d.Err)
			}
			for _, m := range d.Members {
				member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost, Assigned: make(map[string][]int32)}
				if assignment, ok := m.Assigned.AsConsumer(); ok {
					for _, t := range assignment.Topics {
						member.Assigned[t.Topic] = slices.Sorted(slices.Values(t.Partitions))
					}
				}
				g.Members = append(g.Members, member)
			}
			groups = append(groups, g)
		}
		return groups, err
	})
}

func (c *Client) describeModern(ctx context.Context, names []string) ([]Group, error) {
	if len(names) == 0 {
		return nil, nil
	}
	return ask(ctx, c, "describing groups", func(ctx context.Context) ([]Group, error) {
		described, err := c.admin.DescribeConsumerGroups(ctx, names...)
		var groups []Group
		for _, d := range described {
			if d.Err != nil {
				return nil, fmt.Errorf("%q: %w", d.Group, d.Err)
			}
			g := Group{Name: d.Group, State: d.State}
			for _, m := range d.Members {
				member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost, Assigned: make(map[string][]int32)}
				for topic, partitions := range m.Assignment {
					if topic != "" {
						member.Assigned[topic] = slices.Sorted(maps.Keys(partitions))
					}
				}
				g.Members = append(g.Members, member)
			}
			groups = append(groups, g)
		}
		return groups, err
	})
}
