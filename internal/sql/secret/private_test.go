package secret

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// In these statements, each private part is written as «part».
var privateStatements = []string{
	"ENGINE = URL('https://f.invalid/«hooks/T1»?key=«k»&format=csv&«bare»', JSONEachRow, 'gzip', headers('X-Own' = '«h»'))",
	"ENGINE = URL('https://«token»@f.invalid/', 'CSV')",
	"ENGINE = URL('https://f.invalid/«a?to=me@x.invalid&key=k»', 'CSV')",
	"ENGINE = URL('https://f.invalid/?key=${KEY}', 'CSV')",
	"ENGINE = MongoDB('mongodb://u:«a/b@c»@m.invalid/db?tlsPhrase=«p»', 'c')",
	"ENGINE = S3('https://s.invalid/b/a?c/*.csv', '«id»', '«k»', 'CSV', extra_credentials(role_arn = '«r»'))",
	"ENGINE = S3Queue('https://s.invalid/b/*', NOSIGN, 'CSV') SETTINGS mode = 'ordered', keeper_path = '/q', buckets = 4",
	"ENGINE = AzureQueue('AccountName=a;Novel=«n»;BlobEndpoint=https://a.invalid/x', 'in', '*', 'CSV')",
	"ENGINE = ODBC('DSN=d;UID=u;Passphrase=«{a;b}»', 'd', 't')",
	"ENGINE = MySQL('db.invalid', 'd', 't', 'u', '«p»')",
	"ENGINE = PostgreSQL('db.invalid', 'd', 't', 'u', '«p»', 'public')",
	"CREATE DATABASE d ENGINE = DataLakeCatalog('https://c.invalid/', '«u»', '«p»') SETTINGS catalog_type = 'rest', auth_header = '«h»'",
	"ENGINE = Kafka('k.invalid:9092', 't', 'g', 'CSV') SETTINGS kafka_num_consumers = 2, kafka_novel = '«n»' COMMENT 'a = b'",
	"ENGINE = Kafka SETTINGS kafka_security_protocol = 'sasl_ssl', kafka_handle_error_mode = 'stream', date_time_input_format = 'basic'",
	"ENGINE = NATS SETTINGS nats_url = 'n.invalid:4222', nats_subjects = 'a', nats_seed = '«s»'",
	"CREATE TABLE t (a UInt8) ENGINE = NotYetInvented('«a»', 7, 'Parquet', login = '«b»') SETTINGS pin = '«c»'",
	"CREATE TABLE t (a UInt8) ENGINE = MergeTree ORDER BY a SETTINGS disk = disk(type = 's3', endpoint = 'https://s.invalid/b/', kms = '«k»')",
	"CREATE TABLE t AS notYetInvented('«a»')",
	"CREATE NAMED COLLECTION c AS host = 'h.invalid', port = 5432, pass = '«p»' NOT OVERRIDABLE, private_key_pem = '«k»', flag = 1",
	"ALTER NAMED COLLECTION c SET pass = '«p»', url = 'https://s.invalid/b/*.csv' DELETE other",
	"ALTER TABLE q MODIFY SETTING after_processing = 'move', after_processing_move_access_key_id = '«id»'",
	"CREATE DICTIONARY d (id UInt64) SOURCE(MYSQL(port 3306 replica(host 'h.invalid' phrase '«p»') db currentDatabase() auth '«a»')) LIFETIME(9)",
	"CREATE DICTIONARY d (id UInt64) SOURCE(EXECUTABLE(command '«fetch --key k»' format 'TSV'))",
	"CREATE DICTIONARY d (id UInt64) SOURCE(CLICKHOUSE(QUERY 'SELECT id FROM t WHERE kind=1' DB 'shop'))",
	"SELECT * FROM t JOIN notYetInvented('«a»', 'id UInt64, v String') USING id",
	"SELECT HMAC('sha256', mail, '«k»'), HMAC('sha256', mail, own_key) FROM t",
	"INSERT INTO FUNCTION urlCluster('main', 'https://f.invalid/?k=«k»', 'CSV') SELECT 'a'",

	"CREATE TABLE url (a String DEFAULT 'x') ENGINE = ReplicatedMergeTree('/t/{shard}', '{replica}') SETTINGS storage_policy = 'cold'",
	"CREATE TABLE d AS t ENGINE = Distributed('main', 'shop', 't', cityHash64('x', id))",
	"CREATE VIEW v AS SELECT engine = upper('a'), trim(BOTH 'x' FROM lower('b')) FROM other(kind = 'c') ARRAY JOIN splitByChar(',', s)",
	"SELECT * FROM merge('shop', '^t'), file('a.csv') SETTINGS join_algorithm = 'hash'",
	"ALTER TABLE t UPDATE kafka_note = 'x' WHERE engine = lower('A')",
}

func TestAllIsHiddenThatIsNotKnownToBeHarmless(t *testing.T) {
	marked := regexp.MustCompile(`«[^»]*»`)
	for _, statement := range privateStatements {
		sql := strings.NewReplacer("«", "", "»", "").Replace(statement)
		if got, want := Hide(sql), marked.ReplaceAllString(statement, Hidden); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, statement := range statements {
		if got := Hide(statement); strings.Contains(got, "«") {
			t.Errorf("a credential is left in %s", got)
		}
	}
}

func TestAValueWithoutQuotesIsHidden(t *testing.T) {
	for _, sql := range []string{
		"SOURCE(MYSQL(user u password 4711abc db d))",
		"SOURCE(MYSQL(user u password = 4711 db d))",
		"CREATE NAMED COLLECTION c AS pin = 4711",
		"ENGINE = Kafka SETTINGS kafka_sasl_password = p4711",
		"ENGINE = MySQL('db.invalid', d, t, u, `4711`)",
	} {
		if got := Hide(sql); strings.Contains(got, "4711") || strings.Count(got, Hidden) != 1 {
			t.Errorf("%s is shown as %s", sql, got)
		}
	}
}

func TestAMaskFollowsValuesIntoAReport(t *testing.T) {
	mask := NewMask([]Replacement{
		{Value: "it's pepper", Shown: "${SALT}"}, {Value: "eu", Shown: "${REGION}"},
		{Value: "UTC", Shown: "${ZONE}", Holder: "datetime#0"}, {Value: "events", Shown: "${TOPIC}"},
	}, nil, []string{"CREATE TABLE events (at DateTime DEFAULT now('UTC'))"})

	const sql = `SELECT 'eu', 'europe', eu, 'a it\'s pepper', now('UTC'), x::DateTime('UTC'), 'events' FROM events`
	const want = `SELECT '${REGION}', 'europe', eu, 'a ${SALT}', now('UTC'), x::DateTime('${ZONE}'), '${TOPIC}' FROM events`
	if got := mask.SQL(sql); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	type finding struct{ Rule, Cause, After string }
	got := struct{ Findings []finding }{[]finding{{"eu", `the queue "eu" of events got it's pepper1 from 'it\'s pepper'`, "eu"}}}
	mask.Report(&got)
	if diff := cmp.Diff([]finding{{"eu", `the queue "${REGION}" of events got ${SALT}1 from '${SALT}'`, "${REGION}"}}, got.Findings); diff != "" {
		t.Error(diff)
	}
	if err := mask.Error(errors.Join(io.EOF, errors.New("it's pepper"))); !errors.Is(err, io.EOF) || strings.Contains(err.Error(), "pepper") {
		t.Errorf("the masked error is %v", err)
	}
}
