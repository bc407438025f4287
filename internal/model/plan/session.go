package plan

import (
	"cmp"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// addIn adds a step that holds an author's query, whose bare names belong to a database. That may be empty.
func (p *planner) addIn(database string, o *schema.Object, why, sql string) {
	s := p.statement(o, why, sql).Source
	s.Database = cmp.Or(database, s.Database)
	p.steps = append(p.steps, step.Planned(o.Name, why, s))
}

// statement is a step for an object. A CREATE or an ALTER runs in the session of the file that declares the object.
func (p *planner) statement(o *schema.Object, why, sql string) step.Step {
	s, tokens := source.Statement{SQL: lex.Layout(sql)}, lex.Code(sql)
	if declared := p.head.Get(o.Name); declared != nil && tokens.At(0).Is("CREATE", "ALTER", "GRANT", "REVOKE") {
		s.Settings = declared.Origin.Settings
		// The server's spelling names every database, so only text that is kept as written needs a USE.
		asWritten := declared.Kind == ddl.Access || declared.Query != "" && (declared.StandIn != "" || declared.Unrun != "")
		asksForDatabase := slices.ContainsFunc(tokens, func(t lex.Token) bool { return t.Is("currentDatabase") })
		if asWritten || asksForDatabase {
			s.Database = declared.Origin.Database
		}
	}
	return step.Planned(o.Name, why, s)
}
