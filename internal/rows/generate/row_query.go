package generate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/sandbox"
)

// selectRows is a query that gives the rows with the types of the table's columns. The first row says which columns all of them lack.
func selectRows(ctx context.Context, sb *sandbox.Sandbox, table *ddl.Object, s *shape, rows []*row) (string, error) {
	var structure, outputs []string
	for i, c := range inputColumns(table) {
		// Names of their own keep the server from reading dots as Nested.
		name, t := fmt.Sprintf("chgate_%d", i), s.columns[i].typ
		output := name
		if t.Name == "AggregateFunction" {
			var types, args []string
			for n, e := range t.Elements {
				types, args = append(types, e.Type.SQL), append(args, fmt.Sprintf("%s.%d", name, n+1))
			}
			c.Type = "Tuple(" + strings.Join(types, ", ") + ")"
			state := lex.Quote(t.Function.Name + "State" + t.Function.Parameters)
			output = "initializeAggregation(" + state + ", " + strings.Join(args, ", ") + ")"
		}
		structure = append(structure, name+" "+c.Type)
		switch rows[0].lacks(s.columns[i]) {
		case absent:
		case null:
			outputs = append(outputs, "CAST(NULL, 'Nullable(String)') AS "+lex.Ident(c.Name))
		default:
			outputs = append(outputs, output+" AS "+lex.Ident(c.Name))
		}
	}
	from, err := tableOf(ctx, sb, structure, bytes.Join(linesOf(s, rows), nil))
	return "SELECT " + strings.Join(outputs, ", ") + " FROM " + from, err
}

// mostHashed bounds a literal's bytes times its columns. The analyzer hashes all of it once for each column.
const mostHashed = 4 << 20

// tableOf is a table function that gives lines of JSONCompactEachRow.
func tableOf(ctx context.Context, sb *sandbox.Sandbox, structure []string, lines []byte) (string, error) {
	columns := lex.Quote(strings.Join(structure, ", "))
	if len(lines)*len(structure) <= mostHashed {
		return "format(JSONCompactEachRow, " + columns + ", " + lex.Quote(string(lines)) + ")", nil
	}
	name := fmt.Sprintf("rows/%x", sha256.Sum256(lines))
	from := "file(" + lex.Quote(path.Join(sb.UserFiles, name)) + ", JSONCompactEachRow, " + columns + ")"
	return from, sb.WriteUserFile(ctx, name, lines)
}

func linesOf(s *shape, rows []*row) [][]byte {
	lines := make([][]byte, len(rows))
	for i, r := range rows {
		lines[i] = []byte(r.json(s.columns))
	}
	return lines
}
