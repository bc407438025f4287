package stream

import (
	"slices"
	"strings"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// table resolves a table of this name, from the words after ENGINE =.
func table(t *testing.T, name, engine string, side source.Side) *Table {
	t.Helper()
	resolved := Resolve(ddl.Parse("CREATE TABLE "+name+" (id UInt64) ENGINE = "+engine, "shop").Object, &side, nil)
	if resolved == nil {
		t.Fatalf("%s is no stream engine", engine)
	}
	return resolved
}

func TestArguments(t *testing.T) {
	side := source.Side{Server: source.Server{
		Macros: []source.Entry{{Key: "env", Value: "prod"}},
		Collections: []Collection{{Name: "src", Entries: []source.Entry{
			{Key: TopicsField, Value: "events"}, {Key: GroupField, Value: "inherited"}, {Key: "kafka_format", Value: "CSV"},
		}}},
	}}
	for _, c := range []struct{ engine, field, value, format, source string }{
		{"Kafka('k.invalid', ' a, b,a', 'g', 'TSV')", GroupField, "g", "TSV", "a b"},
		{"Kafka('k.invalid', 'a', 'g', 'TSV', '\\n', '', 4)", "kafka_num_consumers", "4", "TSV", "a"},
		{"Kafka('k.invalid', 'a-{env}', '{database}.{table}.{env}.{replica}', 'TSV')", GroupField, "shop.queue.prod.{replica}", "TSV", "a-prod"},
		{"Kafka(src)", GroupField, "inherited", "CSV", "events"},
		{"Kafka(src, kafka_group_name = 'argument')", GroupField, "argument", "CSV", "events"},
		{"Kafka(src) SETTINGS kafka_group_name = 'setting'", GroupField, "setting", "CSV", "events"},
		{"Kafka(unknown)", GroupField, "", "", "{unknown.kafka_topic_list}"},
		{"S3Queue('https://s.invalid/b/*.csv') SETTINGS s3queue_loading_retries = 3", "loading_retries", "3", "CSV", "https://s.invalid/b/*.csv"},
		{"S3Queue('https://s.invalid/b/*', NOSIGN, 'TSV', 'gzip')", "compression", "gzip", "TSV", "https://s.invalid/b/*"},
		{"S3Queue('https://s.invalid/b/*?sig=s', 'id', 'key', 'token', 'TSV')", "session_token", "token", "TSV", "https://s.invalid/b/*"},
		{"AzureQueue('AccountName=lake;AccountKey=k', 'in', 'e/*', 'TSV')", "container", "in", "TSV", "lake/in/e/*"},
		{"AzureQueue('https://lake.invalid', 'in', 'e/*', 'lake', 'k', 'TSV')", "account_key", "k", "TSV", "lake/in/e/*"},
		{"FileLog('/logs/app', 'TSV')", "path", "/logs/app", "TSV", "/logs/app/"},
		{"RabbitMQ SETTINGS rabbitmq_format = 'TSV'", queueField, "", "TSV", "shop_queue"},
		{"RabbitMQ SETTINGS rabbitmq_queue_base = 'q', rabbitmq_num_consumers = 2", queueField, "q", "", "<n>_q"},
		{"NATS SETTINGS nats_subjects = 'a,b', nats_format = 'TSV'", natsStream, "", "TSV", "a b"},
		{"NATS SETTINGS nats_subjects = 'a,b', nats_stream = 'S'", natsStream, "S", "", "S"},
	} {
		got := table(t, "queue", c.engine, side)
		var names []string
		for _, s := range got.Sources() {
			names = append(names, s.Name)
		}
		if got.Get(c.field) != c.value || got.Format() != c.format || strings.Join(names, " ") != c.source {
			t.Errorf("%s: %s is %q, the format %q and the sources %q", c.engine, c.field, got.Get(c.field), got.Format(), names)
		}
	}
}

func TestWay(t *testing.T) {
	const s3 = "S3Queue('https://s.invalid/b/*', 'CSV') SETTINGS "
	for _, c := range []struct {
		engine, changed string
		want            Way
	}{
		{s3 + "mode = 'ordered'", "polling_max_timeout_ms", Alter},
		{s3 + "mode = 'unordered'", "tracked_files_limit", Alter},
		{s3 + "mode = 'ordered', keeper_path = '/q'", "tracked_files_limit", Recreate},
		{s3 + "mode = 'ordered', keeper_path = '/q'", "secret_access_key", Swap},
		{s3 + "mode = 'ordered', keeper_path = '/{uuid}'", "secret_access_key", Recreate},
		{s3 + "mode = 'ordered'", "secret_access_key", Recreate},
		{s3 + "mode = 'ordered', keeper_path = '/q'", ColumnsField, Recreate},
		{"FileLog('/logs/', 'CSV')", "poll_timeout_ms", Recreate},
		{"Kafka('k.invalid', 'a', 'g', 'CSV')", "kafka_max_block_size", Recreate},
	} {
		if q := table(t, "queue", c.engine, source.Side{}); q.Engine.Way(q, q, []string{c.changed}) != c.want {
			t.Errorf("%s: a change of %s does not take the way %d", c.engine, c.changed, c.want)
		}
	}
}

func TestShared(t *testing.T) {
	first := table(t, "a", "Kafka('k1.invalid:9092,k2.invalid', 'events,orders', 'g', 'CSV')", source.Side{})
	for engine, want := range map[string]bool{
		"Kafka('SASL_SSL://K2.invalid:9092', 'orders', 'g', 'CSV')": true,
		"Kafka('k1.invalid', '^ev.*', 'g', 'CSV')":                  true,
		"Kafka('k1.invalid', 'events', 'other', 'CSV')":             false,
		"Kafka('k1.invalid', 'refunds', 'g', 'CSV')":                false,
		"Kafka('k1.invalid:9093', 'events', 'g', 'CSV')":            false,
	} {
		if _, got := Shared(first, table(t, "b", engine, source.Side{})); got != want {
			t.Errorf("%s: shared is %v", engine, got)
		}
	}
}

func TestUncertain(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a", "b"}: false, {"a", "${G}"}: true, {"${G}", "${H}"}: true, {"${G}-a", "${G}-b"}: false,
		{"a", "a-{replica}"}: false, {"a", "a${SUFFIX}"}: true, {"${G}", "${G}-v2"}: false,
		{"prod-in", "{{ ENV }}-in"}: true, {"prod-in", "{{ ENV }}-out"}: false, {"a", "{uuid}"}: false,
	} {
		if uncertain(pair[0], pair[1]) != want || uncertain(pair[1], pair[0]) != want {
			t.Errorf("uncertain(%q) is not %v", pair, want)
		}
	}
}

func TestCopyOffsetsKeepsAGroupText(t *testing.T) {
	if got, want := CopyOffsets("a", "it's $(b)"), `'COPY OFFSETS a "it'\''s $(b)"'`; !strings.HasSuffix(got, want) {
		t.Errorf("got %s, want it to end with %s", got, want)
	}
}

func TestFormatSchema(t *testing.T) {
	with := func(common string) (*Table, []source.FormatSchema) {
		files := []source.FormatSchema{
			{File: "p/old/event.proto", Name: "old/event.proto"},
			{File: "p/v2/event.proto", Name: "v2/event.proto", Text: `import "common.proto"; message Event {}`},
			{File: "p/common.proto", Name: "common.proto", Text: common},
		}
		return table(t, "queue", "Kafka SETTINGS kafka_schema = '/var/lib/../schemas/v2/event:Event'", source.Side{FormatSchemas: files}), files
	}
	before, files := with("message M {\n  int32 a = 1;\n}")
	if got := before.LocalSchema(files); got != "v2/event.proto:Event" {
		t.Errorf("the local schema is %q", got)
	}
	if commented, _ := with("// A note.\nmessage M { int32 a = 1; }"); commented.SchemaKey != before.SchemaKey {
		t.Error("a comment changes the schema")
	}
	after, _ := with("message M {\n  int32 a = 2;\n}")
	if got := after.SchemaEdit(before); after.SchemaKey == before.SchemaKey || got != (source.Place{File: "p/common.proto", Line: 2}) {
		t.Errorf("an imported field's new number is found at %v", got)
	}
}

func TestDifferingIgnoresSpelling(t *testing.T) {
	before := table(t, "queue", "Kafka('k.invalid', 'a', 'g', 'CSV') SETTINGS kafka_num_consumers = 2", source.Side{})
	after := table(t, "queue", "Kafka SETTINGS kafka_num_consumers = '2', kafka_format = 'CSV', kafka_group_name = 'h', "+
		"kafka_topic_list = 'a', kafka_broker_list = 'k.invalid'", source.Side{})
	if got := Differing(before, after); !slices.Equal(got, []string{GroupField}) {
		t.Errorf("got %v", got)
	}
}
