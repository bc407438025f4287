package appquery

import (
	"strings"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/chtype"
)

func listed(sql string, settings ...string) Query {
	queries, _ := Of(&source.Side{Queries: []source.Statement{{SQL: sql, Database: "shop", Settings: settings}}})
	return queries[0]
}

func storedValues(column string) (string, *chtype.Type) {
	switch column {
	case "id":
		return "42", chtype.Parse("UInt64")
	case "kind":
		return "it's", chtype.Parse("String")
	case "at":
		return "2026-03-01 10:00:00", chtype.Parse("DateTime")
	}
	return "", nil
}

func TestFilled(t *testing.T) {
	for sql, want := range map[string]string{
		"e.id = {id:UInt64} OR {id: UInt64} = 0":          "e.id = CAST('42', 'UInt64') OR CAST('42', 'UInt64') = 0",
		"{k:String} = '' OR kind = {k:String}":            `CAST('it\'s', 'String') = '' OR kind = CAST('it\'s', 'String')`,
		"kind = {k:UInt8}":                                "kind = CAST('1', 'UInt8')",
		"id IN {ids:Array(UInt64)}":                       "id IN CAST(['42'], 'Array(UInt64)')",
		"at BETWEEN {a:Date} AND {b:Date}":                "at BETWEEN CAST('2000-01-01', 'Date') AND CAST('2050-01-01', 'Date')",
		"at < parseDateTimeBestEffort({b:String})":        "at < parseDateTimeBestEffort(CAST('2050-01-01', 'String'))",
		"at >= {a:String}":                                "at >= CAST('2000-01-01', 'String')",
		"n <= {n:UInt8} AND kind LIKE {p:String}":         "n <= CAST('255', 'UInt8') AND kind LIKE CAST('%', 'String')",
		"toDate(at, {tz:String})":                         "toDate(at, CAST('UTC', 'String'))",
		"1 LIMIT {a:UInt32}, {b:UInt32}":                  "1 LIMIT CAST('0', 'UInt32'), CAST('1000', 'UInt32')",
		"1 SETTINGS max_threads = {n:UInt8}":              "1 SETTINGS max_threads = 1",
		"{e:Enum8('a' = 1)}":                              `defaultValueOfTypeName('Enum8(\'a\' = 1)')`,
		"1 FROM {db:Identifier}.t":                        "1 FROM shop.t",
		"'{a:UInt8}', {'a': b} /* {a:UInt8} */, {a:UInt8": "'{a:UInt8}', {'a': b} /* {a:UInt8} */, {a:UInt8",
	} {
		if q := listed("SELECT " + sql); q.Gap != "" || q.Filled(storedValues) != "SELECT "+want {
			t.Errorf("%s\n got %s %s\nwant SELECT %s", sql, q.Filled(storedValues), q.Gap, want)
		}
	}
	if got := listed("INSERT INTO t (id, at) VALUES (1, {moment:String})").Filled(storedValues); !strings.Contains(got, "'2026-03-01 10:00:00'") {
		t.Errorf("a value does not suit its column: %s", got)
	}
	const data = "INSERT INTO t FORMAT JSONEachRow {\"a\":true}"
	if got := listed(data).Filled(nil); got != data {
		t.Errorf("the data became %s", got)
	}
}

func TestGivenValues(t *testing.T) {
	q := listed("SELECT {n:UInt8} FROM {t:Identifier}", "param_t = 'a b'", "param_n = 1", "param_n = 7")
	if got := q.Filled(nil); got != "SELECT CAST('7', 'UInt8') FROM `a b`" || q.Guessed || q.Gap != "" {
		t.Errorf("%s: %+v", got, q)
	}
}

func TestGaps(t *testing.T) {
	for sql, want := range map[string]struct {
		gap      string
		anyTable bool
	}{
		"SELECT 1 FROM {t:Identifier}":                   {"Identifier", true},
		"SELECT 1 FROM {d:Identifier}.{t:Identifier}":    {"Identifier", true},
		"SELECT {c:Identifier} FROM t":                   {"Identifier", false},
		"DROP TABLE t":                                   {"no SELECT", false},
		"ALTER TABLE t DROP COLUMN a":                    {"no SELECT", false},
		"ALTER TABLE t DELETE WHERE 1, DROP COLUMN a":    {"no SELECT", false},
		"alter table t update a = 1, b = 2 where id = 1": {},
		"(SELECT 1) UNION ALL (SELECT 2)":                {},
	} {
		if q := listed(sql); !strings.Contains(q.Gap, want.gap) || want.gap == "" && q.Gap != "" || q.AnyTable != want.anyTable {
			t.Errorf("%s: %+v", sql, q)
		}
	}
}

func TestRunnable(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a FROM t FORMAT JSON":                     "SELECT a FROM t ",
		"SELECT a FROM t format CSV SETTINGS b = 1":       "SELECT a FROM t  SETTINGS b = 1",
		"SELECT format FROM t":                            "SELECT format FROM t",
		"DELETE FROM t WHERE a OR b SETTINGS c = 1":       "DELETE FROM t WHERE 0 AND (a OR b) SETTINGS c = 1",
		"INSERT INTO t (a)":                               "INSERT INTO t (a) FORMAT JSONEachRow",
		"INSERT INTO t (a) VALUES":                        "INSERT INTO t (a) FORMAT JSONEachRow",
		"INSERT INTO t (a) FORMAT RowBinaryWithNames":     "INSERT INTO t (a) FORMAT JSONEachRow",
		"INSERT INTO t (a) VALUES (1)":                    "INSERT INTO t (a) VALUES (1)",
		"INSERT INTO t (SELECT 1)":                        "INSERT INTO t (SELECT 1)",
		"INSERT INTO t FORMAT JSONEachRow {\"a\": \"b\"}": "INSERT INTO t FORMAT JSONEachRow {\"a\": \"b\"}",
	} {
		if got := listed(sql).Runnable(); got != want {
			t.Errorf("%s: got %q", sql, got)
		}
	}
}
