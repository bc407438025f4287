package generate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// declared gives the queue's format settings, but for those that would hide a bad message or reach outside.
func (c *codec) declared() clickhouse.Settings {
	settings := clickhouse.Settings{}
	for _, s := range c.queue.Settings {
		if !slices.ContainsFunc([]string{
			"kafka_", "input_format_allow_errors", "input_format_record_errors", "output_format_schema", "format_avro_schema_registry",
		}, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) }) {
			settings[s.Name] = s.Value()
		}
	}
	return settings
}

// typeSwitches name the setting that allows a type. A server that has the type knows the setting.
var typeSwitches = map[string]string{
	"LowCardinality": "allow_suspicious_low_cardinality_types", "FixedString": "allow_suspicious_fixed_string_types",
	"Variant": "allow_suspicious_variant_types", "Time": "enable_time_time64_type", "Time64": "enable_time_time64_type",
	"QBit": "allow_experimental_qbit_type", "Geometry": "allow_suspicious_variant_types",
}

// typeSettings let a query name the table's types, as its CREATE did.
func typeSettings(table *ddl.Object) clickhouse.Settings {
	settings := clickhouse.Settings{}
	for _, c := range table.Columns {
		tokens := lex.Code(c.Type)
		for i, t := range tokens {
			// A name before a type is a tuple element's.
			if name := typeSwitches[t.Text]; name != "" && !tokens.At(i+1).IsName() {
				settings[name] = 1
			}
			if tokens.HasAt(i, "Nullable", "(", "Tuple") {
				settings["allow_experimental_nullable_tuple_type"] = 1
			}
		}
	}
	return settings
}

// rowSettings are those under which the server reads what row.json wrote.
func rowSettings(table *ddl.Object) clickhouse.Settings {
	settings := typeSettings(table)
	settings["date_time_input_format"] = "best_effort"
	return settings
}

func (c *codec) writing(ctx context.Context) context.Context {
	settings := c.declared()
	maps.DeleteFunc(settings, func(name string, _ any) bool { return strings.HasPrefix(name, "input_format_") })
	maps.Copy(settings, rowSettings(c.queue.Table))
	// As producers write them, and the same on every run and version.
	maps.Copy(settings, clickhouse.Settings{
		"output_format_json_quote_64bit_integers": 0, "output_format_json_escape_forward_slashes": 0,
		"output_format_write_statistics": 0, "output_format_avro_codec": "null",
	})
	// Where the table reads one spelling only, write that one.
	for input, output := range map[string]string{
		"input_format_json_named_tuples_as_objects":         "output_format_json_named_tuples_as_objects",
		"input_format_json_map_as_array_of_tuples":          "output_format_json_map_as_array_of_tuples",
		"input_format_protobuf_flatten_google_wrappers":     "output_format_protobuf_nullables_with_google_wrappers",
		"input_format_binary_decode_types_in_binary_format": "output_format_binary_encode_types_in_binary_format",
	} {
		if v := c.queue.Settings.Get(input); v != "" {
			settings[output] = v
		}
	}
	return withSettings(ctx, settings)
}

func (c *codec) reading() clickhouse.Settings {
	settings := typeSettings(c.queue.Table)
	// A Kafka table does not guess that a message is a header.
	for _, format := range []string{"csv", "tsv", "custom"} {
		settings["input_format_"+format+"_detect_header"] = 0
	}
	maps.Copy(settings, c.declared())
	if c.format == "avroconfluent" {
		settings["format_avro_schema_registry_url"] = c.sb.Registry.Server
	}
	return settings
}
