package stream

import (
	"cmp"
	"fmt"
	"strings"

	"chgate/internal/sql/ddl"
)

// RabbitMQ's position is its queue: a message leaves it once it is stored.
type rabbitMQ struct{}

const queueField = "rabbitmq_queue_base"

func (rabbitMQ) Name() string                     { return "RabbitMQ" }
func (rabbitMQ) Docs() string                     { return docs + "integrations/rabbitmq" }
func (rabbitMQ) prefix() string                   { return "rabbitmq_" }
func (rabbitMQ) positional([]string) ddl.Settings { return nil }
func (rabbitMQ) overlap(a, b Source) bool         { return a.Name == b.Name }
func (rabbitMQ) Way(_, _ *Table, _ []string) Way  { return Recreate }

// The server deletes a queue only if no other consumer uses it.
func (r rabbitMQ) Keeper(t *Table) string { return r.Sources(t)[0].Name }

func (rabbitMQ) Virtuals() []ddl.Column {
	return columns("_exchange_name", "String", "_channel_id", "String", "_delivery_tag", "UInt64", "_redelivered", "UInt8",
		"_message_id", "String", "_timestamp", "UInt64", "_raw_message", "Nullable(String)", "_error", "Nullable(String)")
}

func borrowsQueue(t *Table) bool { return ddl.SameValue(t.Own("queue_consume"), "1") }

func (rabbitMQ) Sources(t *Table) []Source {
	queue := cmp.Or(t.orInherited(queueField), t.Name.Database+"_"+t.Name.Object)
	channel := "exchange " + t.Own("exchange_name") + " " + t.Own("routing_key_list")
	switch {
	case borrowsQueue(t):
		channel = "queue " + queue
	case cmp.Or(t.Own("num_consumers"), "1") != "1" || cmp.Or(t.Own("num_queues"), "1") != "1":
		queue = "<n>_" + queue
	}
	return []Source{{Noun: "queue", Name: queue, Field: queueField, Channel: channel}}
}

func (rabbitMQ) risk(m Move) *Risk {
	before := m.Before
	switch {
	case before.Dropped && !before.HandedOver && !borrowsQueue(before.Table):
		return &Risk{Outcome: Abandoned, Consequence: fmt.Sprintf("deletes the RabbitMQ queue %q with its unread messages", m.Source.Name),
			Cause: "Dropping a RabbitMQ table deletes the queue that it declared. What is published until the new table exists is lost too.",
			Fix: "Stop the producers and drain the queue first. For later changes, declare the queue yourself and set " +
				"rabbitmq_queue_consume = 1: such a queue outlives the table."}
	case m.After == nil && !m.Covered:
		cause := "No table reads that queue after the change."
		if before.Get(queueField) == "" {
			cause += " Without " + queueField + ", the queue is named after the table."
		}
		return &Risk{Outcome: Abandoned, Field: queueField,
			Consequence: fmt.Sprintf("leaves the unread messages of the RabbitMQ queue %q behind", m.Source.Name),
			Cause:       cause,
			Fix:         fmt.Sprintf("Keep reading %q, or stop its producers and drain it first.", m.Source.Name)}
	case m.After == nil:
		return nil
	}
	from, to := virtualHost(before.Table), virtualHost(m.After.Table)
	if from == to {
		return nil
	}
	field := "rabbitmq_host_port"
	for _, other := range []string{"rabbitmq_vhost", "rabbitmq_address"} {
		if before.Get(other) != m.After.Get(other) {
			field = other
		}
	}
	return &Risk{Outcome: AtRisk, Field: field, Consequence: fmt.Sprintf("may leave the unread messages of the queue %q behind", m.Source.Name),
		Cause: fmt.Sprintf("The broker changes from %q to %q, and a queue of that name elsewhere holds other messages.", from, to),
		Fix:   "If it is the same queue, nothing is needed. If not, drain the old one first."}
}

// virtualHost is the broker and its virtual host, without the login that an address may hold.
func virtualHost(t *Table) string {
	host, vhost := t.Own("host_port"), t.Own("vhost")
	if address := t.Own("address"); host == "" {
		host, vhost, _ = strings.Cut(endpoint(address), "/")
	}
	return strings.TrimSuffix(strings.TrimSuffix(host, ":5672")+"/"+strings.TrimPrefix(vhost, "/"), "/")
}
