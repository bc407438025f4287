package chtype

import (
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for sql, want := range map[string]Type{
		"UInt16":                                       {Name: "UInt16", Family: Int, Size: 16, Unsigned: true},
		"LowCardinality(Nullable(String))":             {Name: "String", Family: String, Nullable: true, LowCardinality: true},
		"FixedString(3)":                               {Name: "FixedString", Family: String, Size: 3},
		"Decimal(12, 4)":                               {Name: "Decimal", Family: Decimal, Size: 12, Scale: 4},
		"Decimal64(2)":                                 {Name: "Decimal64", Family: Decimal, Size: 18, Scale: 2},
		"DateTime('UTC')":                              {Name: "DateTime", Family: DateTime, Timezone: "UTC"},
		"DateTime64(6, 'Asia/Tokyo')":                  {Name: "DateTime64", Family: DateTime, Scale: 6, Timezone: "Asia/Tokyo"},
		`Enum8('it\'s, ok' = -2, 'b')`:                 {Name: "Enum8", Family: Enum, Size: 8, Members: []Member{{"it's, ok", -2}, {"b", -1}}},
		"IntervalDay":                                  {Name: "IntervalDay", Family: Interval},
		"Dynamic(max_types = 4)":                       {Name: "Dynamic", Family: Dynamic},
		"AggregateFunction(count)":                     {Name: "AggregateFunction", Family: AggregateState, Function: Function{Name: "count"}},
		"SimpleAggregateFunction(max, Nullable(Date))": {Name: "Date", Family: Date, Nullable: true, Function: Function{Name: "max"}},
		"Quaternion(3)":                                {Name: "Quaternion"},
		"":                                             {},
	} {
		want.SQL = sql
		if got := Parse(sql); !reflect.DeepEqual(*got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", sql, *got, want)
		}
	}
}

func TestElements(t *testing.T) {
	for sql, want := range map[string]string{
		"Array(Nullable(Int8))":                                     ":Nullable(Int8)",
		"Map(String, Array(UUID))":                                  ":String|:Array(UUID)",
		"Tuple(`a b` String, Date Date)":                            "a b:String|Date:Date",
		"Nested(k String, v Int8)":                                  ":Tuple(k String, v Int8)",
		"JSON(max_dynamic_paths = 8, a.b UInt8, SKIP c)":            "a.b:UInt8",
		"AggregateFunction(1, quantilesIf(0.5, 0.9), Int64, UInt8)": ":Int64|:UInt8",
		"Polygon": ":Ring",
	} {
		var got []string
		for _, e := range Parse(sql).Elements {
			got = append(got, e.Name+":"+e.Type.SQL)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestRange(t *testing.T) {
	for sql, want := range map[string]string{"Int8": "-128 127", "Nullable(UInt64)": "0 18446744073709551615"} {
		if least, greatest := Parse(sql).Range(); least.String()+" "+greatest.String() != want {
			t.Errorf("%s: got %v to %v, want %s", sql, least, greatest, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, sql := range []string{"Map(String, Array(Enum8('a' = 1)))", "AggregateFunction(1)", "Decimal(-1, 99)", "Nested(", "Enum8()"} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, inner := range Parse(sql).All() {
			if inner.Is(Enum) && len(inner.Members) == 0 || inner.Is(Decimal) && inner.Scale > inner.Size || inner.Size < 0 {
				t.Errorf("%q holds the impossible type %+v", sql, *inner)
			}
		}
	})
}

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		wide, narrow string
		want         bool
	}{
		{"UInt64", "UInt32", true}, {"Int64", "UInt32", true}, {"Int64", "UInt64", false}, {"UInt64", "Int8", false},
		{"LowCardinality(String)", "String", true}, {"String", "Nullable(String)", false}, {"FixedString(4)", "String", false},
		{"FixedString(4)", "FixedString(4)", true}, {"FixedString(5)", "FixedString(4)", false}, {"UUID", "UUID", true}, {"String", "UUID", false},
	} {
		if got := Parse(c.wide).Holds(Parse(c.narrow)); got != c.want {
			t.Errorf("%s holds %s: got %t", c.wide, c.narrow, got)
		}
	}
}
