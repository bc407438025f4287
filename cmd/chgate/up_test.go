package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"chgate/internal/engine/deploy"
)

// project is a folder of schema files.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T, nameThenText ...string) project {
	p := project{t, t.TempDir()}
	for i := 0; i < len(nameThenText); i += 2 {
		p.write(nameThenText[i], nameThenText[i+1])
	}
	return p
}

func (p project) write(name, text string) {
	p.t.Helper()
	file := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func (p project) files() map[string]string {
	p.t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(p.dir, name))
		files[name] = string(text)
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
	return files
}

func (p project) edit(name, from, to string) {
	p.t.Helper()
	text := p.files()[name]
	if !strings.Contains(text, from) {
		p.t.Fatalf("%s lacks %q:\n%s", name, from, text)
	}
	p.write(name, strings.Replace(text, from, to, 1))
}

func (p project) args(args ...string) []string {
	return append(args, "--head", p.dir, "--sandbox", "embedded")
}

// want runs a command on the project, and fails unless it ends with this code.
func (p project) want(code int, args ...string) printed {
	p.t.Helper()
	return wantExit(p.t, code, p.args(args...)...)
}

func runChgate(ctx context.Context, args ...string) printed {
	root := newRoot()
	var stdout, stderr strings.Builder
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(args)
	code := run(ctx, root)
	return printed{code, stdout.String(), stderr.String()}
}

func wantExit(t *testing.T, code int, args ...string) printed {
	t.Helper()
	got := runChgate(t.Context(), args...)
	if got.code != code {
		t.Fatalf("chgate %s: exit %d, want %d\n%s\n%s", args[0], got.code, code, got.stdout, got.stderr)
	}
	return got
}

// upServer is what chgate up has started.
type upServer struct {
	DSN    string `json:"clickhouse"`
	Native string `json:"native"`
	Broker string `json:"kafka"`

	t     *testing.T
	conn  clickhouse.Conn
	kafka *kgo.Client
}

func (p project) up() *upServer {
	t := p.t
	t.Helper()
	ctx, interrupt := context.WithCancel(context.WithoutCancel(t.Context()))
	read, write := io.Pipe()
	var log bytes.Buffer
	exit := make(chan int, 1)
	go func() {
		root := newRoot()
		root.SetOut(write)
		root.SetErr(&log)
		root.SetArgs(p.args("up"))
		exit <- run(ctx, root)
		_ = write.Close()
	}()
	t.Cleanup(func() {
		interrupt()
		if code := <-exit; code != exitPass {
			t.Errorf("up: exit %d\n%s", code, &log)
		}
	})
	s := &upServer{t: t}
	line, _ := bufio.NewReader(read).ReadBytes('\n')
	if err := json.Unmarshal(line, s); err != nil {
		t.Fatalf("up printed %q: %v", line, err)
	}
	s.connect(s.DSN)
	var err error
	s.kafka, err = kgo.NewClient(kgo.SeedBrokers(s.Broker), kgo.ProducerLinger(0))
	s.check(err)
	t.Cleanup(s.kafka.Close)
	return s
}

func (s *upServer) connect(dsn string) {
	options, err := clickhouse.ParseDSN(dsn)
	s.check(err)
	conn, err := clickhouse.Open(options)
	s.check(err)
	s.conn = conn
	s.t.Cleanup(func() { _ = conn.Close() })
}

func (s *upServer) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *upServer) exec(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		s.check(s.conn.Exec(s.t.Context(), sql))
	}
}

func (s *upServer) text(query string) string {
	s.t.Helper()
	rows, err := deploy.Rows[string](s.t.Context(), s.conn, query)
	s.check(err)
	return strings.Join(rows, "\n")
}

func (s *upServer) definitions() string {
	s.t.Helper()
	return s.text("SELECT concat(toString(uuid), create_table_query) FROM system.tables WHERE lower(database) NOT IN ('system', 'information_schema') ORDER BY 1")
}

func (s *upServer) send(topic string, messages ...string) {
	s.t.Helper()
	for _, message := range messages {
		s.check(s.kafka.ProduceSync(s.t.Context(), &kgo.Record{Topic: topic, Value: []byte(message)}).FirstErr())
	}
}

// await waits until a query gives this text.
func (s *upServer) await(query, want string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); s.text(query) != want; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s\ngives %q, want %q", query, s.text(query), want)
		}
	}
}

// through is a DSN whose statements pass through a function, which calls send to let one reach the server.
func (s *upServer) through(start func(http.Handler) *httptest.Server, pass func(sql string, send func())) string {
	return s.rewriting(start, func(sql string, send func(string)) { pass(sql, func() { send(sql) }) })
}

// rewriting is like through, and the function chooses the text that reaches the server.
func (s *upServer) rewriting(start func(http.Handler) *httptest.Server, pass func(sql string, send func(string))) string {
	address, err := url.Parse(s.DSN)
	s.check(err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address.Host})
	front := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer := httptest.NewRecorder()
		answer.Code = http.StatusBadGateway
		parameters := r.URL.Query()
		pass(parameters.Get("query")+string(body), func(sql string) {
			parameters.Del("query")
			r.URL.RawQuery, r.Body, r.ContentLength = parameters.Encode(), io.NopCloser(strings.NewReader(sql)), int64(len(sql))
			proxy.ServeHTTP(answer, r.WithContext(context.WithoutCancel(r.Context())))
		})
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	s.t.Cleanup(front.Close)
	return strings.Replace(front.URL, "://", "://"+address.User.String()+"@", 1)
}

func onlyReads(sql string) bool {
	first, _, _ := strings.Cut(sql, " ")
	return first == "SELECT" || strings.HasPrefix(first, "WITH") || first == "SHOW" || first == "DESCRIBE" || first == "CHECK"
}

const shopSchema = `CREATE DATABASE shop;
CREATE TABLE shop.queue (id UInt64, kind String)
ENGINE = Kafka SETTINGS kafka_broker_list = 'kafka.invalid:9092', kafka_topic_list = 'events',
    kafka_group_name = 'ingest', kafka_format = 'JSONEachRow', kafka_max_block_size = 1000;
CREATE TABLE shop.events (id UInt64, kind String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE shop.audit (id UInt64, position UInt64) ENGINE = MergeTree ORDER BY (id);
CREATE MATERIALIZED VIEW shop.events_mv TO shop.events AS SELECT id, kind FROM shop.queue;
CREATE MATERIALIZED VIEW shop.audit_mv TO shop.audit AS SELECT id, _offset AS position FROM shop.queue;
`

func TestUpRunsTheSchemaAsDeclared(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", shopSchema)
	s := p.up()
	s.send("events", `{"id": 7, "kind": "click"}`)
	s.await("SELECT kind FROM shop.events", "click")
	wantParts(t, s.text("SHOW CREATE TABLE shop.queue"), "'kafka.invalid:9092'", "'ingest'", "kafka_max_block_size = 1000")
	groups, err := kadm.NewClient(s.kafka).ListGroups(t.Context())
	if _, found := groups["ingest"]; err != nil || !found {
		t.Errorf("groups %v, %v: want ingest", groups.Groups(), err)
	}
	p.want(exitPass, "drift", "--dsn", s.DSN)
}

func TestUpSpeaksTheNativeProtocol(t *testing.T) {
	t.Parallel()
	s := newProject(t, "schema.sql", "CREATE TABLE t (word String) ENGINE = Memory").up()
	s.exec("INSERT INTO t VALUES ('hello')")
	dsn, err := url.Parse(s.DSN)
	s.check(err)
	s.connect((&url.URL{Scheme: "clickhouse", User: dsn.User, Host: s.Native}).String())
	if got := s.text("SELECT word FROM t"); got != "hello" {
		t.Errorf("the native port gave %q", got)
	}
}

func TestUpNamesARefusedStatement(t *testing.T) {
	t.Parallel()
	got := newProject(t, "schema.sql", "\nCREATE TABLE t (id Strin) ENGINE = Memory").want(exitFindings, "up")
	if wantParts(t, got.stderr, "schema.sql:2:", "Strin"); got.stdout != "" {
		t.Errorf("printed %q", got.stdout)
	}
}

func TestUpRunsADictionaryOnALocalTable(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", `CREATE TABLE zones (id UInt64, label String) ENGINE = MergeTree ORDER BY id;
CREATE DICTIONARY zone_names (id UInt64, label String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'zones')) LAYOUT(HASHED()) LIFETIME(300);
CREATE VIEW labelled AS SELECT dictGet('zone_names', 'label', id) AS label FROM zones;`)
	s := p.up()
	s.exec("INSERT INTO zones VALUES (1, 'north')")
	if got := s.text("SELECT label FROM labelled"); got != "north" {
		t.Errorf("the view gives %q", got)
	}
}
