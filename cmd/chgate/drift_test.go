package main

import (
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"chgate/internal/commands/live"
	"chgate/report"
)

// everyKind is spelled as people write, and not as the server does.
const everyKind = `create database shop comment 'the shop';
USE shop;
create function double_it as x -> x*2;
CREATE NAMED COLLECTION brokers AS kafka_broker_list = 'kafka.invalid:9092', kafka_format = 'CSV';
create table queue (id BIGINT, note TEXT) engine Kafka('kafka.invalid:9092', 'events', 'g-{table}', CSV)
  settings format_csv_delimiter = ';', kafka_thread_per_consumer = true, kafka_max_block_size = 0x10,
  format_csv_null_representation = '\\N', kafka_sasl_password = 'hunter2hunter2', kafka_client_id = 'a b';
create table shared_queue (id UInt64) engine Kafka(brokers, kafka_topic_list = 'more', kafka_group_name = 'more');
create table events (id Int64, note String default 'a b' codec(ZSTD), tags Nested(k String, v String), at DateTime,
  index by_note note type bloom_filter granularity 2, projection by_at (select * order by at), constraint positive check id > -1)
  engine MergeTree partition by toYYYYMM(at) order by (id) ttl at + interval 30 day comment 'it''s here';
create materialized view events_mv to events as select id, note, now() at from queue where note != 'x  y';
create materialized view totals engine SummingMergeTree order by id as select id, count() n from events group by id;
create materialized view hourly refresh every 1 hour engine Memory empty as select count() n from events;
create view doubled as select double_it(id) d, '{{ not a variable' t from events;
create view sealed as select encrypt('aes-128-ecb', note, 'sixteen-byte-key') e from events;
create table everywhere as events engine Distributed(chgate, currentDatabase(), events, id%2);
create dictionary notes (id UInt64, note String) primary key id
  source(clickhouse(table 'events' db 'shop' password 'dictionary-password')) layout(flat) lifetime(0);
create table "odd/name" ("a b" String) engine Log;
`

var everySecret = []string{"hunter2hunter2", "sixteen-byte-key", "dictionary-password"}

// upAsWritten runs the statements as a client would, with none of the sandbox's adaptations.
// The server's configuration sends every Kafka table to the sandbox's broker.
func upAsWritten(t *testing.T, script string) *upServer {
	s := newProject(t, "schema.sql", "CREATE DATABASE IF NOT EXISTS default").up()
	s.runScript(script)
	return s
}

func wantNoSecret(t *testing.T, texts ...string) {
	t.Helper()
	for _, secret := range everySecret {
		if text := strings.Join(texts, "\n"); strings.Contains(text, secret) {
			t.Errorf("%s shows in:\n%s", secret, text)
		}
	}
}

func driftOf(p project, code int, args ...string) live.Drift {
	p.t.Helper()
	got := p.want(code, append([]string{"drift", "--format", "json"}, args...)...)
	wantNoSecret(p.t, got.stdout, got.stderr)
	var drift live.Drift
	if err := json.Unmarshal([]byte(got.stdout), &drift); err != nil {
		p.t.Fatal(err, got.stdout)
	}
	return drift
}

func TestDrift(t *testing.T) {
	s := upAsWritten(t, everyKind)
	dsn := s.through(httptest.NewTLSServer, func(sql string, send func()) {
		if wantNoSecret(t, sql); !onlyReads(sql) {
			t.Errorf("drift sent %s", sql)
		}
		send()
	})
	wantParts(t, newProject(t, "schema.sql", everyKind).want(exitError, "drift", "--dsn", dsn).stderr, "certificate")
	dsn += "?skip_verify=true"

	t.Run("spelling alone", func(t *testing.T) {
		respelled := strings.NewReplacer("= true", "= 1", "order by (id)", "ORDER BY `id`", "Kafka('kafka.invalid:9092', 'events', 'g-{table}', CSV)\n  settings",
			"Kafka SETTINGS kafka_format = 'CSV', kafka_group_name = 'g-{table}', kafka_topic_list = 'events', kafka_broker_list = 'kafka.invalid:9092',",
			"hunter2hunter2", "another", "';'", `'\x3B'`, "\n", "\r\n")
		for _, text := range []string{everyKind, respelled.Replace(everyKind)} {
			var gaps []string
			for _, gap := range driftOf(newProject(t, "schema.sql", text), exitPass, "--dsn", dsn).NotCompared {
				gaps = append(gaps, gap.Object+" "+gap.Field)
			}
			want := []string{"brokers kafka_broker_list", "brokers kafka_format", "shop.notes a secret in the source", "shop.queue kafka_sasl_password", "shop.sealed a secret in the query"}
			if diff := cmp.Diff(want, gaps); diff != "" {
				t.Errorf("not compared (-want +got):\n%s", diff)
			}
		}
	})

	t.Run("meaning", func(t *testing.T) {
		p := newProject(t, "schema.sql", strings.NewReplacer("';'", "','", "= true", "= false", `'\\N'`, `'\\\\N'`, "client_id = 'a b'", "client_id = 'a  b'",
			"'x  y'", "'x y'", "default 'a b'", "default 'a b '", "note TEXT", "note Nullable(String)", "id%2", "id%3", "lifetime(0)", "lifetime(5)", "x*2", "x*3",
			`"odd/name"`, "missing").Replace(everyKind))
		var got []string
		for _, change := range driftOf(p, exitFindings, "--dsn", dsn).Changes {
			parts := []string{change.Object + " " + string(change.Class)}
			for _, detail := range change.Details {
				parts = append(parts, detail.Field)
			}
			got = append(got, strings.Join(parts, ", "))
		}
		want := []string{
			"double_it metadata, query", "shop.doubled metadata, query", "shop.events metadata, default of note", "shop.events_mv metadata, query",
			"shop.everywhere replace, engine, default of note", "shop.missing create", "shop.notes replace, definition",
			"shop.queue replace, type of note, format_csv_delimiter, kafka_thread_per_consumer, format_csv_null_representation, kafka_client_id",
			"shop.odd/name drop",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("changes (-want +got):\n%s", diff)
		}
		driftOf(p, exitPass, "--dsn", dsn, "--ignore", "shop.*,shop.odd/*,double_it")
	})

	t.Run("a variable", func(t *testing.T) {
		p := newProject(t, "schema.sql", strings.Replace(everyKind, "'g-{table}'", "'${CHGATE_TEST_GROUP}'", 1))
		wantParts(t, p.want(exitPass, "drift", "--dsn", dsn).stdout, "kafka_group_name was not compared: the environment has no CHGATE_TEST_GROUP")
		t.Setenv("CHGATE_TEST_GROUP", "it's another")
		t.Setenv("CHGATE_DSN", dsn)
		wantParts(t, p.want(exitFindings, "drift").stdout, "schema.sql:5: shop.queue differs", "declared: ${CHGATE_TEST_GROUP}", "server:   ${CHGATE_TEST_GROUP_ON_SERVER}")
	})

	t.Run("a detached view", func(t *testing.T) {
		s.exec("DETACH TABLE shop.events_mv")
		wantParts(t, newProject(t, "schema.sql", everyKind).want(exitFindings, "drift", "--dsn", dsn).stdout, "shop.events_mv differs", "server:   detached")
	})

	t.Run("a schema that does not apply", func(t *testing.T) {
		drift := driftOf(newProject(t, "schema.sql", everyKind+"create table broken (x Strin) engine Log"), exitError, "--dsn", dsn)
		if wantParts(t, drift.Error, "schema.sql:21"); drift.Verdict != report.Errored {
			t.Errorf("verdict %s", drift.Verdict)
		}
	})
}

func TestADSNsPasswordIsNeverPrinted(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", "CREATE DATABASE shop")
	s := p.up()
	_, address, _ := strings.Cut(s.DSN, "@")
	for dsn, code := range map[string]int{
		"http://default:hunter2hunter2@" + address:                               exitError,
		"http://" + address + "?password=hunter2hunter2":                         exitError,
		"https://default:hunter2hunter2@" + address:                              exitError,
		"clickhouse://default:hunter2hunter2@" + address + "?dial_timeout=200ms": exitError,
		"http://default:hunter2hunter2%zz@" + address:                            exitUsage,
		"default:hunter2hunter2@" + address:                                      exitUsage,
	} {
		got := p.want(code, "drift", "--dsn", dsn)
		wantNoSecret(t, got.stdout, got.stderr)
	}
}
