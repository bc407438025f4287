package adapt

import (
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// sandboxMacro matches the macros that the sandbox can expand in a Kafka setting.
var sandboxMacro = regexp.MustCompile(`^\{(database|table|uuid|cluster|shard|replica)\}$`)

// declaredKafka are a Kafka table's settings with only what would reach another system changed.
func (a *Adapter) declaredKafka(t *stream.Table, c *Consumer) ddl.Settings {
	settings := a.kafka(t, kafkaSettings(t), c).Without(pacing.MatchString)
	for _, arg := range t.Args {
		switch arg.Name {
		case "kafka_keeper_path", "kafka_replica_name":
			// Offsets stay on the broker, since the sandbox may have no Keeper.
		case stream.BrokersField:
			if a.opts.KeepBrokers {
				settings = replaced(settings, arg.Name, withoutPlaceholders(arg.Value()))
			}
		case stream.TopicsField:
			if slices.EqualFunc(t.Sources(), c.Channels, func(s stream.Source, channel string) bool { return s.Channel == channel }) {
				settings = replaced(settings, arg.Name, withoutPlaceholders(arg.Value()))
			}
		case stream.GroupField:
			c.Group = withoutPlaceholders(arg.Value())
			settings = replaced(settings, arg.Name, c.Group)
		case "kafka_client_id", "kafka_sasl_username", "kafka_sasl_mechanism":
			settings = settings.With(arg.Name, lex.Quote(withoutPlaceholders(arg.Value())))
		default:
			if strings.HasPrefix(arg.Name, "kafka_") && pacing.MatchString(arg.Name) {
				settings = settings.With(arg.Name, arg.SQL)
			}
		}
	}
	return settings
}

var storageSetting = regexp.MustCompile(`^(storage_policy|disk|table_disk|shared_merge_tree_.*)$`)

// isDropped reports whether a table setting is kept from the server. Where no rows are counted, only those about storage are.
func (a *Adapter) isDropped(name string) bool {
	if a.opts.Mode == AsDeclared {
		return storageSetting.MatchString(name)
	}
	return deploymentSetting.MatchString(name)
}

// replaced gives a setting another value in its place.
func replaced(settings ddl.Settings, name, value string) ddl.Settings {
	if i := slices.IndexFunc(settings, func(s ddl.Setting) bool { return s.Name == name }); i >= 0 {
		settings[i].SQL = lex.Quote(value)
	}
	return settings
}

// withoutPlaceholders leaves the bare name of each macro or variable that has no value, since the server refuses an unknown macro.
func withoutPlaceholders(value string) string {
	return stream.Placeholder.ReplaceAllStringFunc(value, func(placeholder string) string {
		if sandboxMacro.MatchString(placeholder) {
			return placeholder
		}
		return strings.Trim(placeholder, "${} .")
	})
}
