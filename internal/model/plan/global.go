package plan

import (
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/report"
)

func (p *planner) alterDatabase(c diff.Change) {
	o := c.After
	if c.Class == report.Rebuild || c.Has(diff.Setting, diff.Cluster) {
		p.manual(o, "No ALTER makes this change to the database %s. "+
			"Create a new database, move its tables there with RENAME TABLE, and swap the two names.", o.Name)
	}
	if c.Has(diff.Comment) {
		p.add(o, "", on("ALTER DATABASE", o)+" MODIFY COMMENT "+lex.Quote(o.Comment))
	}
}

func (p *planner) collection(c diff.Change) {
	o := c.After
	if c.Before == nil {
		p.add(o, "", o.SQL())
		return
	}
	changed := o.Settings.Without(func(name string) bool {
		return ddl.SameValue(c.Before.Settings.Get(name), o.Settings.Get(name))
	})
	if len(changed) > 0 {
		p.add(o, "A table sees the new values when it next loads.", on("ALTER NAMED COLLECTION", o)+" SET "+changed.String())
	}
	for _, d := range c.Of(diff.Setting) {
		if d.After == "" && changed.Get(d.Name) == "" {
			p.add(o, "", on("ALTER NAMED COLLECTION", o)+" DELETE "+lex.Ident(d.Name))
		}
	}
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
}

// dropAccess undoes a user, a role or a policy by DROP, and a GRANT or a REVOKE by its opposite.
func dropAccess(o *schema.Object) string {
	tokens := lex.Code(o.Rest)
	opposite := map[string][3]string{"GRANT": {"REVOKE", "TO", "FROM"}, "REVOKE": {"GRANT", "FROM", "TO"}}
	words, isGrant := opposite[strings.ToUpper(tokens.At(0).Text)]
	if !isGrant {
		return "DROP " + o.Name.Object + o.OnCluster()
	}
	to, end := max(tokens.Find(words[1]), 1), tokens.Find("WITH")
	if end < to {
		end = len(tokens)
	}
	return strings.Join([]string{words[0], tokens[1:to].String(), words[2], tokens[min(to+1, end):end].String()}, " ")
}
