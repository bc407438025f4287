package plan

import (
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/access"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// goesFirst reports whether a statement on rights precedes all tables and views. Rights go by name, so a renamed table
// and a new view then have theirs from the start. A policy on a table of the base waits for that table's new columns.
func (p *planner) goesFirst(o *schema.Object) bool {
	if o.Kind != ddl.Access {
		return false
	}
	targets := access.TargetsOf(o.Origin)
	isCovered := func(table *schema.Object) bool { return access.AnyCovers(targets, table.Name) }
	return isGrant(o) || !slices.ContainsFunc(p.base.Objects(), isCovered)
}

// access plans a user, a role, a policy or a grant. They are known by their text alone.
func (p *planner) access(c diff.Change) {
	o := c.After
	parsed := ddl.Parse(o.Rest, o.Origin.Database)
	isOneStatement := len(o.Edits) == 0
	isOneCreate := isOneStatement && parsed.Verb == ddl.Create
	switch {
	case isOneStatement && c.Before == nil, isOneCreate && parsed.OrReplace:
		p.add(o, "", o.Rest)
	case isOneCreate:
		// ALTER takes the same clauses, and unlike OR REPLACE it keeps the grants.
		clauses := parsed.Tokens.From(1).String()
		if parsed.Guarded {
			guard := parsed.Tokens.Find("IF", "NOT", "EXISTS")
			clauses = parsed.Tokens[1:guard].String() + " " + parsed.Tokens.From(guard+3).String()
		}
		p.add(o, "A clause that is no longer declared keeps its value.", "ALTER "+clauses)
	default:
		// An object that the base has was created there, so its first statement is left out.
		for _, s := range o.Statements()[min(1, len(c.Differences)):] {
			p.add(o, "", s.SQL)
		}
	}
	if parsed.Verb == ddl.Grant {
		p.repeatGrants(o, "REVOKE")
	}
}

// dropAccess takes away what the head no longer declares, and no more.
func (p *planner) dropAccess(o *schema.Object) {
	var declared []source.Statement
	for _, other := range lists.Where(p.head.Objects(), isGrant) {
		declared = append(declared, other.Origin)
	}
	if access.Of(declared).Include(o.Origin) {
		return
	}
	undone := source.Statement{SQL: undoAccess(o), Database: o.Origin.Database}
	p.steps = append(p.steps, step.Planned(o.Name, "", undone))
	if lex.Code(o.Rest).At(0).Is("GRANT") {
		p.repeatGrants(o, "GRANT")
	}
	if isGrant(o) {
		p.repeatGrants(o, "REVOKE")
	}
}

// repeatGrants runs again the head's statements with one verb that a step for another GRANT or REVOKE may have undone.
func (p *planner) repeatGrants(after *schema.Object, verb string) {
	for _, o := range lists.Where(p.head.Objects(), isGrant) {
		if lex.Code(o.Rest).At(0).Is(verb) && access.Overlap(o.Origin, after.Origin) {
			p.add(o, "The step before undoes this, or a part of it.", o.Rest)
		}
	}
}

func isGrant(o *schema.Object) bool {
	return o.Kind == ddl.Access && lex.Code(o.Rest).At(0).Is("GRANT", "REVOKE")
}

// undoAccess undoes a user, a role or a policy by DROP, and a GRANT or a REVOKE by its opposite.
func undoAccess(o *schema.Object) string {
	tokens := lex.Code(o.Rest)
	opposite := map[string][3]string{"GRANT": {"REVOKE", "TO", "FROM"}, "REVOKE": {"GRANT", "FROM", "TO"}}
	words := opposite[strings.ToUpper(tokens.At(0).Text)]
	if !isGrant(o) {
		return "DROP " + o.Name.Object + o.OnCluster()
	}
	to, end := max(tokens.Find(words[1]), 1), tokens.Find("WITH")
	if end < to {
		end = len(tokens)
	}
	return strings.Join([]string{words[0], tokens[1:to].String(), words[2], tokens[min(to+1, end):end].String()}, " ")
}
