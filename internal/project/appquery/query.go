// Package appquery reads the statements that applications send: those of the listed SQL files, and
// the panels of Grafana dashboards. It fills in their parameters, and talks to no server.
package appquery

import (
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Query is one statement that an application sends. A dashboard's macros and variables are expanded
// in its SQL, and {name:Type} parameters are not yet filled in.
type Query struct {
	source.Statement
	// InDashboard marks a dashboard's query, and Panel is the title of the panel or variable that sends it.
	InDashboard bool
	Panel       string
	// Gap, if not empty, says why the statement cannot be run, and Help what would let it.
	Gap, Help string
	// Guessed marks SQL that holds a value of chgate's choice, which the server may refuse.
	Guessed bool
	// MaybeForeign marks a panel whose data source is not named, and so may be another database.
	MaybeForeign bool
	// AnyTable marks a statement with a gap in the place of a table's name.
	AnyTable bool
}

// Of lists a side's queries. The error is a *source.InputError for the first dashboard that
// cannot be read; the list then has the rest.
func Of(side *source.Side) ([]Query, error) {
	var queries []Query
	var firstErr error
	for _, s := range side.Queries {
		queries = append(queries, Listed(s))
	}
	for _, file := range side.Dashboards {
		panels, err := readDashboard(file, side.Database)
		if queries = append(queries, panels...); firstErr == nil {
			firstErr = err
		}
	}
	return queries, firstErr
}

// Listed is the query that a statement of a SQL file is.
func Listed(s source.Statement) Query {
	q := Query{Statement: s}
	q.findGap()
	return q
}

// Writes reports whether the statement changes rows, and gives no answer.
func (q Query) Writes() bool {
	tokens := lex.Code(q.SQL)
	return tokens.At(0).Is("INSERT", "DELETE", "UPDATE", "ALTER") || tokens.Find("INSERT", "INTO") >= 0
}

// Key is equal for two queries that differ only in spacing, comments and place.
func (q Query) Key() string {
	return strings.Join(append([]string{q.Database, lex.Code(q.SQL).Key()}, q.Settings...), "\x00")
}

// Conditions is the text of the query's WHERE and PREWHERE clauses, at any depth.
func (q Query) Conditions() string {
	var words []string
	inside := false
	for _, t := range lex.Code(q.SQL) {
		inside = t.Is("WHERE", "PREWHERE") || inside && !t.Is("SELECT", "GROUP", "ORDER", "LIMIT", "SETTINGS")
		if inside {
			words = append(words, t.Text)
		}
	}
	return strings.Join(words, " ")
}

// Mentions lists every name that the query might refer to. The caller knows which exist.
func (q Query) Mentions() []ddl.Name {
	var names []ddl.Name
	seen := map[ddl.Name]bool{}
	sql := q.Filled(nil)
	ddl.Candidates(lex.Code(sql), []string{q.Database}, func(name ddl.Name) {
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	})
	return names
}

func (q *Query) findGap() {
	if q.Gap != "" {
		return
	}
	tokens := lex.Code(q.SQL)
	if !isAboutRows(tokens) {
		q.Gap, q.Help = "it is no SELECT, INSERT, UPDATE or DELETE", "move it to the schema, or leave its file out with exclude:."
		return
	}
	for _, p := range parameters(tokens) {
		_, given := q.given(p.name)
		q.Guessed = q.Guessed || !given
		if !given && p.isIdentifier() && !tokens.At(p.end).Is(".") {
			q.Gap = "its parameter " + p.name + " is an Identifier, which chgate cannot choose"
			q.Help = "give it a value above the statement: SET param_" + p.name + " = 'NAME';"
			q.AnyTable = q.AnyTable || namesTable(tokens, p.start)
		}
	}
}

// namesTable reports whether a table's name would stand at i.
func namesTable(tokens lex.Tokens, i int) bool {
	switch {
	case tokens.HasAt(i-2, "}", "."):
		i -= 6 // the tokens of {database:Identifier} and the dot
	case tokens.At(i - 1).Is("."):
		i -= 2
	}
	return tokens.At(i-1).Is("FROM", "JOIN", "INTO", "TABLE")
}

// isAboutRows tells the statements that read or write rows from those that could change the schema or the server.
func isAboutRows(tokens lex.Tokens) bool {
	if !tokens.HasAt(0, "ALTER", "TABLE") {
		return tokens.At(0).Is("SELECT", "WITH", "FROM", "(", "INSERT", "DELETE", "UPDATE")
	}
	// One mutation, and no other action after it.
	action, where := ddl.Parse(tokens.String(), "").Body, tokens.Find("WHERE")
	return action.At(0).Is("DELETE", "UPDATE") && where > 0 && tokens.From(where).Find(",") < 0
}
