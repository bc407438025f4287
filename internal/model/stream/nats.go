package stream

import (
	"cmp"
	"fmt"

	"chgate/internal/sql/ddl"
)

// Core NATS has no position. With JetStream, it is the durable consumer's, on the NATS server.
type nats struct{}

const (
	natsStream   = "nats_stream"
	natsConsumer = "nats_consumer_name"
)

func (nats) Name() string                     { return "NATS" }
func (nats) Docs() string                     { return docs + "integrations/nats" }
func (nats) prefix() string                   { return "nats_" }
func (nats) positional([]string) ddl.Settings { return nil }
func (nats) Keeper(*Table) string             { return "" }
func (nats) overlap(a, b Source) bool         { return a.Noun == b.Noun && a.Name == b.Name }
func (nats) Way(_, _ *Table, _ []string) Way  { return Recreate }

func (nats) Virtuals() []ddl.Column {
	return columns("_subject", "String", "_raw_message", "Nullable(String)", "_error", "Nullable(String)")
}

func (nats) Sources(t *Table) []Source {
	if name := t.Get(natsStream); name != "" {
		return []Source{{Noun: "stream", Name: name, Field: natsStream, Channel: "stream " + name}}
	}
	var sources []Source
	for _, subject := range list(t.orInherited("nats_subjects")) {
		sources = append(sources, Source{Noun: "subject", Name: subject, Field: "nats_subjects", Channel: "subject " + subject})
	}
	return sources
}

func (n nats) risk(m Move) *Risk {
	if m.Source.Field != natsStream {
		return n.coreRisk(m)
	}
	if m.After == nil {
		if m.Covered {
			return nil
		}
		return &Risk{Outcome: Abandoned, Field: natsStream, Consequence: fmt.Sprintf("leaves the unread messages of stream %q behind", m.Source.Name),
			Cause: "No table reads that stream after the change.", Fix: "Stop its producers and let the consumer drain first."}
	}
	from, to := m.Before.Get(natsConsumer), m.After.Get(natsConsumer)
	switch {
	case from != to:
		risk := &Risk{Outcome: Reset, Field: natsConsumer, Consequence: fmt.Sprintf("will read stream %q from another position", m.Source.Name),
			Cause: fmt.Sprintf("%s changes from %q to %q, and the position belongs to the durable consumer.", natsConsumer, from, to),
			Fix:   "Keep the consumer, or create the new one to start at the sequence after the old one's last acknowledgement."}
		if uncertain(from, to) {
			risk.Outcome, risk.Consequence = AtRisk, fmt.Sprintf("may read stream %q from another position", m.Source.Name)
		}
		return risk
	case !shareServer(natsServers(m.Before.Table), natsServers(m.After.Table), ":4222"):
		field := "nats_url"
		if m.After.Get(field) == "" {
			field = "nats_server_list"
		}
		return &Risk{Outcome: AtRisk, Field: field, Consequence: fmt.Sprintf("may read stream %q from another position", m.Source.Name),
			Cause: "The new " + field + " has no server in common with the old table's, and another cluster has its own consumers.",
			Fix:   "If this is the same cluster, nothing is needed. If not, let the old consumer drain first."}
	}
	return nil
}

func natsServers(t *Table) string { return cmp.Or(t.Own("url"), t.Own("server_list")) }

func (nats) coreRisk(m Move) *Risk {
	isRetired := m.Successor == nil && m.After == nil
	staysSubscribed := m.After != nil && !m.replaced() && !m.Before.Paused
	if isRetired || staysSubscribed {
		return nil
	}
	return &Risk{Outcome: AtRisk, Consequence: fmt.Sprintf("misses what is published to subject %q while it is not subscribed", m.Source.Name),
		Cause: "Core NATS keeps no messages, and the change interrupts the table.",
		Fix:   "Stop the publishers during the change, or read from a JetStream stream with nats_stream and nats_consumer_name."}
}
