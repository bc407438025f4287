package appquery

import (
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// HasData reports whether the statement is an INSERT with rows in a format other than Values.
func (q Query) HasData() bool {
	tokens := lex.Code(q.SQL)
	return dataStart(tokens) < len(tokens)
}

// Runnable is the SQL as a rehearsal runs it. A SELECT loses its FORMAT. An INSERT whose rows a driver
// would send gets none. An UPDATE or DELETE matches no row, so that the other queries still have rows to read.
func (q Query) Runnable() string {
	tokens := lex.Code(q.SQL)
	switch {
	case !q.Writes():
		return withoutFormat(q.SQL, tokens)
	case tokens.At(0).Is("DELETE", "UPDATE", "ALTER"):
		return matchingNoRow(q.SQL, tokens)
	case tokens.At(0).Is("INSERT") && tokens.Find("SELECT") < 0 && tokens.Find("WITH") < 0:
		return withEmptyData(q.SQL, tokens)
	}
	return q.SQL
}

func withoutFormat(sql string, tokens lex.Tokens) string {
	format := tokens.Find("FORMAT")
	endsQuery := format+2 == len(tokens) || tokens.At(format+2).Is("SETTINGS")
	if format > 0 && tokens.At(format+1).Kind == lex.Word && endsQuery {
		return lex.Apply(sql, []lex.Edit{tokens[format : format+2].Replace("")})
	}
	return sql
}

func matchingNoRow(sql string, tokens lex.Tokens) string {
	where := tokens.Find("WHERE")
	if where <= 0 || where+1 == len(tokens) {
		return sql
	}
	condition := tokens.From(where + 1)
	if end := condition.Find("SETTINGS"); end > 0 {
		condition = condition[:end]
	}
	return lex.Apply(sql, []lex.Edit{condition.Replace("0 AND (" + condition.String() + ")")})
}

// withEmptyData completes an INSERT that ends where a driver would append its rows.
func withEmptyData(sql string, tokens lex.Tokens) string {
	format, last := tokens.Find("FORMAT"), tokens.At(len(tokens)-1)
	switch {
	case format < 0 && last.Is("VALUES"):
		return sql[:last.Pos] + "FORMAT JSONEachRow"
	case format < 0 && tokens.Find("VALUES") < 0 && !hasSelectInBrackets(tokens):
		return sql + " FORMAT JSONEachRow"
	case format > 2 && format+2 == len(tokens):
		return sql[:tokens[format].Pos] + "FORMAT JSONEachRow"
	}
	return sql
}

func hasSelectInBrackets(tokens lex.Tokens) bool {
	for i := 0; i < len(tokens); i = tokens.Close(i) + 1 {
		if tokens[i].Is("(") && tokens.At(i+1).Is("SELECT", "WITH") {
			return true
		}
	}
	return false
}

// Batch is an INSERT that ends with a format's name, where a client appends its rows.
type Batch struct {
	Table ddl.Name
	// Columns is empty where the statement lists none.
	Columns  []string
	Format   string
	Settings ddl.Settings
}

// Batch reads the statement as one, if it is.
func (q Query) Batch() (Batch, bool) {
	s := ddl.Parse(q.SQL, q.Database)
	rest := s.Body
	if s.Verb != ddl.Insert || len(s.Names) == 0 || !rest.At(len(rest)-2).Is("FORMAT") || rest.Find("SELECT") >= 0 {
		return Batch{}, false
	}
	b := Batch{Table: s.Name(), Format: rest[len(rest)-1].Value()}
	if rest = rest[:len(rest)-2]; rest.At(0).Is("(") {
		for _, column := range rest.Inside(0).List() {
			b.Columns = append(b.Columns, ddl.Literal(column.String()))
		}
	}
	if at := rest.Find("SETTINGS"); at >= 0 {
		b.Settings = ddl.ParseSettings(rest.From(at + 1))
	}
	return b, true
}
