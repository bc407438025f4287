package adapt

import (
	"strings"
	"testing"
	"time"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

func newAdapter(opts Options) *Adapter {
	return New(Target{
		Engines:        []string{"MergeTree", "ReplicatedMergeTree", "Memory", "Null", "Kafka", "URL", "File", "Executable", "PostgreSQL", "Distributed", "TimeSeries"},
		TableFunctions: []string{"url", "s3", "file", "remote", "cluster", "executable", "numbers", "format", "null"},
		Cluster:        "sandbox", Broker: "broker.sandbox:9092", Registry: "http://registry.sandbox",
	}, &source.Side{}, opts)
}

func run(a *Adapter, sql string) *Prepared {
	p := a.Prepare(source.Statement{SQL: sql, Database: "shop"})
	a.Done(p, "")
	return p
}

// Each statement names an outside address, path or program with the word "outside", or holds the secret "hunter2".
func TestNothingOutsideIsRun(t *testing.T) {
	for _, sql := range []string{
		"CREATE TABLE t (x Int8) ENGINE = URL('http://outside.invalid', CSV)",
		"CREATE TABLE t (x Int8) ENGINE = File(CSV, '/outside')",
		"CREATE TABLE t (x Int8) ENGINE = Executable('outside.sh', CSV)",
		"CREATE TABLE t (x Int8) ENGINE = PostgreSQL('outside.invalid', 'd', 't', 'u', 'hunter2')",
		"CREATE TABLE t (`set` Int8) ORDER BY set ENGINE = URL('http://outside.invalid', CSV)",
		"CREATE TABLE t ENGINE = TimeSeries DATA ENGINE = URL('http://outside.invalid', CSV)",
		"CREATE TABLE t (x Int8) AS url('http://outside.invalid', CSV)",
		"CREATE TABLE t (x Int8) ENGINE = MergeTree ORDER BY x SETTINGS disk = disk(type = s3, endpoint = 'http://outside.invalid/')",
		"CREATE TABLE t (x Int8) ENGINE = Distributed(c, d, t, (SELECT 1 FROM url('http://outside.invalid')))",
		"CREATE TABLE t (x String DEFAULT file('/outside')) ENGINE = Memory",
		"CREATE TABLE t (x Int8) ENGINE = Kafka('outside.invalid', 't', 'g', 'AvroConfluent') SETTINGS format_avro_schema_registry_url = 'http://u:hunter2@outside.invalid'",
		"CREATE TABLE t (x Int8) ENGINE = Kafka('outside.invalid', 't', 'g', 'CSV') SETTINGS input_format_record_errors_file_path = '/outside', kafka_sasl_password = 'hunter2'",
		"CREATE TABLE t (x Int8) ENGINE = Kafka('b', 't', 'g', 'Protobuf') SETTINGS kafka_schema = '../../outside/a.proto:A'",
		"CREATE TABLE t (x Int8) ENGINE = Kafka SETINGS kafka_sasl_password = 'hunter2'",
		"CREATE TABLE t (x Int8) ENGINE = RabbitMQ SETTINGS rabbitmq_address = 'amqp://u:hunter2@outside.invalid', rabbitmq_format = 'CSV'",
		"CREATE TABLE t (x Int8) ENGINE = S3Queue('http://outside.invalid/b/*', 'key', 'hunter2', 'CSV')",
		"CREATE DATABASE d ENGINE = PostgreSQL('outside.invalid', 'd', 'u', 'hunter2')",
		"CREATE DICTIONARY d (x UInt64) PRIMARY KEY x SOURCE(EXECUTABLE(command 'outside' format 'CSV')) LAYOUT(FLAT()) LIFETIME(0)",
		"CREATE DICTIONARY d (x UInt64) PRIMARY KEY x SOURCE(CLICKHOUSE(host 'outside.invalid' password 'hunter2' table 't')) LAYOUT(FLAT()) LIFETIME(0)",
		"CREATE DICTIONARY d (x UInt64) PRIMARY KEY x SOURCE(CLICKHOUSE(query 'SELECT * FROM url(''http://outside.invalid'')')) LAYOUT(FLAT()) LIFETIME(0)",
		"CREATE DICTIONARY d (`set` UInt64) PRIMARY KEY set SOURCE(HTTP(url 'http://outside.invalid' format 'CSV')) LAYOUT(FLAT()) LIFETIME(0)",
		"CREATE DICTIONARY d (x UInt64) PRIMARY KEY x SOURCE(NULL()) LAYOUT(SSD_CACHE(PATH '/outside')) LIFETIME(0)",
		"CREATE VIEW v AS SELECT * FROM s3('http://outside.invalid/b', 'key', 'hunter2', 'CSV', 'x Int8')",
		"CREATE VIEW v AS SELECT * FROM `remote`('outside.invalid', d.t)",
		"CREATE VIEW v AS SELECT * FROM format(Values, '((SELECT 1 FROM url(''http://outside.invalid'')))')",
		"CREATE VIEW v AS SELECT * FROM format(Protobuf, '') SETTINGS format_schema = '/outside.proto:A'",
		"CREATE FUNCTION f AS () -> file('/outside')",
		"CREATE NAMED COLLECTION c AS url = 'http://outside.invalid', password = 'hunter2'",
		"CREATE USER u IDENTIFIED BY 'hunter2'",
		"ALTER TABLE known MODIFY SETTING storage_policy = 'p', DELETE WHERE x IN (SELECT 1 FROM url('http://outside.invalid'))",
		"ALTER TABLE known FETCH PARTITION 1 FROM '/outside'",
		"INSERT INTO known SELECT * FROM executable('outside.sh', CSV, 'x Int8')",
		"INSERT INTO known FROM INFILE '/outside'",
		"INSERT INTO FUNCTION file('/outside', CSV) SELECT 1",
		"SELECT 1 INTO OUTFILE '/outside'",
		"BACKUP TABLE known TO File('/outside')",
	} {
		a := newAdapter(Options{Mode: Flowing})
		run(a, "CREATE TABLE known (x Int8) ENGINE = MergeTree ORDER BY x")
		p := a.Prepare(source.Statement{SQL: sql, Database: "shop"})
		for _, trial := range a.Trials(p) {
			sent, onlyParsed := trial.Setup+trial.SQL, strings.HasPrefix(trial.SQL, "SELECT formatQuery(")
			if strings.Contains(sent, "hunter2") || !onlyParsed && strings.Contains(sent, "outside") {
				t.Errorf("%s\nis tried as\n%s", sql, sent)
			}
		}
		if strings.Contains(p.Run, "hunter2") || !p.SyntaxOnly && strings.Contains(p.Run, "outside") {
			t.Errorf("%s\nis sent as\n%s", sql, p.Run)
		}
	}
}

func TestLocalStatementsRunAsWritten(t *testing.T) {
	for _, sql := range []string{
		"CREATE TABLE url (file String, engine String, INDEX url (file) TYPE set(1)) ENGINE = MergeTree ORDER BY engine COMMENT 'select from url(x)'",
		"CREATE MATERIALIZED VIEW v TO s3 (x Int8) AS SELECT number AS x FROM numbers(3)",
		"INSERT INTO url (file) VALUES ('a')",
	} {
		if p := run(newAdapter(Options{}), sql); p.SyntaxOnly || p.Run != sql {
			t.Errorf("%s\nbecomes\n%s (only parsed: %t)", sql, p.Run, p.SyntaxOnly)
		}
	}
}

func TestAdaptingKeepsLineNumbers(t *testing.T) {
	const sql = "CREATE TABLE t\nON CLUSTER\nmain (x Int8)\nENGINE = ReplicatedMergeTree(\n'/a',\n'b')\nORDR BY x"
	if p := run(newAdapter(Options{}), sql); strings.Count(p.Run, "\n") != 6 || !strings.HasSuffix(p.Run, "\nORDR BY x") {
		t.Errorf("got\n%s", p.Run)
	}
}

func TestTheLedgerFollowsAlterAndRename(t *testing.T) {
	a := newAdapter(Options{})
	run(a, "CREATE TABLE t ON CLUSTER main (x Int8, d Date) ENGINE = ReplicatedMergeTree('/a', 'b') ORDER BY x TTL d TO VOLUME 'cold' SETTINGS storage_policy = 'old'")
	a.Begin(&source.Side{})
	run(a, "ALTER TABLE t MODIFY SETTING storage_policy = 'new'")
	run(a, "RENAME TABLE t TO u")
	stored := ddl.Parse("CREATE TABLE shop.u (x Int8, d Date) ENGINE = MergeTree ORDER BY x TTL d TO VOLUME 'default'", "").Object
	o := a.Restore([]*ddl.Object{stored}).Get(stored.Name)
	const want = "CREATE TABLE shop.u ON CLUSTER main ( x Int8, d Date ) ENGINE = ReplicatedMergeTree('/a', 'b') ORDER BY x TTL d TO VOLUME 'cold' SETTINGS storage_policy = 'new'"
	if got := strings.Join(strings.Fields(o.SQL()), " "); got != want || o.RenamedFrom.Object != "t" {
		t.Errorf("got %s, renamed from %s", got, o.RenamedFrom)
	}
}

func TestFrozen(t *testing.T) {
	got := Frozen("SELECT now(), now('UTC'), now64(6), today(), t.now(), rand(), 'now()'", time.Unix(100, 0))
	const want = "SELECT toDateTime(100), toDateTime(100, 'UTC'), toDateTime64(100, 6), toDate(100), t.now(), toUInt32(0), 'now()'"
	if got != want {
		t.Errorf("got %s", got)
	}
}
