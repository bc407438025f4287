package secret

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"chgate/internal/sql/lex"
)

// In these statements, each secret is written as «secret».
var statements = []string{
	"ENGINE = Kafka SETTINGS kafka_sasl_username = 'app', kafka_sasl_password = '«it\\'s»'",
	`ENGINE = Kafka SETTINGS KAFKA_SASL_PASSWORD = "«p»"`,
	"ENGINE = Kafka SETTINGS kafka_sasl_password = '${PASSWORD}', kafka_ssl_key_password = ''",
	"ENGINE = Kafka SETTINGS format_avro_schema_registry_url = 'https://app:«app»@registry.invalid'",
	"ENGINE = NATS SETTINGS nats_token = '«t»', nats_password = '«p»', nats_credential_file = '/etc/nats.creds'",
	"ENGINE = RabbitMQ SETTINGS rabbitmq_address = 'amqp://guest:«p@ss»@mq.invalid:5672/', rabbitmq_password = '«p»'",
	"ENGINE = RabbitMQ SETTINGS rabbitmq_address = 'amqp://guest:${PASSWORD}@mq.invalid/'",
	"ENGINE = S3Queue('https://s.invalid/*', 'id', '«k»', 'CSV')",
	"ENGINE = S3Queue('https://s.invalid/*', 'id', '«k»', '«t»', 'CSV', 'gzip')",
	"ENGINE = S3Queue('https://s.invalid/*', NOSIGN, 'CSV', 'gzip')",
	"ENGINE = S3Queue('https://s.invalid/*', 'CSV', 'gzip')",
	"ENGINE = S3Queue(lake, secret_access_key = '«k»', format = 'CSV')",
	"ENGINE = S3Queue('https://s.invalid/*?X-Amz-Signature=«s»&v=1', 'CSV', headers('Authorization' = '«b»'))",
	"ENGINE = AzureQueue('AccountName=a;AccountKey=«k==»;BlobEndpoint=https://a.invalid/', 'in', '*', 'CSV')",
	"ENGINE = AzureQueue('https://a.invalid', 'in', '*', 'a', '«k»', 'CSV')",
	"ENGINE = AzureQueue('https://a.invalid', 'in', '*', 'CSV', 'none', 'a', '«k»')",
	"ENGINE = MySQL('db.invalid', 'd', 't', 'u', '«p»')",
	"CREATE DATABASE d ENGINE = MySQL('db.invalid', 'd', 'u', '«p»')",
	"CREATE DATABASE d ENGINE = PostgreSQL('db.invalid', 'd', 'u', '«p»', 'public')",
	"CREATE DATABASE d ENGINE = PostgreSQL('db.invalid', 'd', 'u', '«p»', 'public', 1)",
	"ENGINE = PostgreSQL('db.invalid', 'd', 't', 'u', '«p»', 'public')",
	"ENGINE = MongoDB('mongodb://u:«p»@db.invalid/d', 'c')",
	"ENGINE = Redis('r.invalid', 0, '«p»')",
	"ENGINE = ODBC('DSN=d;UID=u;PWD=«p»', 'd', 't')",
	"CREATE DICTIONARY d (id UInt64, name String DEFAULT '?') SOURCE(MYSQL(USER 'u' PASSWORD '«p»'))",
	"CREATE DICTIONARY d (id UInt64) SOURCE(HTTP(url 'https://d.invalid' headers(header(name 'API-KEY' value '«k»'))))",
	"CREATE NAMED COLLECTION c AS host = 'db.invalid', password = '«p»', `kafka.sasl_password` = '«q»'",
	"CREATE USER u IDENTIFIED WITH sha256_password BY '«p»' DEFAULT ROLE r",
	"SELECT * FROM remote('h.invalid', d.t, 'u', '«p»')",
	"SELECT * FROM remoteSecure('h.invalid', 'd', 't', 'u', '«p»')",
	"SELECT * FROM s3Cluster('main', 'https://s.invalid/*', 'id', '«k»', 'CSV') WHERE token = 'abc'",
	"SELECT decrypt('aes-256-gcm', body, '«k»', iv) FROM t",
	"SELECT password = 'x', extract(url, 'token=([a-z]+)') FROM t ORDER BY 'a'",
	"CREATE TABLE t (password String COMMENT 'hashed', token String DEFAULT 'none', k Enum8('secret' = 1)) ENGINE = Memory",
	"CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id COMMENT 'see https://wiki.invalid:8443/a@b'",
	"ALTER TABLE t DELETE WHERE token = 'abc'",
}

func TestFindAndHideCredentials(t *testing.T) {
	marked := regexp.MustCompile(`«[^»]*»`)
	for _, statement := range statements {
		sql := strings.NewReplacer("«", "", "»", "").Replace(statement)
		if got, want := HideCredentials(sql), marked.ReplaceAllString(statement, Hidden); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if got, want := len(Find(lex.Code(sql))), strings.Count(statement, "«"); got != want {
			t.Errorf("%s: %d secrets, want %d", sql, got, want)
		}
	}
}

// A statement is searched before the server has judged it, so it may end anywhere.
func TestHideIsStableOnCutStatements(t *testing.T) {
	for _, statement := range slices.Concat(statements, privateStatements) {
		for _, token := range lex.Code(statement) {
			if once := Hide(statement[:token.End()]); Hide(once) != once {
				t.Errorf("%s is hidden again as %s", once, Hide(once))
			}
		}
	}
}

func TestHideValue(t *testing.T) {
	for _, c := range [][3]string{
		{"kafka_sasl_password", "p", Hidden},
		{"kafka_sasl_password", "{{ .PASSWORD }}", "{{ .PASSWORD }}"},
		{"kafka_sasl_password", "", ""},
		{"session_token", "t", Hidden},
		{"kafka_group_name", "token", "token"},
		{"connection_string", "AccountName=a;AccountKey=k;SharedAccessSignature=s", "AccountName=a;AccountKey=[HIDDEN];SharedAccessSignature=[HIDDEN]"},
	} {
		if got := HideValue(c[0], c[1]); got != c[2] {
			t.Errorf("%s = %s is shown as %s", c[0], c[1], got)
		}
	}
}
