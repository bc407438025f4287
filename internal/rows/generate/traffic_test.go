package generate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"chgate/internal/sql/ddl"
)

func TestMessagesGetThroughLookups(t *testing.T) {
	const tables = `CREATE TABLE queue (id UInt64, team UInt32, mail String, raw String) ENGINE = Null;
		CREATE TABLE teams (team UInt32, name String, org UInt64, active UInt8) ENGINE = MergeTree ORDER BY team;
		CREATE TABLE orgs (org UInt64, code String) ENGINE = Memory;
		CREATE TABLE joined (team UInt32, name String) ENGINE = Join(ANY, LEFT, team);
		CREATE TABLE members (team UInt32) ENGINE = Set;
		CREATE VIEW renamed AS SELECT team AS t FROM teams;
		CREATE DICTIONARY names (team UInt64, name String, active UInt8) PRIMARY KEY team SOURCE(CLICKHOUSE(HOST '127.0.0.1' DB '$topic' TABLE 'teams')) LAYOUT(HASHED()) LIFETIME(0);
		CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT id FROM queue AS q `
	for _, rest := range []string{
		"JOIN teams USING team",
		"JOIN teams AS t ON t.name = lower(q.mail) AND t.team = JSONExtractUInt(raw, 'team') WHERE t.active = 1",
		"JOIN (SELECT team AS x FROM teams WHERE name LIKE 'a%') AS t ON x = q.team",
		"JOIN teams AS t ON t.team = q.team JOIN orgs AS o ON o.org = t.org WHERE toUUID(code) != toUUID('00000000-0000-0000-0000-000000000000')",
		"JOIN renamed ON t = team", ", teams AS t WHERE t.team = q.team", "LEFT ANTI JOIN teams USING team",
		"WHERE team IN (SELECT team FROM teams WHERE active = 0)", "WHERE (team, mail) IN (SELECT team, name FROM teams)",
		"WHERE team NOT IN (SELECT team FROM teams)", "WHERE team IN $topic.members",
		"WHERE dictHas('$topic.names', toUInt64(team))", "WHERE NOT dictHas('$topic.names', toUInt64(team))",
		"WHERE dictGet('$topic.names', 'name', toUInt64(team)) = 'core'", "WHERE joinGet('$topic.joined', 'name', team) != ''",
	} {
		t.Run(rest, func(t *testing.T) {
			t.Parallel()
			p := apply(t, "JSONEachRow", tables+rest)
			batches := p.accepted(2)
			if len(batches.Lookups) == 0 {
				t.Fatal("no rows to look up")
			}
			p.store(batches.Small[1])
			p.holds("count() = 2 FROM events")
			p.store(batches.Full)
			p.holds(fmt.Sprintf("uniqExact(id) BETWEEN 4 AND %d FROM events", len(batches.Full)-1))
		})
	}
}

func TestOnlyTheDictionariesOfFedViewsAreLoadedAhead(t *testing.T) {
	var dictionaries []string
	for _, name := range []string{"named", "name", "`in default`", "of_idle_view", "unused"} {
		dictionaries = append(dictionaries, "CREATE DICTIONARY "+name+" (id UInt64, name String) PRIMARY KEY id "+
			"SOURCE(CLICKHOUSE(HOST '127.0.0.1' DB '$topic' TABLE 'teams')) LAYOUT(HASHED()) LIFETIME(0)")
	}
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UInt64) ENGINE = Null;
		CREATE TABLE teams (id UInt64, name String) ENGINE = Memory;
		`+strings.Join(dictionaries, ";\n")+`;
		CREATE TABLE events (id UInt64, team String DEFAULT dictGet('$topic.in default', 'name', id)) ENGINE = Memory;
		CREATE MATERIALIZED VIEW fed TO events AS SELECT id FROM queue WHERE dictHas('named', id);
		CREATE MATERIALIZED VIEW idle ENGINE = Memory AS SELECT id FROM teams WHERE dictHas('of_idle_view', id)`)
	must(t, loadDictionariesOf(t.Context(), p.sb, p.downstream()))
	const want = "in default\nnamed"
	if got := p.ask("SELECT name FROM system.dictionaries WHERE database = currentDatabase() AND status = 'LOADED' ORDER BY name"); got != want {
		t.Errorf("loaded %q, want %q", got, want)
	}
}

func TestViewThatJoinsItsOwnSource(t *testing.T) {
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UInt64, name String) ENGINE = MergeTree ORDER BY id;
		CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT q.id AS id FROM queue AS q
		JOIN (SELECT id FROM queue WHERE position(name, 'currency') > 0) AS c ON c.id = q.id WHERE position(name, 'revenue') > 0`)
	p.store(p.accepted(1).Small[0])
	p.holds("count() > 0 FROM events")
}

func TestFilledLookupIsLeftAlone(t *testing.T) {
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UInt64) ENGINE = Null;
		CREATE TABLE users (id UInt64) ENGINE = Memory;
		CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT id FROM queue JOIN users USING id`)
	p.Filled = []ddl.Name{{Database: p.database, Object: "users"}}
	p.accepted(1)
	p.holds("count() = 0 FROM users")
}

func TestClientsCanInsertTheMessages(t *testing.T) {
	wide := []string{"id UInt64"}
	for i := range 100 {
		wide = append(wide, fmt.Sprintf("c%d Nullable(String)", i))
	}
	for _, table := range []string{
		"(" + strings.Join(wide, ", ") + ") ENGINE = MergeTree ORDER BY id",
		"(id UUID, n Nested(k String, v Int8), j JSON, m Map(String, Array(Date)), t DateTime DEFAULT now(), e String EPHEMERAL, l UInt64 MATERIALIZED length(e)) ENGINE = ReplacingMergeTree ORDER BY id",
		"(day Date, kind Enum8('a' = 1, 'b' = 2), u AggregateFunction(uniq, String), c AggregateFunction(count), s SimpleAggregateFunction(sum, UInt64)) ENGINE = AggregatingMergeTree ORDER BY (day, kind)",
		"(at DateTime, v Int32) ENGINE = ReplacingMergeTree ORDER BY toStartOfHour(at)",
	} {
		t.Run(table[:20], func(t *testing.T) {
			t.Parallel()
			p := apply(t, "JSONEachRow", "CREATE TABLE queue "+table)
			p.WantsOdd = true
			batches, inserts := p.buildCounting()
			if inserts != 3 || len(batches.Odd) < 2 {
				t.Errorf("took %d inserts, for %d odd messages", inserts, len(batches.Odd))
			}
			p.exec("TRUNCATE TABLE queue")
			messages := slices.Concat(batches.Full, batches.Small[0], batches.Small[1])
			p.exec(insertInto(p.Table) + "FORMAT JSONEachRow\n" + string(bytes.Join(messages, nil)))
			p.exec("OPTIMIZE TABLE queue FINAL")
			p.holds(fmt.Sprintf("count() = %d FROM queue", len(messages)))
		})
	}
}

func lines(messages [][]byte) []string {
	var all []string
	for _, m := range messages {
		all = append(all, strings.TrimSpace(string(m)))
	}
	return all
}

func TestOddMessagesAreThoseThatTheViewsSurvive(t *testing.T) {
	for format, want := range map[string][]string{
		"JSONEachRow": {`{"id":1007,"url":null,"parts":1207}`, `{"id":null,"url":"url-1008","parts":1208}`, `{"id":1009,"parts":1209}`, `{"url":"url-1010","parts":1210}`},
		"CSV":         {`1007,\N,1207`, `\N,"url-1008",1208`},
		"Parquet":     nil,
	} {
		p := apply(t, format, `CREATE TABLE queue (id UInt64, url String, parts UInt64) ENGINE = Null;
			CREATE MATERIALIZED VIEW events ENGINE = MergeTree ORDER BY id AS SELECT id, url, intDiv(1, parts) AS x FROM queue`)
		p.WantsOdd, p.WantsBroken = true, true
		batches := p.accepted(0)
		if diff := cmp.Diff(want, lines(batches.Odd)); diff != "" || len(batches.Broken) != 1 {
			t.Errorf("%s: %d broken messages, and\n%s", format, len(batches.Broken), diff)
		}
	}
}

func TestMembersThatOnlyTheFormatSchemaHas(t *testing.T) {
	p := apply(t, "ProtobufSingle", `CREATE TABLE queue (id UInt64, a Enum8('NONE' = 0, 'ORDER' = 1), b String, c String) ENGINE = Null;
		CREATE TABLE events (id UInt64, b Enum8('NONE' = 0, 'REFUND' = 2), c String) ENGINE = Memory;
		CREATE MATERIALIZED VIEW feed TO events AS SELECT id, b, c FROM queue`)
	p.formatSchema("e.proto", `syntax = "proto3";
		message Event { enum Kind { NONE = 0; ORDER = 1; REFUND = 2; } uint64 id = 1; Kind a = 2; Kind b = 3; Kind c = 4; }`)
	var got []string
	for _, m := range p.accepted(0).Members {
		got = append(got, m.Column+" "+m.Name)
	}
	if diff := cmp.Diff([]string{"a REFUND", "b ORDER"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTameTakesOutOnlyTheExtremeAtFault(t *testing.T) {
	const queue = "CREATE TABLE queue (id UInt64, a UInt64, b UInt64) ENGINE = Null"
	batches := apply(t, "JSONEachRow", queue).accepted(0)
	head := apply(t, "JSONEachRow", queue+`;
		CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT accurateCast(a, 'UInt32') AS x, intDiv(1, b) AS y FROM queue`)
	tamed, err := batches.ReplaceRefusedExtremes(t.Context(), newCodec(head.sb, head.Queue).insert, false)
	must(t, err)
	const top = "18446744073709551615"
	if len(tamed) != 1 || tamed[0].Column != "a" || tamed[0].Value != top || bytes.Count(tamed[0].New, []byte(top)) != 1 {
		t.Errorf("got %+v", tamed)
	}
}
