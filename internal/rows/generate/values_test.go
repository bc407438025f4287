package generate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// everyType pairs a type with what must be true of its column v, over a full batch.
var everyType = [][2]string{
	{"UInt8", "min(v) = 0 AND max(v) = 255"},
	{"Int16", "min(v) = -32768 AND max(v) = 32767"},
	{"Int64", "min(v) = -9223372036854775808 AND max(v) = 9223372036854775807"},
	{"UInt128", "max(v) = bitNot(toUInt128(0))"},
	{"Int256", "min(v) = bitNot(max(v)) AND max(v) > 5e76"},
	{"Float32", "min(toFloat64(v) = toFloat64(toString(v))) AND min(v) < -1e7"},
	{"Float64", "max(v) > 1e99 AND max(v < 1 AND v > 0 AND toFloat32(v) != v)"},
	{"BFloat16", "toFloat32(min(v)) = -256"},
	{"Decimal(9, 2)", "toString(max(v)) = '9999999.99' AND toString(min(v)) = '-9999999.99'"},
	{"Decimal(3, 3)", "toString(max(v)) = '0.999'"},
	{"Decimal(76, 30)", "length(toString(max(v))) = 77"},
	{"Bool", "uniqExact(v) = 2"},
	{"String", "min(length(v)) = 0 AND max(length(v)) > 255 AND max(length(v) > lengthUTF8(v) AND v LIKE '%\"%')"},
	{"FixedString(4)", "min(empty(v)) = 0 AND max(empty(v))"},
	{"LowCardinality(Nullable(String))", "max(v IS NULL) AND max(v = '')"},
	{"Enum8('it\\'s' = -3, 'b' = 1, 'c' = 2, 'd' = 3, 'e' = 4, 'f' = 5, 'g' = 6)", "uniqExact(v) = 7"},
	{"UUID", "max(empty(v)) AND max(toString(v) LIKE 'ffffffff%')"},
	{"IPv4", "toString(max(v)) = '255.255.255.255'"},
	{"IPv6", "toString(min(v)) = '::' AND toString(max(v)) LIKE 'ffff:%:ffff'"},
	{"Date", "toString(min(v)) = '1970-01-01' AND toString(max(v)) = '2149-06-06'"},
	{"Date32", "toYear(min(v)) = 1900 AND toYear(max(v)) > 2200"},
	{"DateTime", "toUInt32(min(v)) = 0 AND toUInt32(max(v)) = 4294967295"},
	{"DateTime('Asia/Tokyo')", "countIf(toDateTime('2040-06-15 12:00:00', 'UTC') - v BETWEEN 1 AND 60) > 1"},
	{"DateTime64(9, 'UTC')", "toYear(min(v)) = 1900 AND max(toString(v) LIKE '%.123456789')"},
	{"Time", "toString(max(v)) = '999:59:59'"},
	{"Time64(3)", "toString(max(v)) = '999:59:59.999'"},
	{"Array(Array(Nullable(Int8)))", "max(empty(v)) AND max(v = [[], []]) AND max(has(v[1], NULL)) AND max(has(v[1], -128))"},
	{"Map(String, UInt16)", "max(empty(v)) AND max(has(mapValues(v), 65535))"},
	{"Map(UInt8, Array(Date))", "max(length(v)) = 1"},
	{"Tuple(UInt8, String)", "max(v.1) = 255"},
	{"Tuple(a Nullable(UInt8), `b c` Tuple(d DateTime64(3)))", "max(v.a IS NULL) AND max(v.a) = 255"},
	{"Variant(Array(UInt8), String, UInt64)", "uniqExact(variantType(v)) = 4"},
	{"Dynamic", "uniqExact(dynamicType(v)) >= 5"},
	{"JSON", "max(length(JSONAllPaths(v))) > 1 AND min(length(JSONAllPaths(v))) = 0"},
	{"JSON(max_dynamic_paths = 8, a.b UInt8, SKIP z)", "max(v.a.b) = 255"},
	{"Point", "max(v.1) > 1e99"},
	{"MultiPolygon", "max(length(v[1][1])) = 2"},
	{"LineString", "max(length(v)) = 2"},
	{"Geometry", "max(v IS NOT NULL)"},
	{"QBit(Float32, 3)", "count() > 0"},
	{"SimpleAggregateFunction(max, Int32)", "max(v) = 2147483647"},
}

func allTypes() (columns string, checks []string) {
	list := []string{"id UInt64", "n Nested(a UInt8, b String)"}
	checks = []string{"max(empty(n.a)) AND max(has(n.a, 255)) FROM events"}
	for i, tc := range everyType {
		list = append(list, fmt.Sprintf("c%d %s", i, tc[0]))
		checks = append(checks, fmt.Sprintf("%s FROM (SELECT c%d AS v FROM events)", tc[1], i))
	}
	return strings.Join(list, ", "), checks
}

func TestEveryTypeReachesItsBoundaries(t *testing.T) {
	columns, checks := allTypes()
	p := plain(t, "JSONEachRow", columns)
	full := p.accepted(0).Full
	if len(full) < 6 || len(full) > 20 {
		t.Errorf("the full batch has %d messages", len(full))
	}
	p.consume(full)
	p.holds(checks...)
}

func TestSeedCoversEveryType(t *testing.T) {
	columns, checks := allTypes()
	p := apply(t, "", "CREATE TABLE events ("+columns+`, total AggregateFunction(sum, UInt32), hits AggregateFunction(count),
		last AggregateFunction(argMax, String, DateTime), spread AggregateFunction(quantiles(0.5, 0.9), Float64),
		some AggregateFunction(uniqIf, String, UInt8), sums AggregateFunction(sumMap, Array(UInt8), Array(UInt64)),
		twice UInt64 MATERIALIZED id * 2, other ALIAS id) ENGINE = AggregatingMergeTree ORDER BY id`)
	p.seed("events")
	p.holds(slices.DeleteFunc(checks, func(sql string) bool { return strings.Contains(sql, "2040-06-15") })...)
	p.holds("uniqExact(id) = count() AND countMerge(hits) = count() AND sumMerge(total) > 4294967295 AND argMaxMerge(last) != '' FROM events")
}

func TestSeedLeavesOutWhatIsRefused(t *testing.T) {
	p := apply(t, "", `CREATE TABLE queue (id UInt64, kind Enum8('a' = 1, 'b' = 2, 'c' = 3)) ENGINE = Null;
		CREATE MATERIALIZED VIEW own ENGINE = MergeTree ORDER BY id AS SELECT id, kind FROM queue;
		CREATE TABLE events (id UInt64, n Int32, size UInt32, sign Int8, at DateTime, share Int64 MATERIALIZED intDiv(100, size),
			CONSTRAINT positive CHECK n > 0) ENGINE = CollapsingMergeTree(sign) ORDER BY id TTL at + INTERVAL 1 DAY`)
	for _, name := range []string{"own", "events"} {
		p.seed(name)
	}
	p.holds("uniqExact(kind) = 3 FROM own",
		"max(n) = 2147483647 AND max(size) = 4294967295 AND min(sign) = 1 AND uniqExact(id) = count() AND toYear(min(at)) = 2032 AND toYear(max(at)) = 2040 FROM events")
}

func TestOrdinaryRowsAreUnique(t *testing.T) {
	p := plain(t, "JSONEachRow", "id UInt32, other UInt32, kind LowCardinality(String), code FixedString(3), price Decimal(6, 4), u UUID, at DateTime, ip IPv6")
	var messages [][]byte
	for _, first := range []int{0, 5000} {
		messages = slices.Concat(messages, slices.Concat(p.build(first, 10).Small...))
	}
	p.store(messages)
	p.holds("count() = 40 AND min(id != other) AND min(id) >= 1000 AND max(toFloat64OrNull(kind)) IS NULL FROM events",
		"max(at) < '2040-06-15 12:00:00' AND min(at) > '2040-06-15 10:00:00' FROM events")
	for _, c := range p.Table.Columns {
		p.holds(fmt.Sprintf("uniqExact(%s) = 40 FROM events", c.Name))
	}
}

func TestKeysSignsAndTTL(t *testing.T) {
	p := apply(t, "JSONEachRow", `CREATE TABLE queue (id UInt64, amount UInt32, at DateTime64(3), seen DateTime, s Int8, gone UInt8) ENGINE = Null;
		CREATE TABLE events (key UInt64, amount UInt32, day DateTime64(3), seen DateTime, sign Int8)
			ENGINE = CollapsingMergeTree(sign) ORDER BY key TTL toDate(day) + INTERVAL 1 DAY;
		CREATE TABLE latest (id UInt64, seen DateTime, gone UInt8) ENGINE = ReplacingMergeTree(seen, gone) ORDER BY id;
		CREATE MATERIALIZED VIEW a TO events AS SELECT id AS key, amount, at AS day, seen, s AS sign FROM queue;
		CREATE MATERIALIZED VIEW b TO latest AS SELECT id, seen, gone FROM queue`)
	p.store(slices.Concat(p.build(0, 0).Full, p.build(5000, 0).Full))
	p.holds("uniqExact(key) = count() AND min(key) = 0 AND max(key) = 18446744073709551615 AND max(amount) = 4294967295 FROM events",
		"groupUniqArray(sign) = [1] AND groupUniqArray(toYear(day)) = [2040] AND toYear(min(seen)) = 1970 FROM events",
		"max(toString(day) LIKE '%.123') FROM events", "max(gone) = 0 FROM latest")
}

func TestRefusedValuesCostNoOthers(t *testing.T) {
	p := apply(t, "CSV", `CREATE TABLE queue (id UInt64, parts Int32, amount Int32, price Float64, note Nullable(String), memo Nullable(String)) ENGINE = Null;
		CREATE TABLE events (id UInt64, share Int64, parts Int32, amount Int32, price Decimal(9, 2), note String, memo Nullable(String),
			CONSTRAINT short CHECK sipHash64(note) != sipHash64('')) ENGINE = MergeTree ORDER BY id;
		CREATE MATERIALIZED VIEW feed TO events AS SELECT *, intDiv(100, throwIf(parts < 0) + parts) AS share FROM queue`)
	p.consume(p.accepted(0).Full)
	p.holds("min(parts) > 0 AND max(parts) = 2147483647 AND min(amount) = -2147483648 AND max(amount) = 2147483647 FROM events",
		"min(length(note)) > 0 AND max(length(note)) > 255 AND max(memo IS NULL) AND max(memo = '') AND min(price) = 0.12 FROM events")
}

func TestBigEnumIsCapped(t *testing.T) {
	var members []string
	for i := range 1000 {
		members = append(members, fmt.Sprintf("'m%d' = %d", i, i))
	}
	p := plain(t, "TSV", "id UInt64, kind Enum16("+strings.Join(members, ", ")+")")
	full := p.accepted(0).Full
	if len(full) < maxEnumMembers || len(full) > maxEnumMembers+10 {
		t.Errorf("the full batch has %d messages", len(full))
	}
}

func TestCancelledBuildIsAnError(t *testing.T) {
	p := plain(t, "JSONEachRow", flatColumns)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if batches, err := Build(ctx, p.sb, p.Queue, 0, 1); err == nil {
		t.Errorf("got no error, and %+v", batches)
	}
}

func BenchmarkBuild(b *testing.B) {
	p := plain(b, "JSONEachRow", flatColumns)
	for b.Loop() {
		p.accepted(8)
	}
}

func TestAwkwardColumnNames(t *testing.T) {
	p := apply(t, "JSONEachRow", "CREATE TABLE queue (`from` String, `名前` String, `種類` String, `a b?` UInt32, `it's` String, `limit` Int8) ENGINE = Null;\n"+
		"CREATE MATERIALIZED VIEW events ENGINE = Memory AS SELECT `from`, `名前`, `種類`, toUUID(`it's`) AS id FROM queue WHERE `a b?` = 7 AND `limit` < 0")
	batches, inserts := p.buildCounting()
	if inserts != 2 {
		t.Errorf("took %d inserts", inserts)
	}
	p.consume(batches.Small[0])
	p.holds("count() = 2 AND min(`名前` != `種類`) FROM events")
}
