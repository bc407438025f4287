package source

import (
	"fmt"
	"strings"
	"testing"
)

func serverOf(t *testing.T, f files) Server {
	t.Helper()
	return sideOf(t, f.with(files{"chgate.yml": "server-config: config.d", "s.sql": "A"})).Server
}

func TestServerConfigInXMLAndYAML(t *testing.T) {
	for name, text := range map[string]string{
		"config.d/k.xml": `<clickhouse>
<macros>
  <shard> 01 </shard></macros>
<named_collections>
  <events>
    <kafka_group_name>a&amp;b</kafka_group_name>
    <kafka>
      <sasl_password from_env="HOME"/></kafka></events></named_collections>
<kafka>
  <auto_offset_reset>largest</auto_offset_reset></kafka><path>/ignored</path>
</clickhouse>`,
		"config.d/k.yaml": `clickhouse:
 macros:
  shard: 01
 named_collections:
  events:
    kafka_group_name: a&b
    kafka:
      sasl_password: {"@from_env": HOME}
 kafka:
  auto_offset_reset: largest`,
	} {
		equal(t, serverOf(t, files{name: text, "config.d/README.md": "<"}), Server{
			Macros: []Entry{{Place{name, 3}, "shard", "01"}},
			Collections: []Collection{{Place{name, 5}, "events", []Entry{
				{Place{name, 6}, "kafka_group_name", "a&b"}, {Place{name, 8}, "kafka.sasl_password", "${HOME}"},
			}}},
			OffsetReset: Entry{Place{name, 10}, "auto_offset_reset", "latest"},
		})
	}
}

func TestLaterServerFilesOverride(t *testing.T) {
	server := serverOf(t, files{
		"config.d/1.xml": "<yandex><macros><a>1</a><b>1</b><c>1</c></macros><named_collections><n><x>1</x></n></named_collections></yandex>",
		"config.d/2.yml": `{macros: {a: 2, b: {"@remove": "1"}, d: 2}, named_collections: {n: {"@replace": "1", y: 2}}}`,
	})
	var got []string
	for _, entry := range append(server.Macros, server.Collections[0].Entries...) {
		got = append(got, entry.Key+entry.Value)
	}
	equal(t, got, []string{"a2", "c1", "d2", "y2"})
}

func TestOffsetResetFor(t *testing.T) {
	for yaml, want := range map[string]string{
		"kafka: {producer: {auto_offset_reset: end}}":                                                   "  ",
		"kafka: {auto.offset.reset: END}":                                                               "latest latest ",
		"kafka: {consumer: {auto_offset_reset: smallest}, auto_offset_reset: latest}":                   "earliest earliest ",
		"kafka: {auto_offset_reset: error, kafka_a: {auto_offset_reset: end}}":                          "latest error ",
		"kafka: {consumer: {kafka_topic: [{name: a}, {name: b, auto_offset_reset: end}]}}":              " latest ",
		"kafka: {kafka_topic: {name: a, auto_offset_reset: end}, consumer: {auto_offset_reset: error}}": "error error ",
		"named_collections: {n: {kafka: {consumer: {auto_offset_reset: largest}}}}":                     "  latest",
	} {
		s := serverOf(t, files{"config.d/k.yml": yaml})
		if got := fmt.Sprint(s.OffsetResetFor("a", "").Value, " ", s.OffsetResetFor("b", "").Value, " ", s.OffsetResetFor("a", "n").Value); got != want {
			t.Errorf("%s: got %q, want %q", yaml, got, want)
		}
	}
}

func TestFaultsInServerConfig(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"k.xml", "<a>\n<b></a>", "k.xml:2: not valid XML"},
		{"k.xml", "<a>pass&hunter2</a>", "k.xml:1: not valid XML"},
		{"k.xml", "", "one root element"},
		{"k.xml", strings.Repeat("<a>", 1000), "past the limit"},
		{"k.yml", "a: b\n c: d", "k.yml:2: not valid YAML"},
		{"k.yml", "a: &a {b: *a}", "past the limit"},
	} {
		_, err := tryLoad(t, nil, files{"chgate.yml": "server-config: " + c.file, c.file: c.text, "s.sql": "A"})
		wantInputError(t, err, c.want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error shows a secret: %v", err)
		}
	}
}

func TestFormatSchemas(t *testing.T) {
	repo := files{
		"db/s.sql":                       "A 'shop/e:E'; B '/var/lib/clickhouse/format_schemas/c.capnp:C'",
		"db/format_schemas/shop/e.proto": `import "base.proto"; import "google/protobuf/any.proto";`,
		"db/format_schemas/base.proto":   "", "db/base.proto": "", "db/shop/e.proto": "", "db/unused.proto": "",
		"db/c.capnp": `using D = import "d.capnp";`, "db/d.capnp": "",
	}
	for yml, want := range map[string]string{
		"":                                  "base.proto=db/format_schemas/base.proto c.capnp=db/c.capnp d.capnp=db/d.capnp shop/e.proto=db/format_schemas/shop/e.proto",
		"format-schemas: db/format_schemas": "base.proto=db/format_schemas/base.proto shop/e.proto=db/format_schemas/shop/e.proto",
	} {
		var got []string
		for _, schema := range sideOf(t, repo.with(files{"chgate.yml": yml})).FormatSchemas {
			got = append(got, schema.Name+"="+schema.File)
		}
		equal(t, strings.Join(got, " "), want)
	}
}

func TestSamples(t *testing.T) {
	repo := files{
		"s.sql": "A", "a.tsv": "1\t\n\n2\tb", "a.msg": "\x08\x01\r\n\x02", "a.bin": "a\r\nb", "a.b64": "AAE=\n\nCg==\n", "a.json": "{\n  \"a\": 1\n}\n",
		"dir/1.txt": "a\nb\n", "dir/2": "\x00\n", "dir/.gitkeep": "x", "bad.b64": "AAE=\n!", "empty.txt": "\n",
		"list.json": "[\n{\"a\": 1},\n{}\n]",
	}
	for path, want := range map[string][]string{
		"a.tsv": {"1\t", "2\tb"}, "a.msg": {"\x08\x01\r\n\x02"}, "a.bin": {"a\r\nb"}, "a.b64": {"\x00\x01", "\n"},
		"a.json": {`{"a":1}`}, "list.json": {`{"a":1}`, "{}"}, "dir": {"a\nb", "\x00\n"},
	} {
		sample := Sample{For: "events", File: path}
		for _, message := range want {
			sample.Messages = append(sample.Messages, []byte(message))
		}
		sample.Places = map[string][]Place{
			"a.tsv": {{path, 1}, {path, 3}}, "a.b64": {{path, 1}, {path, 3}}, "list.json": {{path, 2}, {path, 3}}, "dir": {{"dir/1.txt", 1}, {"dir/2", 1}},
		}[path]
		if sample.Places == nil {
			sample.Places = []Place{{path, 1}}
		}
		equal(t, sideOf(t, repo.with(files{"chgate.yml": "samples: {events: " + path + "}"})).Samples, []Sample{sample})
	}
	for path, want := range map[string]string{"bad.b64": "bad.b64:2: the line is not one message in base64", "empty.txt": "empty.txt holds no message"} {
		_, err := tryLoad(t, nil, repo.with(files{"chgate.yml": "samples: {events: " + path + "}"}))
		wantInputError(t, err, want)
	}
}
