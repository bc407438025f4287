package generate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	flatColumns = "id UInt64, kind String, amount Float64, at DateTime, tags Array(String)"

	eventProto = `syntax = "proto3";
		message Event { uint64 id = 1; string kind = 2; double amount = 3; uint32 at = 4; repeated string tags = 5; }`
	listProto = `syntax = "proto3";
		message Envelope {
			message Event { uint64 id = 1; string kind = 2; double amount = 3; uint32 at = 4; repeated string tags = 5; }
			repeated Event row = 1;
		}`
	eventCapnp = `@0xd9dd7b35452d1c4f;
		struct Event { id @0 :UInt64; kind @1 :Text; amount @2 :Float64; at @3 :UInt32; tags @4 :List(Text); }`
)

func (p *pipeline) formatSchema(file, text string) {
	p.t.Helper()
	must(p.t, p.sb.WriteFormatSchema(p.t.Context(), p.database+"/"+file, []byte(text)))
	p.set("format_schema", p.database+"/"+file+":Event")
}

func TestKafkaTableReadsEachFormat(t *testing.T) {
	for _, tc := range []struct{ format, columns, file, schema, setting, value string }{
		{format: "JSONEachRow"}, {format: "jsoneachrow"}, {format: "JSONCompactEachRow"}, {format: "JSONStringsEachRow"}, {format: "JSON"},
		{format: "CSV"}, {format: "CSV", setting: "format_csv_delimiter", value: ";"}, {format: "CSVWithNames"},
		{format: "TSV"}, {format: "TabSeparatedWithNamesAndTypes"}, {format: "TSKV"}, {format: "Values"},
		{format: "Avro"}, {format: "AvroConfluent"}, {format: "MsgPack"}, {format: "BSONEachRow"}, {format: "RowBinary"},
		{format: "Native"}, {format: "Parquet"}, {format: "ArrowStream"},
		{format: "Protobuf", file: "e.proto", schema: eventProto},
		{format: "ProtobufSingle", file: "e.proto", schema: eventProto},
		{format: "ProtobufList", file: "e.proto", schema: listProto},
		{format: "CapnProto", file: "e.capnp", schema: eventCapnp},
		{format: "RawBLOB", columns: "kind String"}, {format: "LineAsString", columns: "kind String"},
		{format: "JSONAsString", columns: "kind String"}, {format: "JSONAsObject", columns: "kind JSON"},
	} {
		t.Run(tc.format+tc.value, func(t *testing.T) {
			t.Parallel()
			columns := tc.columns
			if columns == "" {
				columns = flatColumns
			}
			p := plain(t, tc.format, columns)
			if tc.format == "CapnProto" && p.ask("SELECT count() FROM system.formats WHERE name = 'CapnProto'") == "0" {
				t.Skip("the embedded engine is built without CapnProto: set CHGATE_TEST_SANDBOX=containers")
			}
			if tc.file != "" {
				p.formatSchema(tc.file, tc.schema)
			}
			if tc.setting != "" {
				p.set(tc.setting, tc.value)
			}
			batches := p.accepted(2)
			if diff := cmp.Diff(batches, p.accepted(2), cmpopts.IgnoreUnexported(Batches{})); diff != "" {
				t.Errorf("a second call gives other bytes:\n%s", diff)
			}
			messages := slices.Concat(batches.Full, batches.Small[0], batches.Small[1])
			p.consume(messages)
			p.holds(fmt.Sprintf("count() = %d AND uniqExact(toString(tuple(*))) = count() FROM events", len(messages)),
				"countIf(position(toString(kind), '日本語') > 0) = 1 FROM events")
			if tc.columns == "" {
				p.holds("max(id) = 18446744073709551615 AND min(amount) < -1e99 AND min(length(tags)) = 0 FROM events")
			}
		})
	}
}

func TestValuesSuitTheFormatSchema(t *testing.T) {
	p := plain(t, "ProtobufSingle", "id UInt64, kind String, level UInt8, code String, `line.sku` Array(String), `line.count` Array(UInt64)")
	p.formatSchema("e.proto", `syntax = "proto3";
		message Event {
			enum Kind { NONE = 0; ORDER = 1; REFUND = 2; }
			message Line { string sku = 1; uint32 count = 2; }
			uint32 id = 1; Kind kind = 2; Kind level = 3; int32 code = 4; repeated Line line = 5;
		}`)
	p.store(p.accepted(0).Full)
	p.holds("max(id) = 4294967295 AND uniqExact(kind) = 3 AND uniqExact(level) = 3 AND countIf(code = '2147483647') = 1 FROM events",
		"max(arrayMax(line.count)) = 4294967295 AND min(length(line.sku)) = 0 FROM events")
}

func TestRefusedSaysWhy(t *testing.T) {
	for _, tc := range []struct{ format, proto, want string }{
		{format: "Morse", want: "Unknown format Morse"},
		{format: "Regexp", want: "not suitable for output"},
		{format: "Pretty", want: "Pretty"},
		{format: "Protobuf", proto: "message Event {", want: "e.proto"},
	} {
		t.Run(tc.format, func(t *testing.T) {
			p := plain(t, tc.format, flatColumns)
			if tc.proto != "" {
				p.formatSchema("e.proto", tc.proto)
			}
			got := p.build(0, 2)
			if len(got.Full)+len(got.Small) > 0 || !strings.Contains(got.Refused, tc.want) || strings.Contains(got.Refused, "chgate_0") {
				t.Errorf("got %d messages and %q, want none and %q", len(got.Full), got.Refused, tc.want)
			}
		})
	}
}
