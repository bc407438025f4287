package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A shop is the schema that a migration starts from. In all SQL, "@" stands for its database.
//
//	events      written by clients
//	daily       a rollup of events, through daily_mv
//	large       a filtered copy of events, through large_mv
//	report      a plain view of events
//	tenants     written by clients, and read by the dictionary names, the view named, and views that join it
type shop struct {
	engine    string
	key       []string
	kindType  string
	monthly   bool // partitioned by month
	ttlDays   int
	rollup    string // the engine of daily, if there is one
	large     bool
	report    bool
	names     bool
	joined    bool // it has tenants, even with no dictionary
	tiered    bool // events gained a column with a default when half of its rows were stored
	threshold int  // of large_mv's filter
}

const (
	plain       = "MergeTree"
	replacing   = "ReplacingMergeTree(version)"
	collapsing  = "CollapsingMergeTree(sign)"
	versioned   = "VersionedCollapsingMergeTree(sign, version)"
	summing     = "SummingMergeTree"
	aggregating = "AggregatingMergeTree"
)

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func randomShop(r *rand.Rand) shop {
	s := shop{
		engine:    pick(r, plain, plain, plain, plain, replacing, replacing, collapsing, versioned),
		key:       shuffled(r, "tenant", "kind", "id"),
		kindType:  pick(r, "String", "LowCardinality(String)", "Enum8('view' = 1, 'click' = 2, 'buy' = 3, 'refund' = 4)"),
		monthly:   r.IntN(3) == 0,
		ttlDays:   pick(r, 0, 0, 0, 60, 90),
		large:     r.IntN(4) == 0,
		report:    r.IntN(3) == 0,
		names:     r.IntN(8) == 0,
		threshold: 10 + r.IntN(80),
	}
	if s.engine == plain {
		s.rollup = pick(r, "", "", "", summing, aggregating)
	}
	return s
}

func shuffled(r *rand.Rand, words ...string) []string {
	words = slices.Clone(words)
	r.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
	return words
}

func list(items ...string) string { return strings.Join(items, ", ") }

// when returns text if it applies.
func when(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

func (s shop) statements() []string {
	statements := []string{"CREATE DATABASE @", s.createEvents("events")}
	if s.names || s.joined {
		statements = append(statements, createTenants("tenants", "name"))
	}
	if s.names {
		statements = append(statements, "CREATE "+dictionary("name String", "tenants"),
			"CREATE VIEW @.named AS SELECT id, dictGet('@.names', 'name', toUInt64(tenant)) AS name FROM @.events")
	}
	if s.rollup != "" {
		statements = append(statements, s.createDaily("daily", "day, tenant, kind"),
			"CREATE MATERIALIZED VIEW @.daily_mv TO @.daily AS "+s.dailyQuery("", ""))
	}
	if s.large {
		statements = append(statements,
			"CREATE TABLE @.large (tenant UInt16, id UInt64, ts DateTime, amount UInt32, cost UInt32, url String) ENGINE = MergeTree ORDER BY (tenant, ts)",
			fmt.Sprintf("CREATE MATERIALIZED VIEW @.large_mv TO @.large AS SELECT tenant, id, ts, amount, cost, url FROM @.events WHERE cost >= %d", s.threshold))
	}
	if s.report {
		statements = append(statements, "CREATE "+reportView("amount", "events"))
	}
	return statements
}

// later are the statements of the base that came when events had rows. Its oldest parts lack what they add.
func (s shop) later() []string {
	if !s.tiered {
		return nil
	}
	return []string{"ALTER TABLE @.events ADD COLUMN tier String DEFAULT if(cost > 50, 'large', 'small')"}
}

// columns are those of events, each with its type.
func (s shop) columns() []string {
	columns := []string{"tenant UInt16", "kind " + s.kindType, "id UInt64", "ts DateTime", "amount UInt32", "cost UInt32",
		"price Decimal(12, 4)", "url String", "city String", "seen DateTime64(3)", "tags Array(String)",
		"note Nullable(String)"}
	if strings.Contains(s.engine, "sign") {
		columns = append(columns, "sign Int8")
	}
	if strings.Contains(s.engine, "version") {
		columns = append(columns, "version UInt64")
	}
	return columns
}

func (s shop) columnNames() []string {
	var names []string
	for _, column := range s.columns() {
		names = append(names, strings.Fields(column)[0])
	}
	return names
}

func (s shop) createEvents(name string) string {
	return fmt.Sprintf("CREATE TABLE @.%s (%s) ENGINE = %s%s ORDER BY (%s)%s", name, list(s.columns()...), s.engine,
		when(s.monthly, " PARTITION BY toYYYYMM(ts)"), list(s.key...),
		when(s.ttlDays > 0, fmt.Sprintf(" TTL ts + INTERVAL %d DAY", s.ttlDays)))
}

func (s shop) createDaily(name, key string) string {
	measures := "n UInt64, total UInt64"
	if s.rollup == aggregating {
		measures = "n SimpleAggregateFunction(sum, UInt64), total AggregateFunction(sum, UInt32), buyers AggregateFunction(uniqExact, UInt64)"
	}
	return fmt.Sprintf("CREATE TABLE @.%s (day Date, tenant UInt16, kind String, %s) ENGINE = %s ORDER BY (%s)", name,
		measures, s.rollup, key)
}

// dailyQuery fills daily. A further dimension or measure starts with a comma.
func (s shop) dailyQuery(dimension, measure string) string {
	measures := "count() AS n, sum({amount|cost}) AS total"
	if s.rollup == aggregating {
		measures = "count() AS n, sumState({amount|cost}) AS total, uniqExactState(id) AS buyers"
	}
	return fmt.Sprintf("SELECT toDate(ts) AS day, tenant, kind%s, %s%s FROM @.events GROUP BY day, tenant, kind%[1]s",
		dimension, measures, measure)
}

func createTenants(table, nameColumn string) string {
	return fmt.Sprintf("CREATE TABLE @.%s (tenant_id UInt64, %s String, region String) ENGINE = MergeTree ORDER BY tenant_id", table, nameColumn)
}

// dictionary reads a table of its own server. The embedded engine cannot look up the default host, localhost.
func dictionary(attributes, table string) string {
	return fmt.Sprintf("DICTIONARY @.names (tenant_id UInt64, %s) PRIMARY KEY tenant_id SOURCE(CLICKHOUSE(HOST '127.0.0.1' DB '@' TABLE '%s')) LAYOUT(HASHED()) LIFETIME(300)", attributes, table)
}

func reportView(amount, table string) string {
	return fmt.Sprintf("VIEW @.report AS SELECT tenant, kind, sum(%s) AS revenue, uniqExact(url) AS pages FROM @.%s WHERE cost > 5 GROUP BY tenant, kind", amount, table)
}

// queries are what the application asks of the views and the dictionary.
func (s shop) queries() []string {
	var queries []string
	if s.report {
		queries = append(queries, "SELECT tenant, kind, revenue, pages FROM @.report")
	}
	if s.names {
		queries = append(queries, "SELECT id, name FROM @.named", "SELECT tenant_id, name FROM @.names")
	}
	return queries
}
