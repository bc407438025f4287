package adapt

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// pacing matches the settings that say how fast a table reads. The sandbox sets its own.
var pacing = regexp.MustCompile(`^(kafka_)?(num_consumers|thread_per_consumer|max_block_size|poll_.*|` +
	`flush_interval_ms|consumer_reschedule_ms|client_id|keeper_path|replica_name|max_threads|polling_.*|` +
	`processing_threads_num|buckets|enable_hash_ring_filtering|last_processed_path)$`)

// kafkaSettings are the table's own, with nothing that names another system. The ones
// about logging in stay, with other values, since an older server may not know them.
func kafkaSettings(t *stream.Table) ddl.Settings {
	var settings ddl.Settings
	for _, arg := range t.Args {
		_, inherited := t.Inherited(arg.Name)
		isEngineSetting := strings.HasPrefix(arg.Name, "kafka_") && !strings.Contains(arg.Name, ".")
		switch {
		case pacing.MatchString(arg.Name), inherited && !isEngineSetting:
			continue
		case arg.Name == "kafka_security_protocol":
			arg.SQL = "'plaintext'"
		case arg.Name == "kafka_sasl_mechanism":
			arg.SQL = "'PLAIN'"
		case arg.Name == "kafka_sasl_username" || secret.IsName(arg.Name):
			arg.SQL = "'x'"
		default:
			arg = quotedIfBare(arg)
		}
		settings = append(settings, arg)
	}
	return settings
}

// quotedIfBare makes a string of a bare name, which an engine takes as an argument and not as a setting.
func quotedIfBare(setting ddl.Setting) ddl.Setting {
	if value := lex.Code(setting.SQL); len(value) == 1 && value[0].IsName() && !value[0].Is("true", "false") {
		setting.SQL = lex.Quote(setting.Value())
	}
	return setting
}

func standInSettings(t *stream.Table) ddl.Settings {
	settings := ddl.Settings{{Name: stream.BrokersField}, {Name: stream.TopicsField}, {Name: stream.GroupField}, {Name: "kafka_format"}}
	for _, name := range []string{"handle_error_mode", "skip_broken_messages"} {
		if value := t.Own(name); value != "" {
			settings = settings.With("kafka_"+name, lex.Quote(value))
		}
	}
	return settings
}

// FormatSettings are the settings that a table's messages are parsed with in the sandbox.
func (a *Adapter) FormatSettings(t *stream.Table) ddl.Settings {
	settings := t.FormatSettings().Without(func(name string) bool {
		return strings.HasPrefix(name, "format_schema") || pathSetting.MatchString(name)
	})
	if schema := t.LocalSchema(a.side.FormatSchemas); schema != "" && a.target.Format(t) == t.Format() {
		settings = settings.With("format_schema", lex.Quote(schema))
	}
	if strings.EqualFold(t.Format(), "AvroConfluent") || settings.Get(registrySetting) != "" {
		settings = settings.With(registrySetting, lex.Quote(a.target.Registry))
	}
	return settings
}

// IdleTopic is what every Idle table reads. Where such a table cannot be kept asleep, the topic must exist:
// a consumer waits 15 s for a partition, and until then none of its views can be dropped.
const IdleTopic = "chgate-idle"

const registrySetting = "format_avro_schema_registry_url"

func (a *Adapter) kafka(t *stream.Table, settings ddl.Settings, c *Consumer) ddl.Settings {
	group := t.Name.String()
	if t.Engine.Name() == stream.Kafka {
		group = strings.ReplaceAll(t.Group(), "{uuid}", strconv.Itoa(a.made))
	}
	if a.opts.Lane != nil {
		group += " " + a.opts.Lane(t)
	}
	c.Group, c.Client = a.opts.Run+"-"+digest(group), fmt.Sprintf("%s-%06d", a.opts.Run, a.made)
	topics := strings.Join(c.Channels, ",")
	if a.opts.Mode == Idle {
		// A group of its own has no earlier member to wait for.
		topics, c.Group = IdleTopic, c.Client
	}
	// A required setting that the table lacks stays out, for the server to name.
	for i, setting := range settings {
		switch setting.Name {
		case stream.BrokersField:
			settings[i].SQL = lex.Quote(a.target.Broker)
		case stream.TopicsField:
			settings[i].SQL = lex.Quote(topics)
		case stream.GroupField:
			settings[i].SQL = lex.Quote(c.Group)
		case "kafka_format":
			settings[i].SQL = lex.Quote(a.target.Format(t))
		}
	}
	settings = settings.Without(func(name string) bool {
		return name == "kafka_schema" || strings.HasPrefix(name, "format_schema") || pathSetting.MatchString(name)
	})
	for _, setting := range a.FormatSettings(t) {
		if setting.Name == "format_schema" {
			setting.Name = "kafka_schema"
		}
		settings = settings.With(setting.Name, setting.SQL)
	}
	if a.target.HasDeadLetters && settings.Get("kafka_handle_error_mode") == "dead_letter_queue" {
		// The sandbox has no such table. For the views, a message that goes there is one that is skipped.
		settings = settings.With("kafka_handle_error_mode", "'default'").With("kafka_skip_broken_messages", "1000000")
	}
	settings = settings.With("kafka_client_id", lex.Quote(c.Client))
	if a.opts.OneByOne != nil && a.opts.OneByOne(t) {
		settings = settings.With("kafka_max_block_size", "1")
	}
	if a.opts.Stock {
		return settings
	}
	reschedule := "5"
	if a.opts.Mode == Idle {
		reschedule = "60000"
	}
	if a.target.CanReschedule {
		settings = settings.With("kafka_consumer_reschedule_ms", reschedule)
	}
	// A cycle is one poll: the time to flush has passed when that returns.
	poll := min(12+4*a.opts.Consumers, 300)
	return settings.With("kafka_flush_interval_ms", strconv.Itoa(poll/2)).With("kafka_poll_timeout_ms", strconv.Itoa(poll))
}
