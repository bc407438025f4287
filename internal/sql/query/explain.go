package query

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Now is the instant at which a rehearsal stops the clock of views, and at which their constants are worked out.
var Now = time.Date(2040, 6, 15, 12, 0, 0, 0, time.UTC)

// Unread is the error for a query that the server refuses, or whose tree holds something unknown.
type Unread struct{ Why string }

func (u *Unread) Error() string { return u.Why }

// Explain asks the server what a SELECT means. The server may run its scalar subqueries, so it must be
// adapted for the sandbox. Tables are the names that exist: the server does not say where a database's name ends.
func Explain(
	ctx context.Context, conn clickhouse.Conn, sql string, settings clickhouse.Settings, tables []ddl.Name,
) (*Query, error) {
	// The first pass resolves names. The later ones optimise, each version in its own way.
	dump, err := explain(ctx, conn, "passes = 1 "+sql, settings)
	if err != nil {
		return nil, err
	}
	return Parse(dump, tables)
}

// AsWritten has the server parse SELECTs or expressions, and gives a tree for each. It resolves no name and runs
// nothing, so the tables need not exist. Only constants have types, a name is a Column of an unknown source, and a
// SELECT is Rows with the expressions of all its clauses as Args.
func AsWritten(ctx context.Context, conn clickhouse.Conn, sql ...string) ([]*Expr, error) {
	dump, err := explain(ctx, conn, "run_passes = 0 SELECT ("+strings.Join(sql, "\n), (")+"\n)", nil)
	if err != nil {
		return nil, err
	}
	trees := written(outline(dump).heading(rootNode).heading("PROJECTION"))
	if len(trees) != len(sql) {
		return nil, &Unread{Why: "the server's query tree does not have one output for each expression"}
	}
	return trees, nil
}

// rootNode is the first line of a plain SELECT's tree.
const rootNode = "QUERY id: 0"

func written(parent *line) []*Expr {
	var exprs []*Expr
	for _, l := range parent.nodes() {
		e := &Expr{Kind: Rows, Type: &chtype.Type{}, Source: &Source{}, Args: written(l)}
		switch l.kind {
		case "IDENTIFIER":
			e.Kind, e.Name = Column, l.attribute("identifier", ", final: ", ", sample_")
		case "FUNCTION":
			e.Kind, e.Name = Call, l.attribute("function_name", ",")
		case "LAMBDA":
			e.Kind = Lambda
		case "CONSTANT":
			e = cmp.Or(l.constant(), e)
		}
		exprs = append(exprs, e)
	}
	return exprs
}

func explain(ctx context.Context, conn clickhouse.Conn, sql string, settings clickhouse.Settings) (string, error) {
	all := clickhouse.Settings{"allow_experimental_analyzer": 1, "max_rows_to_read": 1_000_000, "max_query_size": 1 << 26}
	maps.Copy(all, settings)
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(all))
	result, err := conn.QueryFormat(ctx, "TSVRaw", "EXPLAIN QUERY TREE "+sql)
	var dump []byte
	if err == nil {
		defer result.Close()
		dump, err = io.ReadAll(result)
	}
	if refused, ok := refusal.Of(err); ok {
		return "", &Unread{Why: refused.Error()}
	}
	if err != nil {
		return "", fmt.Errorf("explain a query: %w", err)
	}
	return string(dump), nil
}

// line is one line of the server's text, with those that are indented under it. It is
// either a node, such as "COLUMN id: 4, column_name: x", or a heading, such as "WHERE".
type line struct {
	text string
	// kind and id are empty for a heading.
	kind, id string
	under    []*line
}

func outline(dump string) *line {
	open, indents := []*line{{}}, []int{-1}
	for raw := range strings.SplitSeq(dump, "\n") {
		l := &line{text: strings.TrimLeft(raw, " ")}
		if l.text == "" {
			continue
		}
		if kind, rest, ok := strings.Cut(l.text, " id: "); ok && kind == strings.ToUpper(kind) {
			l.kind = kind
			l.id, _, _ = strings.Cut(rest, ",")
		}
		indent := len(raw) - len(l.text)
		for indents[len(indents)-1] >= indent {
			open, indents = open[:len(open)-1], indents[:len(indents)-1]
		}
		parent := open[len(open)-1]
		parent.under, open, indents = append(parent.under, l), append(open, l), append(indents, indent)
	}
	return open[0]
}

// nodes lists the nearest nodes under a line, through headings and the nodes that only group others.
func (l *line) nodes() []*line {
	var nodes []*line
	for _, child := range l.under {
		switch child.kind {
		case "", "LIST", "SORT", "WINDOW", "INTERPOLATE":
			nodes = append(nodes, child.nodes()...)
		default:
			nodes = append(nodes, child)
		}
	}
	return nodes
}

// heading finds the heading of this name under a node, or gives an empty line.
func (l *line) heading(name string) *line {
	for _, child := range l.under {
		if strings.TrimSpace(child.text) == name {
			return child
		}
	}
	return &line{}
}

// attribute is the value that follows a key. Values are not quoted, so the caller says what ends it.
func (l *line) attribute(key string, ends ...string) string {
	_, value, _ := strings.Cut(l.text, ", "+key+": ")
	for _, end := range ends {
		if i := strings.Index(value, end); i >= 0 {
			value = value[:i]
		}
	}
	return value
}
