package console

import (
	"cmp"
	"context"
	"fmt"

	"chgate/internal/commands/kafka"
)

type brokerRow struct {
	ID      int32  `json:"id"`
	Address string `json:"address"`
}

type clusterDetail struct {
	Cluster string        `json:"cluster"`
	Brokers []brokerRow   `json:"brokers"`
	Topics  []topicDetail `json:"topics"`
	Groups  []groupRow    `json:"groups"`
}

type tree struct{ all bool }

func (t tree) run(ctx context.Context, client *kafka.Client, out *output) error {
	layout, err := readLayout(ctx, client, out, t.all)
	if err != nil {
		return err
	}
	groups, err := client.Groups(ctx)
	cluster := clusterDetail{Cluster: layout.ID, Brokers: []brokerRow{}, Topics: []topicDetail{}, Groups: []groupRow{}}
	for _, b := range layout.Brokers {
		cluster.Brokers = append(cluster.Brokers, brokerRow(b))
	}
	for _, topic := range layout.Topics {
		cluster.Topics, err = append(cluster.Topics, detailOfTopic(topic)), cmp.Or(err, topic.Err())
	}
	for _, g := range groups {
		cluster.Groups, err = append(cluster.Groups, summarize(g)), cmp.Or(err, g.Err)
	}
	if out.json {
		out.object(cluster)
	} else {
		cluster.root().draw(out, "", "")
	}
	return incomplete(err)
}

func (c clusterDetail) root() node {
	brokers, topics, groups := node{label: "brokers"}, node{label: "topics"}, node{label: "groups"}
	for _, b := range c.Brokers {
		brokers.addf("%d at %s", b.ID, show(b.Address))
	}
	for _, t := range c.Topics {
		topic := topics.addf("%s: messages %s", show(t.Topic), t.Messages)
		for _, p := range t.Partitions {
			topic.addf("partition %s: leader %s, start %s, end %s", p.Partition, p.Leader, p.Start, p.End)
		}
	}
	for _, g := range c.Groups {
		group := groups.addf("%s: %s, %s, lag %s", show(g.Group), show(g.State), counted(g.Members, "member"), g.Lag)
		for _, topic := range g.Topics {
			group.addf("%s", show(topic))
		}
	}
	return node{label: "cluster " + show(c.Cluster), children: []*node{&brokers, &topics, &groups}}
}

type node struct {
	label    string
	children []*node
}

func (n *node) addf(format string, args ...any) *node {
	child := &node{label: fmt.Sprintf(format, args...)}
	n.children = append(n.children, child)
	return child
}

func (n node) draw(out *output, branch, indent string) {
	out.linef("%s%s", branch, n.label)
	for i, child := range n.children {
		if i == len(n.children)-1 {
			child.draw(out, indent+"└── ", indent+"    ")
		} else {
			child.draw(out, indent+"├── ", indent+"│   ")
		}
	}
}
