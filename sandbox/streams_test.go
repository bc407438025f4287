package sandbox

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"chgate/internal/engine/process"
)

func needZooKeeper(t *testing.T) {
	t.Helper()
	if process.HasZooKeeper() {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("CI needs Debian's zookeeper package")
	}
	t.Skip("ZooKeeper is not installed")
}

func (b box) putObject(name, content string) {
	b.t.Helper()
	req, err := http.NewRequestWithContext(b.t.Context(), http.MethodPut, b.S3.Host+"/"+name, strings.NewReader(content))
	must(b.t, err)
	resp, err := http.DefaultClient.Do(req)
	must(b.t, err)
	must(b.t, resp.Body.Close())
	if resp.StatusCode != http.StatusOK {
		b.t.Fatalf("PUT %s: %s", name, resp.Status)
	}
}

// store feeds the table "sink" from the table "source".
func (b box) store(source string) {
	b.t.Helper()
	b.exec("CREATE TABLE source "+source, "CREATE MATERIALIZED VIEW sink ENGINE = MergeTree ORDER BY () AS SELECT * FROM source")
}

func TestS3QueueReadsAFile(t *testing.T) {
	needZooKeeper(t)
	start(t, Options{ObjectStore: true, KeepRows: true}).s3Queue()
}

func (b box) s3Queue() {
	b.putObject("in/1.csv", "1\n2\n")
	b.store("(id UInt8) ENGINE = S3Queue('" + b.S3.Server + "/in/*', NOSIGN, 'CSV') SETTINGS mode = 'unordered', polling_min_timeout_ms = 20")
	b.await("SELECT arraySort(groupArray(id)) FROM sink", "[1,2]")
}

func TestFileLogReadsUserFiles(t *testing.T) { start(t, Options{}).fileLog() }

func (b box) fileLog() {
	ctx := b.t.Context()
	must(b.t, b.MakeUserDir(ctx, "logs/app"))
	b.store("(id UInt8) ENGINE = FileLog('" + b.UserFiles + "/logs/app', 'CSV') SETTINGS poll_directory_watch_events_backoff_init = 20, poll_directory_watch_events_backoff_max = 20")
	must(b.t, b.WriteUserFile(ctx, "logs/app/1.csv", []byte("1\n2\n")))
	b.await("SELECT arraySort(groupArray(id)) FROM sink", "[1,2]")
	must(b.t, b.WriteUserFile(ctx, "logs/app/2.csv", []byte("3\n")))
	b.await("SELECT arraySort(groupArray(id)) FROM sink", "[1,2,3]")
	if err := b.WriteUserFile(ctx, "../users.xml", nil); err == nil {
		b.t.Error("wrote outside the folder")
	}
}

func TestFormatSchemas(t *testing.T) { start(t, Options{}).formatSchemas() }

func (b box) formatSchemas() {
	must(b.t, b.WriteFormatSchema(b.t.Context(), "shop/event.proto", []byte(`syntax = "proto3"; message Event { uint32 id = 1; }`)))
	b.want("SELECT 65 AS id FORMAT ProtobufSingle SETTINGS format_schema = 'shop/event:Event'", "\x08A")
}

func TestSchemaRegistry(t *testing.T) { start(t, Options{}).schemaRegistry() }

func (b box) schemaRegistry() {
	client, err := sr.NewClient(sr.URLs(b.Registry.Host))
	must(b.t, err)
	schema, err := client.CreateSchema(b.t.Context(), "events-value", sr.Schema{Schema: `{"type":"record","name":"e","fields":[{"name":"id","type":"int"}]}`})
	must(b.t, err)
	b.want(fmt.Sprintf("SELECT id FROM format(AvroConfluent, 'id Int32', unhex('00%08x0e')) SETTINGS format_avro_schema_registry_url = '%s'", schema.ID, b.Registry.Server), "7")
}

func TestConsumersRunWithTheRequestedDefaults(t *testing.T) {
	for version, want := range map[string]string{"25.3": "basic", "26.5": "best_effort"} {
		b := start(t, Options{Version: version, KeepRows: true})
		b.produce("times", `{"at":"2026-03-01T10:00:00Z"}`)
		b.exec("CREATE TABLE queue (at DateTime) ENGINE = Kafka('kafka.invalid', 'times', 'g', 'JSONEachRow')"+fastKafka+", kafka_handle_error_mode = 'stream'",
			"CREATE MATERIALIZED VIEW sink ENGINE = Memory AS SELECT if(_error = '', 'best_effort', 'basic') AS parser FROM queue")
		b.await("SELECT parser FROM sink", want)
	}
}

func TestOffsetResetSkipsTheBacklog(t *testing.T) {
	b := start(t, Options{OffsetReset: "latest"})
	b.produce("events", "1")
	b.store("(id UInt8) ENGINE = Kafka('kafka.invalid', 'events', 'g', 'CSV')" + fastKafka)
	eventually(t, "a new message arrives", func() bool {
		b.produce("events", "2")
		return b.text(t.Context(), "SELECT count() > 0 FROM sink") == "1"
	})
	b.want("SELECT DISTINCT id FROM sink", "2")
}

func TestKeepRows(t *testing.T) {
	b := start(t, Options{KeepRows: true})
	b.produce("events", "1,2001-01-01\n1,2001-01-01")
	b.exec("CREATE TABLE queue (id UInt8, day Date) ENGINE = Kafka('kafka.invalid', 'events', 'g', 'CSV')"+fastKafka,
		"CREATE TABLE t (id UInt8, day Date, n UInt8) ENGINE = ReplacingMergeTree ORDER BY id TTL day + 1"+
			" SETTINGS non_replicated_deduplication_window = 100, min_age_to_force_merge_seconds = 1",
		"CREATE MATERIALIZED VIEW feed TO t AS SELECT * FROM queue",
		"CREATE TABLE everywhere AS t ENGINE = Distributed('{cluster}', default, t, rand())")
	b.await("SELECT count() FROM t", "2")
	b.produce("events", "1,2001-01-01\n1,2001-01-01")
	b.await("SELECT count() FROM t", "4")
	for range 20 {
		b.exec("INSERT INTO everywhere VALUES (1, '2001-01-01', 0)")
	}
	b.exec("ALTER TABLE t UPDATE n = 1 WHERE 1", "ALTER TABLE t MODIFY COLUMN n UInt64", "ALTER TABLE t MODIFY TTL day + 2")
	b.want("SELECT count(), sum(n), uniqExact(_part) FROM everywhere", "24\t24\t22")
}

func TestManyQueues(t *testing.T) {
	b := start(t, Options{KeepRows: true})
	b.produce("events", "1")
	b.exec("CREATE TABLE sink (id UInt8) ENGINE = Memory")
	for i := range 60 {
		b.exec(fmt.Sprintf("CREATE TABLE q%d (id UInt8) ENGINE = Kafka('kafka.invalid', 'events', 'g%[1]d', 'CSV')", i)+fastKafka,
			fmt.Sprintf("CREATE MATERIALIZED VIEW v%d TO sink AS SELECT id FROM q%[1]d", i))
	}
	b.await("SELECT count() FROM sink", "60")
}

func TestTheNewestEngine(t *testing.T) {
	if os.Getenv("CHGATE_TEST_ALL_ENGINES") == "" {
		t.Skip("downloads a second engine: set CHGATE_TEST_ALL_ENGINES=1")
	}
	needZooKeeper(t)
	b := start(t, Options{Version: "26.7", KeepRows: true, ObjectStore: true})
	if !strings.HasPrefix(b.Version, "26.7.") {
		t.Errorf("got version %s", b.Version)
	}
	b.everyStream("kafka.invalid:9092")
}

func (b box) everyStream(declaredBrokers string) {
	b.roundTrip(declaredBrokers)
	b.formatSchemas()
	b.schemaRegistry()
	b.fileLog()
	b.exec("DROP TABLE sink", "DROP TABLE source")
	b.s3Queue()
}
