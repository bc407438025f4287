package plan

import (
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// selection is a SELECT that a recipe edits in place, so that the rest stays as its author wrote it.
type selection struct {
	sql string
	// database is the one that bare names belong to, and table the one whose rows the query takes.
	database string
	table    ddl.Name
}

func newSelection(sql, database string) selection {
	tokens := ddl.Unwrap(lex.Code(sql))
	if len(tokens) > 0 {
		sql = sql[tokens[0].Pos:tokens[len(tokens)-1].End()]
	}
	asView := ddl.Object{Kind: ddl.MaterializedView, Name: ddl.Name{Database: database}, Query: sql}
	return selection{sql: sql, database: database, table: asView.Trigger()}
}

func selectionOf(view *schema.Object) selection {
	return selection{sql: view.Query, database: view.Name.Database, table: view.Trigger()}
}

// reading is one FROM that names the selection's table.
type reading struct {
	name lex.Tokens
	// joins is what follows the name up to the WHERE, and filter is the WHERE with its condition.
	joins, filter lex.Tokens
}

func (q selection) readings() []reading {
	var found []reading
	tokens := lex.Code(q.sql)
	for i, token := range tokens {
		name, size := ddl.NameAt(tokens, i+1, q.database)
		if !token.Is("FROM") || name != q.table || tokens.At(i+1+size).Is("(") {
			continue
		}
		start := i + 1 + size
		end := start
		for end < len(tokens) && !endsFilter(tokens, end) {
			end = tokens.Close(end) + 1
		}
		r := reading{name: tokens[i+1 : start], joins: tokens[start:min(end, len(tokens))]}
		if where := r.joins.Find("WHERE"); where >= 0 {
			r.joins, r.filter = r.joins[:where], r.joins[where:]
		}
		found = append(found, r)
	}
	return found
}

// endsFilter reports whether the token at i starts what may follow a WHERE. Some of these words also name columns.
func endsFilter(tokens lex.Tokens, i int) bool {
	switch token := tokens[i]; {
	case token.Is("GROUP", "ORDER"):
		return tokens.At(i + 1).Is("BY")
	case token.Is("WINDOW"):
		return tokens.At(i + 2).Is("AS")
	case token.Is("SETTINGS"):
		return tokens.At(i + 2).Is("=")
	case token.Is("LIMIT"):
		return tokens.At(i+1).Kind == lex.Number
	default:
		return token.Is(")", "HAVING", "QUALIFY", "UNION", "EXCEPT", "INTERSECT")
	}
}

func (q selection) edited(edit func(reading) []lex.Edit) selection {
	var edits []lex.Edit
	for _, r := range q.readings() {
		edits = append(edits, edit(r)...)
	}
	q.sql = lex.Apply(q.sql, edits)
	return q
}

func after(tokens lex.Tokens, text string) lex.Edit {
	end := tokens[len(tokens)-1].End()
	return lex.Edit{Pos: end, End: end, Text: text}
}

// gap is what separates two clauses in the query.
func (q selection) gap() string {
	if strings.Contains(q.sql, "\n") {
		return "\n"
	}
	return " "
}

// where takes only those of the table's rows that meet a condition.
func (q selection) where(condition string) selection {
	return q.edited(func(r reading) []lex.Edit {
		switch {
		case len(r.filter) == 0:
			return []lex.Edit{after(slices.Concat(r.name, r.joins), q.gap()+"WHERE "+condition)}
		case r.filter.Find("OR") < 0 && r.filter.Find("?") < 0:
			return []lex.Edit{after(r.filter, " AND "+condition)}
		}
		opening := lex.Edit{Pos: r.filter[1].Pos, End: r.filter[1].Pos, Text: "("}
		return []lex.Edit{opening, after(r.filter, ") AND "+condition)}
	})
}

// from reads a table or a subquery in the place of the selection's table. It is the last edit.
func (q selection) from(sql string) string {
	tokens := lex.Code(q.sql)
	qualifiesColumns := false
	for i, token := range tokens {
		qualifiesColumns = qualifiesColumns || token.Value() == q.table.Object && tokens.At(i+1).Is(".")
	}
	return q.edited(func(r reading) []lex.Edit {
		if qualifiesColumns && !r.joins.At(0).Is("AS") {
			return []lex.Edit{r.name.Replace(sql + " AS " + lex.Ident(q.table.Object))}
		}
		return []lex.Edit{r.name.Replace(sql)}
	}).sql
}

// reading is the query on a table of that name, which stays as written if it is the query's own.
func (q selection) reading(table ddl.Name) string {
	if table == q.table {
		return q.sql
	}
	return q.from(table.SQL())
}

func (q selection) withoutFinal() selection {
	return q.edited(func(r reading) []lex.Edit {
		final := r.joins.Find("FINAL")
		if final < 0 {
			return nil
		}
		before := slices.Concat(r.name, r.joins[:final])
		return []lex.Edit{{Pos: before[len(before)-1].End(), End: r.joins[final].End()}}
	})
}

func (q selection) withoutFilter() selection {
	return q.edited(func(r reading) []lex.Edit {
		if len(r.filter) == 0 {
			return nil
		}
		return []lex.Edit{r.filter.Replace("")}
	})
}

// onOneLine also drops the comments.
func (q selection) onOneLine() selection {
	q.sql = lex.Code(q.sql).String()
	return q
}

// has reports whether any of these keywords stands in the query, at any depth.
func (q selection) has(keywords ...string) bool {
	return slices.ContainsFunc(lex.Code(q.sql), func(t lex.Token) bool { return t.Is(keywords...) })
}

// combinesRows reports whether a row of the result may depend on several rows of the table.
func (q selection) combinesRows() bool { return q.has("GROUP", "DISTINCT", "OVER", "LIMIT") }

// withSettings adds settings to a statement that ends in a query.
func withSettings(sql string, settings ddl.Settings) string {
	tokens := lex.Code(sql)
	switch at := tokens.Find("SETTINGS"); {
	case len(settings) == 0:
		return sql
	case at >= 0 && tokens.At(at+2).Is("="):
		return sql + ", " + settings.String()
	}
	return sql + selection{sql: sql}.gap() + "SETTINGS " + settings.String()
}

// result is one column of a SELECT.
type result struct {
	// expression is SQL text. column is set if that is a column and nothing more, and alias if an AS follows.
	expression, column, alias string
}

func (r result) name() string {
	if r.alias != "" {
		return r.alias
	}
	return r.column
}

func (r result) sql() string {
	if r.alias == "" {
		return r.expression
	}
	return r.expression + " AS " + lex.Ident(r.alias)
}

// list is what stands between the outermost SELECT and its FROM. A UNION has no one list.
func (q selection) list() lex.Tokens {
	tokens := lex.Code(q.sql)
	start, end := tokens.Find("SELECT")+1, tokens.Find("FROM")
	if tokens.At(start).Is("DISTINCT") {
		start++
	}
	if tokens.At(end - 1).Is(",") {
		end--
	}
	if start == 0 || end <= start || tokens.Find("UNION") >= 0 {
		return nil
	}
	return tokens[start:end]
}

// selecting is the query with other results.
func (q selection) selecting(results []result) selection {
	var list []string
	for _, r := range results {
		list = append(list, r.sql())
	}
	q.sql = lex.Apply(q.sql, []lex.Edit{q.list().Replace(strings.Join(list, ", "))})
	return q
}

// alsoSelecting is the query with one more result, at the end.
func (q selection) alsoSelecting(expression string) selection {
	q.sql = lex.Apply(q.sql, []lex.Edit{after(q.list(), ", "+expression)})
	return q
}

// results lists the query's columns, with * spelled out. It is nil if the text does not tell them.
func (q selection) results(table *schema.Object) []result {
	var results []result
	for _, item := range q.list().List() {
		if item.At(1).Is(".") && item.At(2).Is("*") {
			item = item.From(2)
		}
		if !item.At(0).Is("*", "COLUMNS") {
			results = append(results, resultOf(item))
			continue
		}
		starred := starredResults(item, table)
		if starred == nil || q.has("JOIN") || len(q.readings()) != 1 || !q.readsDirectly() {
			return nil
		}
		results = append(results, starred...)
	}
	return results
}

// readsDirectly reports whether the outermost FROM names the table, and no subquery.
func (q selection) readsDirectly() bool {
	tokens := lex.Code(q.sql)
	name, _ := ddl.NameAt(tokens, tokens.Find("FROM")+1, q.database)
	return name == q.table
}

func resultOf(item lex.Tokens) result {
	var r result
	if last := len(item) - 1; item.At(last - 1).Is("AS") {
		item, r.alias = item[:last-1], item[last].Value()
	}
	if len(item) == 1 && item[0].IsName() && !item[0].Is("NULL", "true", "false") {
		r.column = item[0].Value()
	}
	r.expression = item.String()
	return r
}

// starredResults spells out a *, with any EXCEPT and REPLACE. It is nil for any other way to pick columns.
func starredResults(item lex.Tokens, table *schema.Object) []result {
	var results []result
	for _, name := range positionalColumns(table) {
		results = append(results, result{expression: lex.Ident(name), column: name})
	}
	if !item[0].Is("*") {
		return nil
	}
	for i := 1; i < len(item); i = item.Close(i+1) + 1 {
		if !item[i].Is("EXCEPT", "REPLACE") || !item.At(i+1).Is("(") {
			return nil
		}
		for _, part := range item.Inside(i + 1).List() {
			given := resultOf(part)
			switch at := slices.IndexFunc(results, func(r result) bool { return r.name() == given.name() }); {
			case at < 0:
				return nil
			case item[i].Is("EXCEPT"):
				results = slices.Delete(results, at, at+1)
			default:
				results[at] = given
			}
		}
	}
	return results
}

// positionalColumns are those that SELECT * gives, and that an INSERT without a list fills.
func positionalColumns(table *schema.Object) []string {
	var names []string
	for _, column := range table.Columns {
		if column.DefaultKind == "" || column.DefaultKind == "DEFAULT" {
			names = append(names, column.Name)
		}
	}
	return names
}

func identifiers(names []string) string {
	var list []string
	for _, name := range names {
		list = append(list, lex.Ident(name))
	}
	return strings.Join(list, ", ")
}
