package deploy

import (
	"strings"
	"testing"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/process"
	"chgate/internal/project/source"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

// vetCase is statements, of which the last is refused with a message that holds refused, or accepted if that is empty.
type vetCase struct {
	sql, refused      string
	inferred, machine bool
}

func runVetCases(t *testing.T, opts sandbox.Options, cases []vetCase) {
	t.Parallel()
	opts.Kind, opts.KeepRows = sandbox.Embedded, true
	sb, err := sandbox.Start(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	defer sb.Close()
	server, err := Open(t.Context(), sb)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		d, err := server.Deploy(t.Context(), &source.Side{}, adapt.Options{})
		for sql := range strings.SplitSeq(c.sql, "; ") {
			if err != nil {
				t.Fatalf("%s: before the last statement: %v", c.sql, err)
			}
			err = d.Exec(t.Context(), source.Statement{SQL: sql, Database: "default"}, Strict)
		}
		verdict, refused := refusal.Of(err)
		switch {
		case !refused && (err != nil || c.refused != ""):
			t.Errorf("%s\ngot %v, want %q", c.sql, err, c.refused)
		case refused && (c.refused == "" || !strings.Contains(verdict.Message, c.refused) || strings.Contains(verdict.Message, "twin")):
			t.Errorf("%s\ngot %v, want %q", c.sql, err, c.refused)
		case refused && (verdict.Inferred != c.inferred || verdict.Machine != c.machine):
			t.Errorf("%s\ngot inferred %t and machine %t", c.sql, verdict.Inferred, verdict.Machine)
		}
	}
}

const (
	kafkaWith = "CREATE TABLE q (x Int8) ENGINE = Kafka('k.invalid', 't', 'g', 'CSV') SETTINGS "
	tableWith = "CREATE TABLE t (x Int8) ENGINE = MergeTree ORDER BY x SETTINGS "
	logWith   = "CREATE TABLE q (x Int8) ENGINE = FileLog('/logs/', 'CSV') SETTINGS "
	s3With    = "CREATE TABLE q (x Int8) ENGINE = S3Queue('https://s.invalid/bucket/*', NOSIGN, 'CSV') SETTINGS "
	azureWith = "CREATE TABLE q (x Int8) ENGINE = AzureQueue('https://a.invalid', 'c', '*', 'CSV') SETTINGS "
)

func TestWhatTheAdapterKeepsBackIsJudged(t *testing.T) {
	runVetCases(t, sandbox.Options{Version: "26.5"}, []vetCase{
		{sql: kafkaWith + "kafka_num_consumers = 16, kafka_poll_timeout_ms = 100, kafka_client_id = '{host}', kafka_max_block_size = '${BLOCK}'"},
		{sql: kafkaWith + "kafka_num_consumers = 0", refused: "lower than 1"},
		{sql: kafkaWith + "kafka_poll_timeout = 100", refused: "kafka_poll_timeout"},
		{sql: kafkaWith + "kafka_flush_interval_ms = 'soon'", refused: "soon"},
		{sql: kafkaWith + "kafka_num_consumers = 5000", refused: "bigger than", machine: true},
		{sql: kafkaWith + "kafka_num_consumers = 5000, kafka_max_block_size = 0", refused: "kafka_max_block_size"},
		{sql: "CREATE TABLE q (x Int8) ENGINE = Kafka('k.invalid', 't', 'g', 'CSV', '', '', 0)", refused: "lower than 1"},
		{sql: "CREATE TABLE q (x Int8) ENGINE = Kafka('k.invalid' 'x', 't', 'g', 'CSV')", refused: "Syntax error"},
		{sql: kafkaWith + "kafka_keeper_path = '/q/{uuid}', kafka_replica_name = '{replica}'"},
		{sql: kafkaWith + "kafka_keeper_path = '/q'", refused: "kafka_replica_name"},
		{sql: kafkaWith + "kafka_num_consumers = 1; ALTER TABLE q MODIFY SETTING kafka_num_consumers = 2", refused: "not supported by storage Kafka"},

		{sql: tableWith + "storage_policy = 'tiered', parts_to_throw_insert = 500, min_age_to_force_merge_seconds = 60"},
		{sql: tableWith + "disk = disk(type = s3, endpoint = 'https://s.invalid/')"},
		{sql: tableWith + "min_age_to_force_merge_secs = 60", refused: "min_age_to_force_merge_secs"},
		{sql: tableWith + "parts_to_throw_insert = 'many'", refused: "many"},
		{sql: tableWith + "storage_policy = 'tiered', disk = 'cold'", refused: "at the same time"},
		{sql: tableWith + "storage_policy = 'a'; ALTER TABLE t MODIFY SETTING storage_policy = 'b', max_parts_in_total = 5; ALTER TABLE t RESET SETTING max_parts_in_total"},
		{sql: tableWith + "storage_policy = 'a'; ALTER TABLE t MODIFY SETTING max_bytes_to_merge_at_most = 5", refused: "max_bytes_to_merge_at_most"},
		{sql: tableWith + "storage_policy = 'a'; ALTER TABLE t ADD COLUMN y Int8, FREEZE PARTITON 1", refused: "Syntax error"},
		{sql: "CREATE TABLE t (x Int8) ENGINE = Memory SETTINGS storage_policy = 'a'", refused: "storage_policy"},
		{sql: "CREATE TABLE t (x Int8, v Int8) ENGINE = ReplicatedReplacingMergeTree('/t' '{replica}', v) ORDER BY x", refused: "Syntax error"},

		{sql: "CREATE DATABASE d ENGINE = Replicated('/d', '{shard}', '{replica}')"},
		{sql: "CREATE DATABASE d ENGINE = Atomik", refused: "Atomik"},
		{sql: "CREATE TABLE b (x Int8) ENGINE = Buffer(default, t, 1, 1, 1, 1, 1, 1, 'a')", refused: "Cannot convert"},
		{sql: "CREATE TABLE p (x Int8) ENGINE = PostgreSQL('p.invalid', 'd', 't', 'u', 'secret')"},
		{sql: "CREATE TABLE p (x Int8) ENGINE = PostgreSQL('p.invalid', 'd' 't', 'u', 'secret')", refused: "Syntax error"},

		{sql: logWith + "poll_timeout_ms = 100, max_threads = 1"},
		{sql: logWith + "max_block_size = 0", refused: "max_block_size"},
		{sql: logWith + "max_threads = 5000", refused: "bigger than", machine: true},
		{sql: s3With + "mode = 'ordered', polling_min_timeout = 1", refused: "polling_min_timeout"},
		{sql: s3With + "mode = 'ordered', after_processing = 'remove'", refused: "remove"},
		{sql: s3With + "mode = 'ordered'; ALTER TABLE q MODIFY SETTING commit_on_select = 1"},
		{sql: s3With + "mode = 'ordered'; ALTER TABLE q MODIFY SETTING enable_hash_ring_filtering = 1", refused: "cannot change", inferred: true},
		{sql: azureWith + "mode = 'ordered'; ALTER TABLE q MODIFY COMMENT 'c'", refused: "has no MODIFY COMMENT", inferred: true},
	})
}

func TestTheServerJudgesAnObjectQueuesAlter(t *testing.T) {
	if !process.HasZooKeeper() {
		t.Skip("ZooKeeper is not installed")
	}
	const ordered = "mode = 'ordered', keeper_path = '/q', s3queue_buckets = 2; ALTER TABLE q "
	runVetCases(t, sandbox.Options{Version: "26.5", ObjectStore: true}, []vetCase{
		{sql: s3With + ordered + "MODIFY SETTING commit_on_select = 1, s3queue_loading_retries = 3; ALTER TABLE q RESET SETTING loading_retries"},
		{sql: s3With + ordered + "MODIFY SETTING enable_hash_ring_filtering = 1", refused: "enable_hash_ring_filtering"},
		{sql: s3With + ordered + "MODIFY SETTING keeper_path = '/other'", refused: "keeper_path"},
		{sql: s3With + ordered + "MODIFY SETTING polling_max_timeout = 1", refused: "polling_max_timeout"},
		{sql: s3With + ordered + "MODIFY COMMENT 'c'", refused: "SUPPORT_IS_DISABLED"},
		{sql: s3With + "mode = 'unordered'; ALTER TABLE q MODIFY SETTING enable_hash_ring_filtering = 1"},
		{sql: azureWith + ordered + "MODIFY SETTING commit_on_select = 1"},
		{sql: azureWith + ordered + "MODIFY SETTING tracked_files_limit = 5", refused: "tracked_files_limit", inferred: true},
	})
}

func TestAnImitatedVersionRefusesWhatItLacks(t *testing.T) {
	const (
		timed = "CREATE TABLE t (at DateTime, fine DateTime64(3), s String) ENGINE = MergeTree ORDER BY s"
		fine  = "wrap it in toDateTime()"
	)
	var cases []vetCase
	for sql, refused := range map[string]string{
		"CREATE VIEW v AS SELECT isPrime(7)":                                                                     "function 'isPrime', which came with 26.5",
		"CREATE VIEW v AS SELECT argAndMaxIf(1, 2, 1)":                                                           "function 'argAndMaxIf'",
		"CREATE TABLE highlight (isPrime UInt8 COMMENT 'isPrime(x)') ENGINE = Memory":                            "",
		"CREATE VIEW v AS SELECT toStartOfDay(now()), base64Encode('a'), COUNT(*)":                               "",
		"CREATE VIEW v AS SELECT 1 SETTINGS max_threads = 1, use_skip_indexes_on_data_read = 1":                  "setting 'use_skip_indexes_on_data_read'",
		"CREATE VIEW v AS SELECT 1 SETTINGS async_insert = 1, use_skip_indexes_if_final = 1":                     "",
		tableWith + "string_serialization_version = 'single_stream'":                                             "setting 'string_serialization_version'",
		tableWith + "replicated_deduplication_window = 5":                                                        "",
		kafkaWith + "kafka_handle_error_mode = 'stream'":                                                         "",
		kafkaWith + "kafka_handle_error_mode = 'dead_letter_queue'":                                              "dead_letter_queue",
		"CREATE DATABASE d; ALTER DATABASE d MODIFY COMMENT 'c'":                                                 "MODIFY COMMENT",
		timed + " TTL at + INTERVAL 1 DAY, toDateTime(fine) + INTERVAL 2 DAY WHERE s = ''":                       "",
		timed + " TTL at + INTERVAL 1 DAY TO VOLUME 'cold', fine + INTERVAL 2 DAY":                               fine,
		timed + "; ALTER TABLE t MODIFY TTL fine + INTERVAL 1 DAY":                                               fine,
		timed + "; ALTER TABLE t MODIFY TTL toDate(fine) + INTERVAL 1 DAY":                                       "",
		timed + "; ALTER TABLE t ADD COLUMN IF NOT EXISTS n String TTL fine + INTERVAL 1 DAY AFTER s":            fine,
		timed + "; ALTER TABLE t ADD COLUMN d MATERIALIZED toDate32(at), MODIFY TTL d":                           fine,
		timed + "; CREATE TABLE u AS t ENGINE = MergeTree ORDER BY s TTL fine":                                   fine,
		timed + "; CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY s TTL f AS SELECT s, fine AS f FROM t": fine,
		timed + " TTL at + INTERVAL 1 DAY; ALTER TABLE t MODIFY COLUMN at DateTime64(3)":                         fine,
		timed + " TTL at + INTERVAL 1 DAY; ALTER TABLE t MODIFY COLUMN fine DateTime64(6)":                       "",
	} {
		cases = append(cases, vetCase{sql: sql, refused: refused, inferred: true})
	}
	runVetCases(t, sandbox.Options{Version: "25.3"}, cases)
}
