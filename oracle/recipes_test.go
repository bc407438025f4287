package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A recipe writes a migration that people take for harmless. It first adds to the shop what the migration needs.
// Whatever takes the place of a table or column X is called X_something.
type recipe struct {
	name  string
	write func(*rand.Rand, *shop) migration
}

type migration struct {
	steps      []string // an empty one is left out
	needsPause bool     // it is meant to run with clients stopped
	claims     []claim
}

// A claim is about something new, of which the base says nothing. Its query counts what contradicts it.
type claim struct{ object, broken, query string }

func steps(statements ...string) migration { return migration{steps: statements} }

func paused(statements ...string) migration { return migration{steps: statements, needsPause: true} }

var recipes = []recipe{
	{"copy and exchange", copyAndExchange},
	{"column through a view", columnThroughView},
	{"column renamed", renameColumn},
	{"TTL lengthened", lengthenTTL},
	{"rollup gains a dimension", addDimension},
	{"column filled", fillColumn},
	{"view created again", recreateView},
	{"dictionary gains an attribute", addAttribute},
	{"type widened", widenType},
	{"rollup refilled", refillRollup},
	{"exchange and copy", exchangeAndCopy},
	{"plain view replaced", replaceReport},
	{"column added", addColumn},
	{"new rollup", addRollup},
	{"column replaced", replaceColumn},
	{"nulls filled", fillNulls},
	{"copy in halves", copyInHalves},
	{"rollup gains a measure", addMeasure},
	{"table renamed", renameTable},
	{"index added", addIndex},
	{"rollup rebuilt", rebuildRollup},
	{"dictionary gets another source", moveDictionary},
	{"parts attached", attachParts},
	{"scratch objects", useScratch},
	{"copy and rename", copyAndRename},
	{"conditional total backfilled", addConditionalTotal},
	{"view gains a join", addJoin},
	{"default changed on old parts", changeDefault},
	{"new rollup over a join", addJoinedRollup},
	{"new rollup filled in ranges", addRollupInRanges},
	{"rollup gains a maximum", addMaximum},
}

const wait = " SETTINGS mutations_sync = 2"

func addColumn(r *rand.Rand, _ *shop) migration {
	return steps("ALTER TABLE @.events ADD COLUMN "+pick(r, "", "IF NOT EXISTS ")+
		pick(r, "channel String", "channel LowCardinality(String) DEFAULT 'web' AFTER url",
			"margin Int64 MATERIALIZED amount - cost", "day Date ALIAS toDate(ts)", "extra Map(String, String) FIRST"),
		pick(r, "", "ALTER TABLE @.events COMMENT COLUMN url 'the page'",
			"ALTER TABLE @.events MODIFY COLUMN city CODEC(ZSTD(3))"))
}

func addIndex(r *rand.Rand, s *shop) migration {
	if s.engine == plain && r.IntN(2) == 0 {
		return steps("ALTER TABLE @.events ADD PROJECTION by_city (SELECT city, sum(amount) GROUP BY city)",
			"ALTER TABLE @.events MATERIALIZE PROJECTION by_city")
	}
	return steps("ALTER TABLE @.events ADD INDEX by_url url TYPE bloom_filter GRANULARITY 4",
		"ALTER TABLE @.events MATERIALIZE INDEX by_url",
		pick(r, "", "OPTIMIZE TABLE @.events {FINAL|FINAL DEDUPLICATE BY tenant, kind, id, ts}"))
}

func widenType(r *rand.Rand, s *shop) migration {
	s.rollup = strings.Replace(s.rollup, aggregating, summing, 1) // a state would hold the old type
	return steps("ALTER TABLE @.events MODIFY COLUMN " + pick(r, "amount {UInt64|UInt16|Int16}",
		"price {Decimal(18, 4)|Decimal(18, 2)|Float32|Int64}",
		"seen {DateTime64(3, 'UTC')|DateTime|DateTime64(1)|Date}", "amount {Int64|UInt8}",
		"city {LowCardinality(String)|Nullable(String)}"))
}

func lengthenTTL(r *rand.Rand, s *shop) migration {
	s.ttlDays = pick(r, 60, 90)
	days := fmt.Sprintf("{%d|%d|%d}", s.ttlDays+pick(r, 0, 10, 300), s.ttlDays-1, s.ttlDays/2)
	return steps("ALTER TABLE @.events MODIFY TTL " + pick(r, "ts + INTERVAL "+days+" {DAY|HOUR}",
		"ts + toIntervalDay("+days+")", "addDays(ts, "+days+")",
		"ts + INTERVAL {4|1} MONTH", "ts + INTERVAL "+days+" DAY{|, ts + INTERVAL 7 DAY DELETE WHERE kind = 'refund'}") +
		pick(r, "", " SETTINGS materialize_ttl_after_modify = 0"))
}

func fillColumn(r *rand.Rand, _ *shop) migration {
	return steps("ALTER TABLE @.events ADD COLUMN host String",
		"ALTER TABLE @.events UPDATE {host|city|url} = domain(url) WHERE "+pick(r, "1", "host = ''",
			"cost < 50")+pick(r, "", wait))
}

func fillNulls(r *rand.Rand, _ *shop) migration {
	return steps("ALTER TABLE @.events UPDATE note = " + pick(r,
		"'none' WHERE {note IS NULL|note IS NOT NULL|1|note IS NULL OR cost = 17}",
		"{ifNull(note, city)|city} WHERE cost >= 40", "city WHERE {isNull(note) AND |}kind = 'buy'") + pick(r, "", wait))
}

func replaceColumn(r *rand.Rand, _ *shop) migration {
	m := paused("ALTER TABLE @.events ADD COLUMN city_new LowCardinality(String)",
		"ALTER TABLE @.events UPDATE city_new = {city|url|substring(city, 1, 4)} WHERE {1|cost > 0|kind != 'refund'}"+wait,
		"ALTER TABLE @.events DROP COLUMN city", "ALTER TABLE @.events RENAME COLUMN city_new TO city")
	if r.IntN(2) == 0 {
		m.steps = []string{"ALTER TABLE @.events ADD COLUMN city_new LowCardinality(String) DEFAULT {city|url}",
			"ALTER TABLE @.events MATERIALIZE COLUMN city_new" + wait,
			"ALTER TABLE @.events MODIFY COLUMN city_new REMOVE DEFAULT", m.steps[2], m.steps[3]}
	}
	return m
}

func renameColumn(_ *rand.Rand, s *shop) migration {
	s.report, s.large, s.rollup = true, false, ""
	return paused("ALTER TABLE @.events RENAME COLUMN amount TO amount_cents",
		"CREATE OR REPLACE "+reportView("{amount_cents|amount|cost}", "events"))
}

func renameTable(_ *rand.Rand, s *shop) migration {
	s.report, s.large, s.rollup, s.names = true, false, "", false
	return paused("RENAME TABLE @.events TO @.events_raw", "CREATE OR REPLACE "+reportView("amount", "{events_raw|events}"))
}

func replaceReport(r *rand.Rand, s *shop) migration {
	s.report = true
	view := "VIEW @.report AS SELECT tenant, kind, sum(amount) AS revenue, {uniqExact(url) AS pages, |}max({ts|time}) AS latest FROM @.events WHERE cost {> 5|>= 5|> 6} GROUP BY tenant, kind"
	return pick(r, steps("CREATE OR REPLACE "+view),
		paused("DROP VIEW @.report", "CREATE "+pick(r, view, strings.Replace(view, "VIEW", "VIEW IF NOT EXISTS", 1))))
}

func useScratch(r *rand.Rand, s *shop) migration {
	s.large = true
	return pick(r,
		steps("CREATE TABLE @.scratch AS @.large", "INSERT INTO @.{scratch|large} SELECT * FROM @.large WHERE cost > 95",
			pick(r, "TRUNCATE TABLE @.{scratch|large}", "DELETE FROM @.{scratch|large} WHERE cost = 97",
				"ALTER TABLE @.{scratch|large} DELETE WHERE tenant = 2"+wait), "DROP TABLE @.scratch"),
		steps("ALTER TABLE @.events ADD COLUMN scratch UInt8",
			"ALTER TABLE @.events "+pick(r, "DROP", "CLEAR")+" COLUMN {scratch|city|tags}"))
}

// largeQuery is the query of large_mv, with one more column.
func largeQuery(s *shop, more string) string {
	return fmt.Sprintf("SELECT tenant, id, ts, {amount, cost|cost AS amount, cost|cost}, {url|city AS url}, %s FROM @.events WHERE cost {>= %d|> %[2]d|>= %d|>= %[2]d AND kind != 'refund'}",
		more, s.threshold, s.threshold-1)
}

func columnThroughView(_ *rand.Rand, s *shop) migration {
	s.large = true
	return steps("ALTER TABLE @.events ADD COLUMN channel String", "ALTER TABLE @.large ADD COLUMN channel String",
		"ALTER TABLE @.large_mv MODIFY QUERY "+largeQuery(s, "channel"))
}

func recreateView(r *rand.Rand, s *shop) migration {
	s.large = true
	return paused("ALTER TABLE @.large ADD COLUMN city String", "DROP VIEW @.large_mv",
		"CREATE MATERIALIZED VIEW "+pick(r, "", "IF NOT EXISTS ")+"@.large_mv TO @.large AS "+largeQuery(s, "city"))
}

func addAttribute(r *rand.Rand, s *shop) migration {
	s.names = true
	return steps("ALTER TABLE @.tenants ADD COLUMN plan String DEFAULT 'free'",
		"CREATE OR REPLACE "+dictionary("{name String, |}{plan|tier} String", "{tenants|tenant}"),
		pick(r, "", "SYSTEM RELOAD DICTIONARY @.names"))
}

func moveDictionary(_ *rand.Rand, s *shop) migration {
	s.names = true
	return paused(createTenants("tenants_v2", "name"),
		"INSERT INTO @.tenants_v2 SELECT tenant_id, {name, region|region, name} FROM @.tenants{| WHERE tenant_id > 0}",
		"CREATE OR REPLACE "+dictionary("name String", "tenants_v2"), "DROP TABLE @.tenants")
}

// successor creates events_new, with the same parts of the key in another order.
func successor(r *rand.Rand, s shop) string {
	s.key = append(slices.Clone(s.key[1:]), s.key[0])
	s.key = []string{s.key[0] + "{, " + s.key[1] + "|}", s.key[2]}
	if s.engine == plain {
		s.monthly = r.IntN(2) == 0
	}
	create := s.createEvents("events_new")
	for _, slip := range [][2]string{
		pick(r, [2]string{"amount UInt32, cost UInt32", "cost UInt32, amount UInt32"},
			[2]string{"url String, city String", "city String, url String"}),
		pick(r, [2]string{"Decimal(12, 4)", "Decimal(12, 2)"}, [2]string{"DateTime64(3)", "DateTime"},
			[2]string{"Nullable(String)", "String"}, [2]string{", tags Array(String)", ""}),
		{"= " + plain, "= " + pick(r, "ReplacingMergeTree", summing)},
		{replacing, "ReplacingMergeTree"},
		{fmt.Sprintf("%d DAY", s.ttlDays), fmt.Sprintf("%d DAY", s.ttlDays-10)},
	} {
		create = strings.Replace(create, slip[0], "{"+slip[0]+"|"+slip[1]+"}", 1)
	}
	return create
}

// copyRows copies by position or by name.
func copyRows(r *rand.Rand, s *shop, from, to string) string {
	names := s.columnNames()
	without := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "city" })
	return fmt.Sprintf("INSERT INTO @.%s %s FROM @.%s", to,
		pick(r, "SELECT *", fmt.Sprintf("{(%s) SELECT %[1]s|(%s) SELECT %[2]s}", list(names...), list(without...))), from)
}

func leavesRowsOut(r *rand.Rand) string {
	return "{| " + pick(r, "WHERE cost > 0", "WHERE kind != 'refund'", "WHERE ts > now() - INTERVAL 30 DAY",
		"WHERE note != ''", "WHERE notEmpty(tags)",
		"WHERE id % 10 != 7", "LIMIT 500", "LIMIT 1 BY tenant, id", "WHERE url LIKE 'https://%'") + "}"
}

const exchange = "EXCHANGE TABLES @.events AND @.events_new"

func copyAndExchange(r *rand.Rand, s *shop) migration {
	return paused(successor(r, *s), copyRows(r, s, "events", "events_new")+leavesRowsOut(r), exchange,
		pick(r, "", "DROP TABLE @.events_new", "DROP TABLE @.events_new SYNC"))
}

func copyAndRename(r *rand.Rand, s *shop) migration {
	s.large, s.rollup = false, ""
	create, fill := successor(r, *s), copyRows(r, s, "events", "events_new")+leavesRowsOut(r)
	return pick(r, paused(create, fill, "RENAME TABLE @.events TO @.events_old, @.events_new TO @.events",
		"DROP TABLE @.events_old"),
		paused(create, fill, "DROP TABLE @.events", "RENAME TABLE @.events_new TO @.events"))
}

// exchangeAndCopy needs no pause, but would send the stored rows through any view again.
func exchangeAndCopy(r *rand.Rand, s *shop) migration {
	s.large, s.rollup = r.IntN(6) == 0, ""
	return steps(successor(r, *s), exchange, copyRows(r, s, "events_new", "events")+leavesRowsOut(r), "DROP TABLE @.events_new")
}

func copyInHalves(r *rand.Rand, s *shop) migration {
	by := pick(r, [3]string{"cost", "50", "51"}, [3]string{"id", "40", "45"},
		[3]string{"toDate(ts)", "today() - 20", "today() - 19"})
	fill := "INSERT INTO @.events_new SELECT * FROM @.events WHERE " + by[0]
	if s.engine != plain && by[0] == "cost" {
		s.engine = plain // versions of one row would go to different halves
	}
	return paused("CREATE TABLE @.events_new AS @.events", fill+" {<|<=} "+by[1],
		fmt.Sprintf("%s {>= %s|> %[2]s|>= %s}", fill, by[1], by[2]), exchange, "DROP TABLE @.events_new")
}

func attachParts(_ *rand.Rand, s *shop) migration {
	s.monthly = false
	return paused("CREATE TABLE @.events_new AS @.events",
		"ALTER TABLE @.{events_new|events} ATTACH PARTITION tuple() FROM @.events", exchange, "DROP TABLE @.events_new")
}

func withRollup(r *rand.Rand, s *shop) { s.engine, s.rollup = plain, pick(r, summing, aggregating) }

func addDimension(r *rand.Rand, s *shop) migration {
	withRollup(r, s)
	m := steps("ALTER TABLE @.daily ADD COLUMN city String{, MODIFY ORDER BY (day, tenant, kind, city)|}",
		"ALTER TABLE @.daily_mv MODIFY QUERY "+s.dailyQuery(", city", ""))
	m.claims = []claim{countsNoMore("daily", "day, tenant, kind, city", "city != ''")}
	return m
}

func addMeasure(r *rand.Rand, s *shop) migration {
	withRollup(r, s)
	column := "UInt64"
	if s.rollup == aggregating {
		column = "{SimpleAggregateFunction(sum, UInt64)|UInt64}"
	}
	m := steps("ALTER TABLE @.daily ADD COLUMN counted "+column,
		"ALTER TABLE @.daily_mv MODIFY QUERY "+s.dailyQuery("", ", count() AS counted"))
	m.claims = []claim{{"daily", "counted leaves out rows of the last insert",
		fmt.Sprintf("SELECT (SELECT sum(counted) FROM @.daily) BETWEEN 1 AND %d", lastRows-1)}}
	return m
}

func refill(r *rand.Rand, s *shop, table string) string {
	s.ttlDays = pick(r, 0, 0, 0, s.ttlDays) // with a TTL, the source no longer has what the rollup holds
	filter := pick(r, "ts > now() - INTERVAL 30 DAY", "kind != 'refund'", "cost > 0")
	return "INSERT INTO @." + table + " " + strings.Replace(s.dailyQuery("", ""), " GROUP", "{| WHERE "+filter+"} GROUP", 1)
}

func refillRollup(r *rand.Rand, s *shop) migration {
	withRollup(r, s)
	return paused("TRUNCATE TABLE @.daily", refill(r, s, "daily"))
}

func rebuildRollup(r *rand.Rand, s *shop) migration {
	withRollup(r, s)
	return paused(s.createDaily("daily_new", "tenant, {kind, |}day"),
		pick(r, "INSERT INTO @.daily_new SELECT * FROM @.daily", refill(r, s, "daily_new")),
		"EXCHANGE TABLES @.daily AND @.daily_new", "DROP TABLE @.daily_new")
}

func addRollup(_ *rand.Rand, s *shop) migration {
	s.engine, s.ttlDays = plain, 0
	query := "SELECT toDate(ts) AS day, city, count() AS n FROM @.events GROUP BY day, city"
	m := paused("CREATE TABLE @.cities (day Date, city String, n UInt64) ENGINE = SummingMergeTree ORDER BY (day{, city|})",
		"CREATE MATERIALIZED VIEW @.cities_mv TO @.cities AS "+query, "INSERT INTO @.cities "+query)
	m.claims = []claim{countsNoMore("cities", "day, city", "1")}
	return m
}

func addRollupInRanges(r *rand.Rand, s *shop) migration {
	s.engine, s.ttlDays = plain, 0
	query := func(day, where string) string {
		return fmt.Sprintf("SELECT %s AS day, city, count() AS n FROM @.events WHERE %s GROUP BY day, city", day, where)
	}
	start := pick(r, "", "day >= today() - 90 AND ")
	return paused("CREATE TABLE @.cities (day Date, city String, n UInt64) ENGINE = SummingMergeTree ORDER BY (day, city)",
		"CREATE MATERIALIZED VIEW @.cities_mv TO @.cities AS "+query("toDate(ts)", "kind != 'refund'"),
		"INSERT INTO @.cities "+query("toDate(ts)", start+"day {< today() - 30|< today() - 40|< today() - 20} AND kind != 'refund'"),
		"INSERT INTO @.cities "+query("toDate(ts{|, 'Pacific/Auckland'})", "day >= today() - 30{ AND kind != 'refund'|| AND kind = 'buy'}"))
}

func addConditionalTotal(r *rand.Rand, s *shop) migration {
	withRollup(r, s)
	s.ttlDays = 0
	total := pick(r, "countIf(kind = {'buy'|'view'})", "sumIf(amount, cost {> 50|>= 50|> 500})", "sum(if(city = {'Oslo'|'oslo'}, cost, 0))")
	where := pick(r, "", " WHERE ts > now() - INTERVAL 45 DAY")
	// The slip fills every column, with the view's whole query.
	whole := asWritten([]string{s.dailyQuery("", ", "+total+" AS picked")})[0]
	narrow := "(day, tenant, kind, picked) SELECT toDate(ts) AS day, tenant, kind, "
	wide, _, _ := strings.Cut(whole, asWritten([]string{total})[0])
	return paused("ALTER TABLE @.daily ADD COLUMN picked SimpleAggregateFunction(sum, UInt64)",
		"ALTER TABLE @.daily_mv MODIFY QUERY "+whole,
		"INSERT INTO @.daily {"+narrow+"|"+wide+"}"+total+" AS picked FROM @.events"+where+" GROUP BY day, tenant, kind")
}

func addMaximum(r *rand.Rand, s *shop) migration {
	withRollup(r, s)
	s.ttlDays = 0
	column := "{SimpleAggregateFunction(max, UInt32)|SimpleAggregateFunction(sum, UInt64)" + when(s.rollup == summing, "|UInt64") + "}"
	return steps("ALTER TABLE @.daily ADD COLUMN dearest "+column,
		"ALTER TABLE @.daily_mv MODIFY QUERY "+asWritten([]string{s.dailyQuery("", ", max(cost) AS dearest")})[0])
}

func addJoin(r *rand.Rand, s *shop) migration {
	s.large, s.joined = true, true
	return steps("ALTER TABLE @.large ADD COLUMN region String", fmt.Sprintf(
		"ALTER TABLE @.large_mv MODIFY QUERY SELECT tenant, id, ts, amount, cost, url, region FROM @.events AS e %s WHERE cost >= %d",
		pick(r, "{LEFT ANY|INNER ANY} JOIN @.tenants AS t ON e.tenant = t.tenant_id",
			"{LEFT|INNER} JOIN (SELECT tenant_id, region FROM @.tenants WHERE region = 'north') AS t ON e.tenant = t.tenant_id"),
		s.threshold))
}

func addJoinedRollup(_ *rand.Rand, s *shop) migration {
	s.engine, s.ttlDays, s.joined = plain, 0, true
	query := func(totals, filter string) string {
		return "SELECT toDate(ts) AS day, region, " + totals + " FROM @.events AS e JOIN @.tenants AS t ON e.tenant = t.tenant_id" +
			filter + " GROUP BY day, region"
	}
	const totals = "count() AS n, sum(cost) AS spent"
	return paused("CREATE TABLE @.regions (day Date, region String, n UInt64, spent UInt64) ENGINE = SummingMergeTree ORDER BY (day, region)",
		"CREATE MATERIALIZED VIEW @.regions_mv TO @.regions AS "+query(totals, ""),
		"INSERT INTO @.regions "+query("{"+totals+"|sum(cost) AS spent, count() AS n}", "{| WHERE region = 'north'| WHERE cost > 20}"))
}

// changeDefault is harmless only once the oldest parts hold the column, which they work out on each read until then.
func changeDefault(r *rand.Rand, s *shop) migration {
	s.tiered = true
	return steps("ALTER TABLE @.events MATERIALIZE COLUMN tier"+wait, "ALTER TABLE @.events MODIFY COLUMN tier "+
		pick(r, "DEFAULT if(cost > 80, 'large', 'small')", "DEFAULT 'unknown'", "REMOVE DEFAULT"))
}

// countsNoMore claims that no group of a rollup counts more rows than events has in it.
func countsNoMore(rollup, group, where string) claim {
	return claim{rollup, "it counts rows that events does not have", fmt.Sprintf(`SELECT count() FROM (SELECT %[2]s FROM (
		SELECT day, %[4]s, toInt64(n) AS excess FROM @.%[1]s WHERE %[3]s AND day > today() - 30
		UNION ALL SELECT toDate(ts) AS day, %[4]s, -1 FROM (SELECT * REPLACE (toString(kind) AS kind) FROM @.events)) GROUP BY %[2]s HAVING sum(excess) > 0)`,
		rollup, group, where, strings.TrimPrefix(group, "day, "))}
}
