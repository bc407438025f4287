package generate

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/sql/lex"
	"chgate/internal/sql/query"
	"chgate/internal/sql/secret"
)

// test is one comparison in a statement of the change, with the names and the constants on both of its sides.
// The server reads it as written, since a step may name tables and columns that only the steps before it create.
type test struct {
	// op is the comparing function, in lower case. Under a NOT it starts with "not ".
	op string
	// names are those of the columns and of the functions in it.
	names     []string
	constants []constant
}

// otherTests compare a value with constants too, though a filter on them is not solved.
var otherTests = set("mapcontains position nullif transform least greatest")

// readTests finds the comparisons in each of some SELECTs or expressions. One that the server refuses has none,
// and empty ones are left out.
func readTests(ctx context.Context, conn clickhouse.Conn, conditions []string) ([][]test, error) {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(sql string) bool { return sql == "" })
	if len(conditions) == 0 {
		return nil, nil
	}
	var nestable []string
	for _, sql := range conditions {
		nestable = append(nestable, asSubquery(sql))
	}
	tests := make([][]test, len(conditions))
	trees, err := query.AsWritten(ctx, conn, nestable...)
	for i, tree := range trees {
		tests[i] = testsIn(tree)
	}
	if _, unread := errors.AsType[*query.Unread](err); !unread {
		return tests, err
	}
	for i := 0; len(conditions) > 1 && i < len(conditions); i++ {
		alone, err := readTests(ctx, conn, conditions[i:i+1])
		if err != nil {
			return nil, err
		}
		tests[i] = alone[0]
	}
	return tests, nil
}

// asSubquery makes SQL fit to stand in brackets: it has no credentials, no {name:Type} parameters, and no closing
// FORMAT or SETTINGS.
func asSubquery(sql string) string {
	sql = parameter.ReplaceAllString(secret.HideCredentials(sql), "chgate_parameter")
	tokens := lex.Code(sql)
	for i := 0; i < len(tokens); i = tokens.Close(i) + 1 {
		isSettings := tokens[i].Is("SETTINGS") && tokens.At(i+2).Is("=")
		isFormat := tokens[i].Is("FORMAT") && (i+2 == len(tokens) || tokens.At(i+2).Is("SETTINGS", ";"))
		if isSettings || isFormat && tokens.At(i+1).IsName() || tokens[i].Is(";") {
			return tokens[:i].String()
		}
	}
	return sql
}

var parameter = regexp.MustCompile(`\{\s*[A-Za-z_]\w*\s*:[^{}]+\}`)

// testsIn finds the comparisons in a tree, at any depth.
func testsIn(e *query.Expr) []test {
	var tests []test
	op := strings.ToLower(e.Name)
	_, compares := orders[op]
	isLogic := op == "and" || op == "or" || op == "not"
	switch {
	case e.Kind != query.Call || isLogic:
	case compares || predicates[op] || opposites[op] != "" || otherTests[op]:
		tests = append(tests, testOf(op, e.Args...))
	case op == "casewithexpression":
		for when := 1; when+1 < len(e.Args); when += 2 {
			tests = append(tests, testOf("equals", e.Args[0], e.Args[when]))
		}
	}
	for _, arg := range e.Args {
		for _, inner := range testsIn(arg) {
			if op == "not" {
				inner.op = "not " + inner.op
			}
			tests = append(tests, inner)
		}
	}
	return tests
}

func testOf(op string, operands ...*query.Expr) test {
	t := test{op: op}
	for _, e := range operands {
		switch e.Kind {
		case query.Rows:
			continue // a subquery has tests of its own
		case query.Number, query.Text:
			t.constants = append(t.constants, constantOf(e))
		default:
			// A column's name may follow its table's, and go on to a subcolumn.
			t.names = append(t.names, strings.Split(e.Name, ".")...)
		}
		inner := testOf(op, e.Args...)
		t.names, t.constants = append(t.names, inner.names...), append(t.constants, inner.constants...)
	}
	return t
}
