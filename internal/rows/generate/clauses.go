package generate

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/schema"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/query"
	"chgate/sandbox"
)

// clauses has the server's reading of tables' own expressions, by the query that clauseQuery makes of them.
type clauses map[string][]query.Output

// The labels of a table's expressions. That of a default goes on with its column's name.
const (
	defaultLabel = "default "
	checkLabel   = "check "
	keyLabel     = "key "
)

// readClauses has the server explain the expressions of each table. Those that it refuses teach nothing.
func readClauses(ctx context.Context, sb *sandbox.Sandbox, tables ...*schema.Object) (clauses, error) {
	read := clauses{}
	for _, table := range tables {
		// The model has these as they were declared, and only what is adapted may go to the server.
		if table == nil || table.Stream != nil || table.StandIn != "" || table.Unrun != "" {
			continue
		}
		sql := clauseQuery(&table.Object)
		if _, known := read[sql]; known || sql == "" {
			continue
		}
		tree, err := query.Explain(ctx, sb.Conn, adapt.Frozen(sql, Now), typeSettings(&table.Object), nil)
		if _, unread := errors.AsType[*query.Unread](err); unread {
			continue
		} else if err != nil {
			return nil, err
		}
		read[sql] = tree.Outputs
	}
	return read, nil
}

// clauseQuery selects, under their labels, the expressions of a table that say something about
// its columns. It is empty if there are none. The server need not hold the table.
func clauseQuery(table *ddl.Object) string {
	var outputs []string
	var needed []ddl.Column
	add := func(label, sql string, tells func(ddl.Column) bool) {
		if columns := mentioned(table, sql); slices.ContainsFunc(columns, tells) {
			outputs, needed = append(outputs, sql+" AS "+lex.Ident(label)), append(needed, columns...)
		}
	}
	always := func(ddl.Column) bool { return true }
	for _, c := range table.Columns {
		add(defaultLabel+c.Name, c.Default, always)
	}
	for _, constraint := range table.Constraints {
		if tokens := lex.Code(constraint.Definition); tokens.At(0).Is("CHECK") {
			add(checkLabel+constraint.Name, tokens[1:].String(), always)
		}
	}
	// A key or a TTL shows that a number or a text stands for a time.
	for i, sql := range slices.Concat(ddl.KeyParts(table.PartitionBy), ddl.KeyParts(table.OrderBy), expiries(table)) {
		if sql = strings.TrimSuffix(sql, " DESC"); strings.Contains(sql, "(") {
			add(keyLabel+strconv.Itoa(i), sql, func(c ddl.Column) bool { return !chtype.Parse(c.Type).IsDated() })
		}
	}
	if len(outputs) == 0 {
		return ""
	}
	var structure []string
	for _, c := range table.Columns {
		if slices.Contains(needed, c) {
			structure = append(structure, lex.Ident(c.Name)+" "+c.Type)
		}
	}
	return "SELECT " + strings.Join(outputs, ", ") + " FROM null(" + lex.Quote(strings.Join(structure, ", ")) + ")"
}

// mentioned lists the table's columns that an expression names.
func mentioned(table *ddl.Object, sql string) []ddl.Column {
	names := map[string]bool{}
	for _, token := range lex.Code(sql) {
		names[token.Value()] = names[token.Value()] || token.IsName()
	}
	var columns []ddl.Column
	for _, c := range table.Columns {
		if nested, _, _ := strings.Cut(c.Name, "."); names[c.Name] || names[nested] {
			columns = append(columns, c)
		}
	}
	return columns
}

// expiries are the times at which the TTLs of a table and of its columns act.
func expiries(table *ddl.Object) []string {
	var times []string
	for _, c := range table.Columns {
		if c.TTL != "" {
			times = append(times, c.TTL)
		}
	}
	for _, rule := range ddl.TTLRules(table.TTL) {
		times = append(times, rule.Moment)
	}
	return times
}
