package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"chgate/internal/project/production"
)

const surveyedSchema = `CREATE DATABASE shop;
CREATE TABLE shop.events (id UInt64, amount UInt64, note String, tags Map(String, String))
ENGINE = MergeTree PARTITION BY id % 3 ORDER BY id SETTINGS min_bytes_for_wide_part = 0;
CREATE TABLE shop.` + "`old names`" + ` (id UInt64) ENGINE = MergeTree ORDER BY id;
`

// withQueryLog gives the server a query log with the columns that a survey reads, since the embedded engine keeps none.
func (s *upServer) withQueryLog() {
	s.exec(`CREATE TABLE system.query_log (
		type Enum8('QueryStart' = 1, 'QueryFinish' = 2, 'ExceptionBeforeStart' = 3, 'ExceptionWhileProcessing' = 4) DEFAULT 2,
		event_date Date DEFAULT today() - 3, query String, query_kind LowCardinality(String) DEFAULT 'Select',
		tables Array(LowCardinality(String)) DEFAULT ['shop.events'], columns Array(LowCardinality(String)),
		user LowCardinality(String), initial_user LowCardinality(String)) ENGINE = MergeTree ORDER BY event_date`,
		`INSERT INTO system.query_log (query, columns, user) SELECT 'SELECT amount -- private text', ['shop.events.amount'], 'grafana' FROM numbers(1234)`,
		"INSERT INTO system.query_log (columns, user, initial_user) VALUES (['shop.events.`tags.keys`'], 'between_nodes', 'api')",
		`INSERT INTO system.query_log (query, query_kind, columns, user) VALUES ('INSERT INTO events FORMAT Native', 'Insert', ['shop.events.note'], 'loader')`,
		// None of these is a read of note.
		`INSERT INTO system.query_log (type, event_date, query_kind, columns, user) VALUES
			(1, today(), 'Select', ['shop.events.note'], 'api'), (2, today() - 40, 'Select', ['shop.events.note'], 'api'),
			(2, today(), 'Alter', ['shop.events.note'], 'api'), (2, today(), 'Select', ['shop.events.note'], 'backup')`)
}

func (p project) survey(dsn string) *production.Survey {
	p.t.Helper()
	wantExit(p.t, exitPass, "survey", "--dsn", dsn, "--out", filepath.Join(p.dir, "production.yml"), "--ignore-user", "backup")
	survey, err := production.Parse("production.yml", p.files()["production.yml"])
	if err != nil {
		p.t.Fatal(err)
	}
	return survey
}

// rewritten is a DSN whose queries are changed on their way to the server.
func (s *upServer) rewritten(rewrite func(sql string) string) string {
	return s.through(func(next http.Handler) *httptest.Server {
		return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			body = []byte(rewrite(string(body)))
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			next.ServeHTTP(w, r)
		}))
	}, func(_ string, send func()) { send() })
}

func TestSurvey(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", surveyedSchema)
	s := p.up()
	s.exec("INSERT INTO shop.events SELECT number, number, 'private value', map() FROM numbers(12345)")
	counted := production.Counted

	survey := p.survey(s.DSN)
	events := survey.Tables["shop.events"]
	if events.Rows != counted(13000) || events.Partitions != counted(3) || events.Columns["amount"].Bytes.N == 0 || survey.Shards != 1 {
		t.Errorf("sizes: %+v", survey)
	}
	if wantParts(t, strings.Join(survey.Missing, ""), "system.query_log"); events.Inserts.Known || events.Columns["note"].Reads.Known || survey.Days != 0 {
		t.Errorf("usage is known without a log: %+v", survey)
	}

	s.withQueryLog()
	survey = p.survey(s.through(httptest.NewServer, func(sql string, send func()) {
		if strings.Contains(sql, " FROM ") && !strings.Contains(sql, "max_memory_usage") || !onlyReads(sql) {
			t.Errorf("not a bounded read: %s", sql)
		}
		send()
	}))
	events = survey.Tables["shop.events"]
	got := []production.Count{events.Inserts, events.Columns["amount"].Reads, events.Columns["tags"].Reads, events.Columns["note"].Reads, survey.Tables["shop.old names"].Inserts}
	if diff := cmp.Diff([]production.Count{counted(1), counted(1300), counted(1), counted(0), counted(0)}, got) +
		cmp.Diff([]string{"api", "grafana", "loader"}, events.Users); diff != "" || survey.Days != 14 || len(survey.Missing) > 0 {
		t.Errorf("%s\n%+v", diff, survey)
	}
	if text := p.files()["production.yml"]; strings.Contains(text, "private") {
		t.Errorf("the file holds a query or a value:\n%s", text)
	}

	t.Run("a read-only user", func(t *testing.T) {
		if got := newProject(t).survey(s.DSN + "?readonly=1").Tables["shop.events"]; got.Columns["amount"].Reads != counted(1300) {
			t.Errorf("%+v", got)
		}
	})
	t.Run("a log that leaves queries out", func(t *testing.T) {
		for _, setting := range []string{"log_queries_probability=0.999", "log_queries=0", "log_queries_min_query_duration_ms=100"} {
			got := newProject(t).survey(s.DSN + "?" + setting).Tables["shop.events"]
			if got.Columns["note"].Reads.Known || got.Columns["amount"].Reads != counted(1300) {
				t.Errorf("%s: %+v", setting, got)
			}
		}
	})

	t.Run("a profile that leaves queries out", func(t *testing.T) {
		for user, believed := range map[string]bool{"etl": false, "backup": true} {
			survey := newProject(t).survey(s.rewritten(strings.NewReplacer("system.settings_profile_elements", "values('"+
				"user_name Nullable(String), role_name Nullable(String), profile_name Nullable(String), setting_name String, value String', "+
				"('"+user+"', NULL, NULL, 'log_queries', '0'), (NULL, NULL, 'default', 'log_queries', '1'))").Replace))
			if survey.Tables["shop.events"].Columns["note"].Reads.None() != believed {
				t.Errorf("%s: %+v", user, survey)
			}
		}
	})
	t.Run("a profile's drop limit", func(t *testing.T) {
		survey := newProject(t).survey(s.DSN + "?max_table_size_to_drop=1000000000000")
		if survey.TableDropLimit != counted(1e12) || survey.PartitionDropLimit.Known {
			t.Errorf("%+v", survey)
		}
	})
	t.Run("a settings constraint", func(t *testing.T) {
		for setting, believed := range map[string]bool{"max_threads": true, "read_overflow_mode": false} {
			got := newProject(t).survey(s.rewritten(func(sql string) string {
				if strings.Contains(sql, setting) {
					return "SELECT throwIf(1, 'constraint', toInt32(452)) SETTINGS allow_custom_error_code_in_throwif = 1"
				}
				return sql
			})).Tables["shop.events"]
			if got.Columns["amount"].Reads != counted(1300) || got.Columns["note"].Reads.None() != believed {
				t.Errorf("%s: %+v", setting, got)
			}
		}
	})

	// The one server plays three nodes: two replicas of the first shard, and the second shard.
	s.exec(`CREATE TABLE default.members ENGINE = Memory AS
		SELECT 'main' AS cluster, * FROM values('shard_num UInt32, host_address String, port UInt16, is_local UInt8', (1, 'a', 1, 1), (1, 'b', 1, 0), (2, 'c', 1, 0))`,
		// An operator lists the same nodes again as one shard. Only the macro tells which cluster the table uses.
		`INSERT INTO default.members SELECT 'all-replicated', 1, host_address, port, is_local FROM default.members`,
		`CREATE TABLE default.macros ENGINE = Memory AS SELECT 'ours' AS macro, 'main' AS substitution`,
		`CREATE TABLE default.fronts ENGINE = Memory AS
		SELECT 'shop' AS database, 'Distributed' AS engine, 'Distributed(\'{ours}\', \'shop\', \'events\')' AS engine_full`)
	standIns := strings.NewReplacer("system.clusters", "default.members", "system.macros", "default.macros",
		"system.tables WHERE engine", "default.fronts WHERE engine")
	everywhere := regexp.MustCompile(`clusterAllReplicas\('main', view\((.*)\)\) SETTINGS`)
	cluster := func(reachable ...string) string {
		return s.rewritten(func(sql string) string {
			sql = standIns.Replace(sql)
			inner := everywhere.FindStringSubmatch(sql)
			if inner == nil || len(reachable) < 3 && !strings.Contains(sql, "skip_unavailable_shards = 1") {
				return sql
			}
			var each []string
			for _, node := range reachable {
				each = append(each, strings.NewReplacer("hostName()", "'"+node+"'", "WHERE is_local", "WHERE host_address = '"+node+"'").Replace(inner[1]))
			}
			return strings.Replace(sql, inner[0], "("+strings.Join(each, " UNION ALL ")+") SETTINGS", 1)
		})
	}
	t.Run("a cluster", func(t *testing.T) {
		survey := newProject(t).survey(cluster("a", "b", "c"))
		got := survey.Tables["shop.events"]
		if survey.Shards != 2 || got.Rows != counted(25000) || got.NodeBytes != events.Bytes || got.Inserts != counted(3) || !got.Columns["note"].Reads.None() {
			t.Errorf("%+v", survey)
		}
	})
	t.Run("a node that is down", func(t *testing.T) {
		survey := newProject(t).survey(cluster("a", "c"))
		if wantParts(t, strings.Join(survey.Missing, ""), "Not every node"); survey.Tables["shop.events"].Columns["note"].Reads.Known {
			t.Errorf("%+v", survey)
		}
	})
	t.Run("a log that an upgrade renamed", func(t *testing.T) {
		s.exec("CREATE TABLE default.old_log AS system.query_log", "INSERT INTO default.old_log SELECT * FROM system.query_log",
			"ALTER TABLE system.query_log DROP PARTITION ALL",
			"INSERT INTO system.query_log (event_date, user) VALUES (today() - 1, 'api')")
		short := newProject(t).survey(s.DSN)
		wantParts(t, strings.Join(short.Missing, ""), "less than 7 days")
		if short.Days != 1 || short.Tables["shop.events"].Inserts.Known {
			t.Errorf("one day proves something: %+v", short)
		}
		s.exec("CREATE TABLE system.query_log_0 AS default.old_log", "INSERT INTO system.query_log_0 SELECT * FROM default.old_log")
		whole := newProject(t).survey(s.DSN)
		if got := whole.Tables["shop.events"]; whole.Days != 14 || got.Inserts != counted(1) || !got.Columns["note"].Reads.None() {
			t.Errorf("%+v", whole)
		}
		s.exec("ALTER TABLE system.query_log_0 DELETE WHERE event_date > today() - 30 SETTINGS mutations_sync = 1")
		if stale := newProject(t).survey(s.DSN); stale.Days != 1 {
			t.Errorf("a log that ended long ago counts: %+v", stale)
		}
	})
	t.Run("wrong names", func(t *testing.T) {
		for _, flag := range []string{"--cluster", "--database"} {
			wantParts(t, wantExit(t, exitUsage, "survey", "--dsn", s.DSN, "--out", filepath.Join(t.TempDir(), "x"), flag, "nowhere").stderr, "nowhere")
		}
	})
}

func TestFromASurveyToItsFindings(t *testing.T) {
	t.Parallel()
	base := newProject(t, "db/1_init.up.sql", surveyedSchema)
	s := base.up()
	s.exec("INSERT INTO shop.events SELECT number, number, 'text', map() FROM numbers(12345)")
	s.withQueryLog()
	base.write("chgate.yml", "production: production.yml\nheavy-mutation-bytes: 10kB\nclickhouse: ['26.3']\n")
	survey := base.survey(s.DSN)
	check := func(code int, migration string) string {
		t.Helper()
		head := newProject(t, "db/2_change.up.sql", migration)
		for name, text := range base.files() {
			head.write(name, text)
		}
		return head.want(code, "check", "--base", base.dir).stdout
	}
	const accepted = "-- chgate:allow destructive-change not needed\n"
	wantParts(t, check(exitFindings, accepted+"ALTER TABLE shop.events DROP COLUMN amount; OPTIMIZE TABLE shop.events FINAL"),
		"[column-in-use]", "1,300 reads in 14 days, by grafana", "[heavy-mutation]", "13,000 rows", "taken on "+survey.Taken.Format(time.DateOnly))
	if got := check(exitPass, accepted+"ALTER TABLE shop.events DROP COLUMN note"); strings.Contains(got, "column-in-use") {
		t.Errorf("nothing reads note:\n%s", got)
	}
}
