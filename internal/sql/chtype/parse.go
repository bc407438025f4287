package chtype

import (
	"strconv"
	"strings"

	"chgate/internal/sql/lex"
)

// known has all that a type's name alone says about it.
var known = map[string]Type{
	"String": {Family: String}, "FixedString": {Family: String}, "Bool": {Family: Bool},
	"Int8": {Family: Int, Size: 8}, "UInt8": {Family: Int, Size: 8, Unsigned: true},
	"Int16": {Family: Int, Size: 16}, "UInt16": {Family: Int, Size: 16, Unsigned: true},
	"Int32": {Family: Int, Size: 32}, "UInt32": {Family: Int, Size: 32, Unsigned: true},
	"Int64": {Family: Int, Size: 64}, "UInt64": {Family: Int, Size: 64, Unsigned: true},
	"Int128": {Family: Int, Size: 128}, "UInt128": {Family: Int, Size: 128, Unsigned: true},
	"Int256": {Family: Int, Size: 256}, "UInt256": {Family: Int, Size: 256, Unsigned: true},
	"BFloat16": {Family: Float, Size: 16}, "Float32": {Family: Float, Size: 32}, "Float64": {Family: Float, Size: 64},
	"Decimal": {Family: Decimal}, "Decimal32": {Family: Decimal, Size: 9}, "Decimal64": {Family: Decimal, Size: 18},
	"Decimal128": {Family: Decimal, Size: 38}, "Decimal256": {Family: Decimal, Size: 76},
	"Enum": {Family: Enum}, "Enum8": {Family: Enum, Size: 8}, "Enum16": {Family: Enum, Size: 16},
	"Date": {Family: Date}, "Date32": {Family: Date}, "Time": {Family: Time}, "Time64": {Family: Time},
	"DateTime": {Family: DateTime}, "DateTime32": {Family: DateTime}, "DateTime64": {Family: DateTime},
	"UUID": {Family: UUID}, "IPv4": {Family: IPv4}, "IPv6": {Family: IPv6},
	"Array": {Family: Array}, "Nested": {Family: Array}, "QBit": {Family: Array}, "Tuple": {Family: Tuple}, "Map": {Family: Map},
	"JSON": {Family: JSON}, "Object": {Family: JSON}, "Variant": {Family: Variant}, "Dynamic": {Family: Dynamic},
	"AggregateFunction": {Family: AggregateState},
}

// geometry gives the type that each geometry type is another name for.
var geometry = map[string]string{
	"Point": "Tuple(Float64, Float64)", "MultiPoint": "Array(Point)", "Ring": "Array(Point)", "LineString": "Array(Point)",
	"Polygon": "Array(Ring)", "MultiLineString": "Array(LineString)", "MultiPolygon": "Array(Polygon)",
	"Geometry": "Variant(Point, Ring, LineString, MultiLineString, Polygon, MultiPolygon)",
}

// maxSize is the length of the longest FixedString that the server allows.
const maxSize = 1<<24 - 1

// Parse reads a type. It never gives nil: what it cannot read is of the family Unknown.
func Parse(sql string) *Type { return parse(lex.Code(sql)) }

func parse(tokens lex.Tokens) *Type {
	name, args := tokens.At(0).Text, arguments(tokens.Inside(1).List())
	var t *Type
	switch {
	case name == "Nullable":
		t = parse(args.at(0))
		t.Nullable = true
	case name == "LowCardinality":
		t = parse(args.at(0))
		t.LowCardinality = true
	case name == "SimpleAggregateFunction":
		t = parse(args.at(1))
		t.Function = args.function()
	case geometry[name] != "":
		t = Parse(geometry[name])
		t.Name = name
	default:
		t = unwrapped(name, args)
	}
	t.SQL = tokens.String()
	return t
}

func unwrapped(name string, args arguments) *Type {
	t := known[name]
	t.Name = name
	switch {
	case strings.HasPrefix(name, "Interval"):
		t.Family = Interval
	case name == "FixedString":
		t.Size = max(args.number(0, 1), 1)
	case name == "Decimal":
		t.Size = min(args.number(0, 10), known["Decimal256"].Size)
		t.Scale = min(args.number(1, 0), t.Size)
	case t.Is(Decimal):
		t.Scale = min(args.number(0, 0), t.Size)
	case name == "DateTime64", name == "Time64":
		t.Scale, t.Timezone = min(args.number(0, 3), 9), args.at(1).At(0).Value()
	case t.Is(DateTime):
		t.Timezone = args.at(0).At(0).Value()
	case t.Is(Enum):
		if t.Members = args.members(); len(t.Members) == 0 {
			t.Family = Unknown
		}
	case name == "Nested":
		row := &Type{SQL: "Tuple(" + args.String() + ")", Name: "Tuple", Family: Tuple, Elements: args.elements()}
		t.Elements = []Element{{Type: row}}
	case name == "QBit":
		t.Size, t.Elements = args.number(1, 1), []Element{{Type: parse(args.at(0))}}
	case t.Is(AggregateState):
		if args.at(0).At(0).Kind == lex.Number {
			args = args[1:] // the version of the state's format
		}
		t.Function, t.Elements = args.function(), args[min(1, len(args)):].elements()
	case t.IsContainer():
		t.Elements = args.elements()
		for _, arg := range args {
			if t.Is(JSON) && arg[0].Text == "SKIP" {
				t.Skips = append(t.Skips, strings.Trim(arg.From(1).String(), "`"))
			}
		}
	}
	return &t
}

// arguments are what stands between a type's brackets. None of them is empty.
type arguments []lex.Tokens

func (args arguments) at(i int) lex.Tokens {
	if i < len(args) {
		return args[i]
	}
	return nil
}

func (args arguments) String() string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.String()
	}
	return strings.Join(texts, ", ")
}

func (args arguments) number(i, otherwise int) int {
	if n, err := strconv.Atoi(args.at(i).String()); err == nil && n >= 0 {
		return min(n, maxSize)
	}
	return otherwise
}

func (args arguments) function() Function {
	return Function{Name: args.at(0).At(0).Text, Parameters: args.at(0).From(1).String()}
}

// members reads `'name' = number`. A member with no number follows the one before it.
func (args arguments) members() []Member {
	var members []Member
	next := 1
	for _, arg := range args {
		if n, err := strconv.Atoi(strings.ReplaceAll(arg.From(2).String(), " ", "")); err == nil {
			next = n
		}
		members = append(members, Member{Name: arg[0].Value(), Number: next})
		next++
	}
	return members
}

// elements reads `Type` and `name Type`, and skips a JSON type's settings and SKIP clauses.
func (args arguments) elements() []Element {
	var elements []Element
	for _, arg := range args {
		if arg.At(1).Is("=") || arg[0].Text == "SKIP" || !arg[0].IsName() {
			continue
		}
		path, end := []string{arg[0].Value()}, 1
		for ; arg.At(end).Is("."); end += 2 {
			path = append(path, arg.At(end+1).Value())
		}
		if !arg.At(end).IsName() {
			path, end = nil, 0
		}
		elements = append(elements, Element{Name: strings.Join(path, "."), Type: parse(arg[end:])})
	}
	return elements
}
