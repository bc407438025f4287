package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"chgate/internal/commands/kafka"
	"chgate/internal/model/stream"
)

type groupRow struct {
	Group   string   `json:"group"`
	State   string   `json:"state"`
	Members number   `json:"members"`
	Lag     number   `json:"lag"`
	Topics  []string `json:"topics"`
}

func (r groupRow) cells() []string {
	var topics []string
	for _, topic := range r.Topics {
		topics = append(topics, show(topic))
	}
	return []string{show(r.Group), show(r.State), r.Members.String(), r.Lag.String(), joined(topics, ",")}
}

func summarize(g kafka.Group) groupRow {
	r := groupRow{Group: g.Name, State: g.State, Members: number(len(g.Members)), Topics: []string{}}
	for _, p := range g.Positions {
		r.Topics = append(r.Topics, p.Topic)
		for _, o := range p.Partitions {
			r.Lag = r.Lag.plus(lag(o))
		}
	}
	if g.Err != nil {
		r.Lag = unknown
	}
	return r
}

func lag(o stream.Offsets) number {
	if o.End == stream.NoOffset {
		return unknown
	}
	return number(o.Lag())
}

type listGroups struct{}

func (listGroups) run(ctx context.Context, client *kafka.Client, out *output) error {
	groups, err := client.Groups(ctx)
	if err != nil {
		return err
	}
	var rows []groupRow
	for _, g := range groups {
		rows, err = append(rows, summarize(g)), cmp.Or(err, g.Err)
	}
	list(out, rows, "GROUP", "STATE", "MEMBERS", "LAG", "TOPICS")
	return incomplete(err)
}

type memberRow struct {
	Member   string             `json:"member"`
	Client   string             `json:"client"`
	Host     string             `json:"host"`
	Assigned map[string][]int32 `json:"assigned"`
}

func (r memberRow) cells() []string {
	var assigned []string
	for _, topic := range slices.Sorted(maps.Keys(r.Assigned)) {
		assigned = append(assigned, show(topic)+":"+ids(r.Assigned[topic]))
	}
	return []string{show(r.Member), show(r.Client), show(r.Host), joined(assigned, " ")}
}

type offsetRow struct {
	Topic     string `json:"topic"`
	Partition number `json:"partition"`
	Start     number `json:"start"`
	Committed number `json:"committed"`
	End       number `json:"end"`
	Lag       number `json:"lag"`
}

func (r offsetRow) cells() []string {
	return []string{show(r.Topic), r.Partition.String(), r.Start.String(), r.Committed.String(), r.End.String(), r.Lag.String()}
}

type describeGroup struct{ name string }

func (d describeGroup) run(ctx context.Context, client *kafka.Client, out *output) error {
	groups, err := client.Groups(ctx, d.name)
	if err != nil {
		return err
	}
	if len(groups) == 0 {
		return fmt.Errorf("there is no group %q; LIST GROUPS shows the groups", d.name)
	}
	g := groups[0]
	members, offsets := []memberRow{}, []offsetRow{}
	for _, m := range g.Members {
		members = append(members, memberRow{m.ID, m.ClientID, m.Host, m.Assigned})
	}
	for _, p := range g.Positions {
		if p.Missing {
			out.notef("the group has offsets for topic %q, which no longer exists", p.Topic)
		}
		for _, o := range p.Partitions {
			offsets = append(offsets, offsetRow{p.Topic, number(o.Partition), number(o.Start), number(o.Committed), number(o.End), lag(o)})
		}
	}
	if out.json {
		out.object(struct {
			Group   string      `json:"group"`
			State   string      `json:"state"`
			Lag     number      `json:"lag"`
			Members []memberRow `json:"members"`
			Offsets []offsetRow `json:"offsets"`
		}{g.Name, g.State, summarize(g).Lag, members, offsets})
		return incomplete(g.Err)
	}
	out.linef("Group:    %s\nState:    %s\nMembers:  %d\nLag:      %s\n", show(g.Name), show(g.State), len(members), summarize(g).Lag)
	if len(members) > 0 {
		list(out, members, "MEMBER", "CLIENT", "HOST", "ASSIGNED")
		out.linef("")
	}
	list(out, offsets, "TOPIC", "PARTITION", "START", "COMMITTED", "END", "LAG")
	return incomplete(g.Err)
}
