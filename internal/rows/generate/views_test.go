package generate

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"chgate/internal/model/schema"
	"chgate/sandbox"
)

// insertCounter counts the attempts that Build makes.
type insertCounter struct {
	driver.Conn
	inserts int
}

func (c *insertCounter) Exec(ctx context.Context, sql string, args ...any) error {
	c.inserts++
	return c.Conn.Exec(ctx, sql, args...)
}

// buildCounting also gives the number of inserts, which is two where nothing had to be searched for.
func (p *pipeline) buildCounting() (Batches, int) {
	p.t.Helper()
	conn := &insertCounter{Conn: p.sb.Conn}
	batches, err := Build(p.t.Context(), &sandbox.Sandbox{Conn: conn, Registry: p.sb.Registry}, p.Queue, 5000, 2)
	must(p.t, err)
	if batches.Refused != "" {
		p.t.Fatal(batches.Refused)
	}
	return batches, conn.inserts
}

const filterColumns = `id UInt64, kind String, amount Int32, ratio Float64, at DateTime, ms UInt64, day Date, ok Bool, note Nullable(String),
	level Enum8('low' = 1, 'mid' = 2, 'high' = 3), tags Array(String), attrs Map(String, String), pair Tuple(a UInt8, b String), raw String`

func TestBothSidesOfEachFilter(t *testing.T) {
	const now = "toDateTime('2040-06-15 12:00:00')"
	for _, filter := range []string{
		"kind = 'click'", "kind != 'beat'", "'click' = lower(kind)", "kind IN ('a', 'b')", "kind NOT IN ('a', 'b')", "(kind, amount) IN (('a', 1), ('b', 2))",
		"kind LIKE 'a\\\\_%z'", "kind NOT ILIKE '%BOT%'", "startsWith(kind, 'x.') AND endsWith(kind, '.y')", "match(kind, '^[0-9]{3}-(a|b)+$')",
		"position(kind, 'needle') > 0", "hasToken(kind, 'word')", "length(kind) = 2", "empty(kind)", "kind != ''",
		"amount < 0", "amount BETWEEN 5 AND 7", "amount > 1000000 OR NOT ok", "amount % 10 = 3", "ratio > 0 AND ratio < 1", "amount / 100 = 7",
		"at > " + now + " - INTERVAL 1 HOUR", "at < '2020-01-01 00:00:00'", "day < toDate(" + now + ") - 7", "toDateTime(intDiv(ms, 1000)) > subtractMinutes(" + now + ", 5)",
		"NOT ok", "ok = true", "note IS NULL", "ifNull(note, '') = 'x'", "level = 'low'", "level > 2",
		"has(tags, 'vip')", "hasAny(tags, ['a', 'b'])", "has(['a', 'b'], kind)", "empty(tags)", "arrayExists(t -> t LIKE 'x%', tags)", "tags[3] = 'c'",
		"attrs['env'] = 'prod'", "mapContains(attrs, 'env')", "pair.a = 7", "pair.2 = 'x'",
		"multiIf(amount < 0, 'debit', amount = 0, 'none', 'credit') = 'none'", "CASE kind WHEN 'a' THEN 1 ELSE 0 END = 1",
		"JSONExtractString(raw, 'a', 'b') = 'x' AND JSONExtractInt(raw, 'n') < 0", "JSONHas(raw, 'a')", "JSONExtractBool(raw, 'ok') = 0",
		"JSON_VALUE(raw, '$.a[1].b') = 'x'", "simpleJSONExtractString(raw, 'a') = 'x'", "JSONExtractRaw(raw, 'a') = 'true'",
	} {
		t.Run(filter, func(t *testing.T) {
			t.Parallel()
			p := apply(t, "JSONEachRow", "CREATE TABLE queue ("+filterColumns+`) ENGINE = Null;
				CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT id FROM queue WHERE `+filter)
			batches, inserts := p.buildCounting()
			if inserts != 2 {
				t.Errorf("took %d inserts", inserts)
			}
			p.store(batches.Small[1])
			p.holds("count() = 2 FROM events")
			p.store(batches.Full)
			p.holds(fmt.Sprintf("count() BETWEEN 3 AND %d FROM events", len(batches.Full)-1))
		})
	}
}

func TestATestOfTextPinsNoTextThatTheTypeRefuses(t *testing.T) {
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UInt64, session UUID, ip IPv6) ENGINE = Null;
		CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT id FROM queue WHERE toString(session) != '' AND toString(ip) != 'none'`)
	if _, inserts := p.buildCounting(); inserts != 2 {
		t.Errorf("took %d inserts", inserts)
	}
}

func TestPayloadSuitsTheViews(t *testing.T) {
	const recent = " BETWEEN '2040-06-15 08:00:00' AND '2040-06-15 12:00:00'"
	for _, tc := range []struct{ name, format, queue, events, query, holds string }{
		{"parsed", "JSONAsString", "raw String", "id UUID, kind String, at DateTime",
			`SELECT toUUID(JSONExtractString(raw, 'id')) AS id, JSONExtractString(raw, 'body', 'kind') AS kind,
			parseDateTimeBestEffort(JSONExtractString(raw, 'at')) AS at FROM queue WHERE kind IN ('order', 'refund')`, "notEmpty(id) AND at" + recent},
		{"cast by the target", "JSONEachRow", "id String, ip String, level String, n String, at UInt32", "id UUID, ip IPv4, level Enum8('a' = 1, 'b' = 2), n UInt16, at DateTime",
			"SELECT * FROM queue", "notEmpty(id) AND n > 0 AND at" + recent},
		{"aliases and subqueries", "RawBLOB", "raw String", "id UInt64, at DateTime64(3), price Decimal(18, 2)",
			`WITH JSONExtractRaw(raw, 'payload', 'after') AS body, rows AS (SELECT body AS b, raw FROM queue AS q WHERE JSONExtractString(q.raw, 'op') = 'c')
			SELECT JSONExtractUInt(b, 'id') AS id, fromUnixTimestamp64Milli(JSONExtractInt(b, 'ms')) AS at, toDecimal64(JSON_VALUE(b, '$.price'), 2) AS price
			FROM (SELECT * EXCEPT raw FROM rows)`, "id > 0 AND price > 0 AND at" + recent},
		{"arrays", "JSONAsString", "raw String", "id UUID, counts Array(UInt8), n UInt8",
			`SELECT toUUID(JSONExtractString(line, 'id')) AS id, arrayMap(x -> toUInt8(x), JSONExtract(raw, 'counts', 'Array(String)')) AS counts,
			JSONExtract(raw, 'more', 'Tuple(n UInt8)').n AS n FROM queue ARRAY JOIN JSONExtractArrayRaw(raw, 'lines') AS line`, "notEmpty(id) AND counts[1] > 0 AND n > 0"},
		{"subcolumns", "JSONAsObject", "j JSON", "id UUID, n Int64, kind String",
			"SELECT toUUID(j.user.id::String) AS id, j.n.:Int64 AS n, toString(j.kind) AS kind FROM queue WHERE kind = 'a'", "notEmpty(id) AND n > 0"},
		{"times", "CSV", "ns UInt64, a String, b String, ms String", "id DateTime64(9), a DateTime, b DateTime, ms DateTime",
			`SELECT toDateTime64(ns / 1000000000, 9) AS id, parseDateTime(a, '%d/%m/%Y %H:%i:%s') AS a,
			parseDateTimeInJodaSyntax(b, 'yyyyMMdd''T''HHmmss') AS b, toDateTime(toUInt64(ms) / 1000) AS ms FROM queue`,
			"id" + recent + " AND a" + recent + " AND b" + recent + " AND ms" + recent},
		{"the table's own columns", "JSONAsString", "raw String", "raw String, id UUID MATERIALIZED JSONExtractString(raw, 'id')",
			"SELECT raw FROM queue", "notEmpty(id)"},
		{"a union", "JSONEachRow", "a String, b String, _topic String MATERIALIZED '$topic'", "id UUID",
			"SELECT toUUID(a) AS id FROM queue WHERE _topic = '$topic' UNION ALL SELECT toUUID(b) FROM queue WHERE a = ''", "notEmpty(id)"},
		{"a generator by trial", "JSONEachRow", "a String, b String, c String, kind String", "id UUID, b UInt32, c IPv4, kind String",
			"SELECT toUUID(substring(a, 1, 36)) AS id, toUInt32(concat(b, '0')) AS b, toIPv4(concat(c, '')) AS c, kind FROM queue", "b > 0 AND kind LIKE 'kind-%'"},
		{"a filter by trial", "JSONEachRow", "id UInt64, url String, path String", "id UInt64",
			"SELECT id FROM queue WHERE protocol(url) = 'https' AND id > 0", "id > 0"},
		{"a constant by trial", "JSONEachRow", "id UInt64, path String", "id UInt64",
			"SELECT id FROM queue WHERE substring(path, 1, 4) = '/api'", "id > 0"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			p := apply(t, tc.format, "CREATE TABLE queue ("+tc.queue+") ENGINE = Null;\nCREATE TABLE events ("+tc.events+
				") ENGINE = MergeTree ORDER BY id;\nCREATE MATERIALIZED VIEW feed TO events AS "+tc.query)
			batches, _ := p.buildCounting()
			p.store(slices.Concat(batches.Small...))
			p.holds("count() >= 2 AND uniqExact(id) = count() AND min(" + tc.holds + ") FROM events")
		})
	}
}

const routed = `CREATE TABLE queue (raw String, _error String MATERIALIZED '') ENGINE = Null;
	CREATE MATERIALIZED VIEW errors ENGINE = Memory AS SELECT _error AS error FROM queue WHERE length(_error) > 0;
	CREATE TABLE parsed (kind String, body String, amount Int64) ENGINE = Null;
	CREATE MATERIALIZED VIEW parse TO parsed AS SELECT JSONExtractString(raw, 'kind') AS kind, JSONExtractRaw(raw, 'body') AS body,
		JSONExtractInt(raw, 'amount') AS amount FROM queue WHERE empty(_error);
	CREATE MATERIALIZED VIEW orders ENGINE = Memory AS SELECT toUUID(JSONExtractString(body, 'id')) AS id, amount FROM parsed WHERE kind = 'order';
	CREATE MATERIALIZED VIEW refunds ENGINE = Memory AS SELECT amount FROM parsed WHERE kind = 'refund';
	CREATE MATERIALIZED VIEW totals ENGINE = SummingMergeTree ORDER BY kind AS
		SELECT kind, sum(amount) AS total, countIf(amount = 42) AS answers FROM parsed GROUP BY kind`

func TestChainReachesEverySink(t *testing.T) {
	p := apply(t, "JSONAsString", routed)
	batches, inserts := p.buildCounting()
	// One row for each of the two routes, and one that the conditional total counts.
	if inserts != 2 || len(batches.Small[0]) != 3 {
		t.Errorf("took %d inserts, for small batches of %d", inserts, len(batches.Small[0]))
	}
	p.store(batches.Small[0])
	p.holds("count() = 2 FROM orders", "count() = 1 FROM refunds", "count() = 2 AND sum(answers) = 1 FROM totals")
	p.store(batches.Full)
	p.holds("max(amount) = 9223372036854775807 FROM orders", "min(amount) = -9223372036854775808 FROM refunds", "sum(answers) = 1 FROM totals")
}

func TestOtherSideAddsOnlyItsFilters(t *testing.T) {
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UInt64, kind String, raw String) ENGINE = Null;
		CREATE MATERIALIZED VIEW base ENGINE = Memory AS SELECT * FROM queue;
		CREATE MATERIALIZED VIEW head ENGINE = Memory AS SELECT id, toUInt32OrZero(kind) AS n FROM queue WHERE JSONExtractString(raw, 'env') = 'prod'`)
	both := p.Schema
	p.Schema = both.Only(func(o *schema.Object) bool { return o.Name.Object != "head" })
	p.OtherSchema = both.Only(func(o *schema.Object) bool { return o.Name.Object != "base" })
	batches := p.accepted(1)
	p.Schema = both
	p.store(batches.Small[0])
	p.holds("count() = 1 AND max(n) = 0 FROM head", "countIf(raw LIKE 'raw-%') = 1 FROM base")
}

func TestLongListOfExclusions(t *testing.T) {
	var ids []string
	for i := range 2000 {
		ids = append(ids, fmt.Sprint(firstNumber+5000+i))
	}
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UInt64, kind String) ENGINE = Null;
		CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT id FROM queue WHERE id NOT IN (`+strings.Join(ids, ", ")+")")
	batches, inserts := p.buildCounting()
	if inserts != 2 {
		t.Errorf("took %d inserts", inserts)
	}
	p.store(batches.Small[1])
	p.holds("uniqExact(id) = 2 FROM events")
}

func TestSampleByHashReachesItsSink(t *testing.T) {
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UUID) ENGINE = Null;
		CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT id FROM queue WHERE cityHash64(id) % 10 = 0`)
	p.store(p.accepted(0).Full)
	p.holds("count() > 0 FROM events")
}

func TestViewThatAlwaysThrowsIsRefused(t *testing.T) {
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UInt64, kind String) ENGINE = Null;
		CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT id, throwIf(length(kind) >= 0, 'no entry') AS x FROM queue`)
	if got := p.build(0, 1); len(got.Full) > 0 || !strings.Contains(got.Refused, "no entry") {
		t.Errorf("got %+v", got)
	}
}

func TestQueuesThatShareASinkDoNotConfuseEachOther(t *testing.T) {
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UInt64, url String) ENGINE = Null;
		CREATE TABLE events (id UInt64) ENGINE = Memory;
		CREATE MATERIALIZED VIEW feed TO events AS SELECT id FROM queue WHERE protocol(url) = 'https'`)
	want := p.accepted(1)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			got, err := Build(t.Context(), p.sb, p.Queue, 0, 1)
			if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Batches{})); diff != "" || err != nil {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
	group.Wait()
}

func TestSamples(t *testing.T) {
	p := apply(t, "JSONAsString", routed)
	const (
		order    = `{"kind": "order", "body": {"id": "00000000-0000-4000-8000-000000000001"}}`
		badOrder = `{"kind": "order", "body": {"id": "7"}}`
		refund   = `{"kind": "refund"}`
		beat     = `{"kind": "beat"}`
	)
	messages := func(all ...string) (out [][]byte) {
		for _, m := range all {
			out = append(out, []byte(m))
		}
		return out
	}
	p.Samples = messages(beat, `{"kind": `, beat, " ", badOrder, beat, refund, beat, order, refund)
	few := messages(beat, beat, order, refund)
	got := p.build(0, 2)
	if diff := cmp.Diff([][][]byte{few, few}, got.Small); diff != "" {
		t.Error(diff)
	}
	// The built messages follow the filters, and take the values of the samples where those say nothing.
	want := append(lines(messages(beat, beat, beat, refund, beat, order, refund)),
		`{"kind":"order","body":{"id":"00000000-0000-4000-8000-000000000001"}}`, `{"kind":"refund","body":{"id":"00000000-0000-4000-8000-000000000001"}}`)
	if diff := cmp.Diff(want, lines(got.Full)); diff != "" {
		t.Error(diff)
	}
	if len(got.BadSamples) != 2 || got.BadSamples[0].Index != 1 || got.BadSamples[1].Index != 4 || !slices.Equal(lines(got.Broken), []string{`{"kind":`}) {
		t.Errorf("bad samples are %+v, and broken ones %q", got.BadSamples, got.Broken)
	}

	p.Samples = messages(badOrder)
	if got := p.build(0, 2); len(got.Full) < 4 || !strings.Contains(got.BadSamples[0].Why, "UUID") {
		t.Errorf("got %+v", got)
	}

	p.Samples = slices.Repeat(messages(beat), maxSamples+1)
	if got := len(p.build(0, 0).Full); got != maxSamples {
		t.Errorf("got %d samples", got)
	}
}

func TestDocsShowTheMessageOfTheirExample(t *testing.T) {
	page, err := os.ReadFile("../../../docs/checks.md")
	must(t, err)
	block := func(language string) string {
		_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
		code, _, _ := strings.Cut(rest, "```")
		return code
	}
	p := apply(t, "JSONAsString", "CREATE TABLE queue (raw String) ENGINE = Null;\nCREATE MATERIALIZED VIEW events ENGINE = Memory AS "+block("sql"))
	if got := string(p.accepted(0).Full[0]); got != block("json") {
		t.Errorf("the first message is %s", got)
	}
}
