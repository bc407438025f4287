package stream

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
)

// A Kafka position is the broker's committed offset for a cluster, a group and a topic.
type kafka struct{}

// The arguments that make up a Kafka position.
const (
	BrokersField = "kafka_broker_list"
	TopicsField  = "kafka_topic_list"
	GroupField   = "kafka_group_name"
	keeperField  = "kafka_keeper_path"
)

func (kafka) Name() string                    { return Kafka }
func (kafka) Docs() string                    { return docs + "integrations/kafka" }
func (kafka) prefix() string                  { return "kafka_" }
func (kafka) Way(_, _ *Table, _ []string) Way { return Recreate }
func (kafka) Keeper(t *Table) string          { return t.Get(keeperField) }

func (kafka) positional(args []string) ddl.Settings {
	return named([]string{
		BrokersField, TopicsField, GroupField, "kafka_format", "kafka_row_delimiter", "kafka_schema",
		"kafka_num_consumers", "kafka_max_block_size", "kafka_skip_broken_messages", "kafka_commit_every_batch",
		"kafka_client_id", "kafka_poll_timeout_ms", "kafka_flush_interval_ms", "kafka_thread_per_consumer",
		"kafka_handle_error_mode", "kafka_commit_on_select", "kafka_max_rows_per_message",
	}, args)
}

func (kafka) Virtuals() []ddl.Column {
	return columns("_topic", "LowCardinality(String)", "_key", "String", "_offset", "UInt64", "_partition", "UInt64",
		"_timestamp", "Nullable(DateTime)", "_timestamp_ms", "Nullable(DateTime64(3))",
		"_headers.name", "Array(String)", "_headers.value", "Array(String)", "_raw_message", "String", "_error", "String")
}

func (kafka) Sources(t *Table) []Source {
	var sources []Source
	for _, topic := range list(t.orInherited(TopicsField)) {
		sources = append(sources, Source{Noun: "topic", Name: topic, Field: TopicsField, Channel: example(topic)})
	}
	return sources
}

// A name that starts with ^ is a pattern, as librdkafka reads it.
func pattern(topic string) *regexp.Regexp {
	if !strings.HasPrefix(topic, "^") {
		return nil
	}
	compiled, _ := regexp.Compile(topic)
	return compiled
}

// example is the topic itself, or a topic that the pattern is likely to match.
func example(topic string) string {
	if pattern(topic) == nil {
		return topic
	}
	unanchored, err := regexp.Compile(topic[1:])
	if err != nil {
		return topic
	}
	prefix, whole := unanchored.LiteralPrefix()
	if whole || strings.HasSuffix(topic, prefix+"$") {
		return prefix
	}
	return prefix + "1"
}

func (kafka) overlap(a, b Source) bool {
	matcher := pattern(b.Name)
	return a.Name == b.Name || matcher != nil && matcher.MatchString(a.Channel)
}

// Group is a Kafka table's consumer group.
func (t *Table) Group() string { return t.orInherited(GroupField) }

// SameCluster reports whether two Kafka tables have a broker in common.
func SameCluster(a, b *Table) bool {
	return shareServer(a.orInherited(BrokersField), b.orInherited(BrokersField), ":9092")
}

// CommonSource is something that two stream tables both read, if there is anything.
func CommonSource(a, b *Table) (Source, bool) {
	for _, pair := range [][2]*Table{{a, b}, {b, a}} {
		for _, source := range pair[0].Sources() {
			if pair[1].reads(pair[0].Engine, source) {
				return source, true
			}
		}
	}
	return Source{}, false
}

// Shared is a topic that two Kafka tables read in one group, if there is one.
func Shared(a, b *Table) (Source, bool) {
	if a.Engine.Name() != Kafka || b.Engine.Name() != Kafka || a.Group() != b.Group() ||
		strings.Contains(a.Group(), "{uuid}") || !SameCluster(a, b) {
		return Source{}, false
	}
	return CommonSource(a, b)
}

// SkipsBacklog reports whether a new group starts at the end of a topic.
func (t *Table) SkipsBacklog(topic Source) bool {
	return t.Engine.Name() == Kafka && t.server.OffsetResetFor(topic.Name, t.Collection).Value == "latest"
}

func (k kafka) risk(m Move) *Risk {
	if m.After == nil {
		return k.unread(m)
	}
	from, to := m.Before.Group(), m.After.Group()
	restart := fmt.Sprintf("read topic %q again from the start", m.Source.Name)
	if m.After.SkipsBacklog(m.Source) {
		restart = fmt.Sprintf("skip the unread messages of topic %q", m.Source.Name)
	}
	command := CopyOffsets(from, to)
	copyOffsets := "copy its offsets after the old table is dropped and before the new one is created:\n" + command
	if !m.Before.Dropped && m.After.Name == m.Before.Becomes {
		restart += " when it next loads"
	}
	switch {
	case from != to && uncertain(from, to):
		return &Risk{Outcome: AtRisk, Field: GroupField, Consequence: "may " + restart,
			Cause: fmt.Sprintf("%s changes from %q to %q, and the repository does not say whether those are the same group.", GroupField, from, to),
			Fix:   "Give the values under vars: or server-config: in chgate.yml. If the group does change, " + copyOffsets, Command: command}
	case from != to:
		return &Risk{Outcome: Reset, Field: GroupField, Consequence: "will " + restart, Restart: restart,
			Cause: fmt.Sprintf("%s changes from %q to %q, and the new group does not have the old one's offsets.", GroupField, from, to),
			Fix:   "Keep the group, or " + copyOffsets, Command: command}
	case strings.Contains(to, "{uuid}") && m.replaced():
		return &Risk{Outcome: Reset, Field: GroupField, Consequence: "will " + restart, Restart: restart,
			Cause: fmt.Sprintf("The group %q holds {uuid}, and the table that replaces this one gets a new UUID.", to),
			Fix:   "Write the group's present name out in full, as the broker lists it."}
	case !SameCluster(m.Before.Table, m.After.Table):
		return &Risk{Outcome: AtRisk, Field: BrokersField, Consequence: "may " + restart,
			Cause: fmt.Sprintf("The new %s has no broker in common with the old one. Another cluster holds no offsets for the group %q.", BrokersField, to),
			Fix:   "If this is the same cluster, nothing is needed. If not, drain the old one first, and set the group's offsets on the new one."}
	case k.Keeper(m.Before.Table) != "" && m.replaced() && !m.Before.HandedOver:
		return &Risk{Outcome: AtRisk, Field: keeperField, Consequence: "may " + restart,
			Cause: "Its offsets are in Keeper, and dropping the last replica erases them. The new table falls back to the group's offsets on the broker.",
			Fix:   "Check that the group's offsets on the broker are current before the table is dropped, or replace one replica at a time."}
	}
	return nil
}

// unread judges a topic that no table takes over.
func (kafka) unread(m Move) *Risk {
	if m.Covered {
		return nil
	}
	if m.Successor != nil && m.Successor.Unresolved && m.Successor.Get(TopicsField) == "" {
		return &Risk{Outcome: AtRisk, Consequence: "may read another topic, or in another group",
			Cause: fmt.Sprintf("It now takes the named collection %s, which the repository does not define.", m.Successor.Collection),
			Fix:   "List the file that defines the collection under server-config: in chgate.yml."}
	}
	mayBeTheOldOne := func(s Source) bool {
		isNew := !m.Before.reads(m.Successor.Engine, s)
		return isNew && (uncertain(s.Name, m.Source.Name) || pattern(m.Source.Name) != nil)
	}
	if m.Successor != nil && slices.ContainsFunc(m.Successor.Sources(), mayBeTheOldOne) {
		return &Risk{Outcome: AtRisk, Field: TopicsField, Consequence: fmt.Sprintf("may stop reading topic %q", m.Source.Name),
			Cause: fmt.Sprintf("%s changes to %q, and the repository does not say which topics that means.", TopicsField, m.Successor.orInherited(TopicsField)),
			Fix:   "Check that every topic with unread messages is still in the list."}
	}
	return &Risk{Outcome: Abandoned, Field: TopicsField,
		Consequence: fmt.Sprintf("leaves the unread messages of topic %q behind", m.Source.Name),
		Cause:       "No table reads that topic after the change.",
		Fix:         "Keep the topic in " + TopicsField + " until its producers have stopped and the group has no lag, and remove it in a later change."}
}

// CopyOffsets is the shell command that gives one group the offsets of another.
func CopyOffsets(from, to string) string {
	return "chgate kafka --brokers LIST --read-write " + shellQuote(fmt.Sprintf("COPY OFFSETS %s %s", consoleWord(from), consoleWord(to)))
}

var plainWord = regexp.MustCompile(`^[\w.-]+$`)

func consoleWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return fmt.Sprintf("%q", text)
}

// The fix is a command to paste, so a group's name must stay text in a shell.
func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
