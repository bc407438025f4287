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
		p.manual(o, "No ALTER makes this change to the database %s. Create a new database, move its tables there with RENAME TABLE, and swap the two names.", o.Name)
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
	changed := o.Settings.Without(func(name string) bool { return ddl.SameValue(c.Before.Settings.Get(name), o.Settings.Get(name)) })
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
	parsed := ddl.Parse(c.After.Rest, c.After.Origin.Database)
	switch {
	case c.Before == nil && len(c.After.Edits) == 0:
		p.add(c.After, "", c.After.Rest)
	case parsed.Verb == ddl.Create && len(c.After.Edits) == 0 && !parsed.Guarded && !parsed.OrReplace:
		// ALTER takes the same clauses, and unlike OR REPLACE it keeps the grants.
		p.add(c.After, "A clause that is no longer declared keeps its value.", "ALTER "+parsed.Tokens.From(1).String())
	case parsed.Verb == ddl.Create && len(c.After.Edits) == 0 && parsed.OrReplace:
		p.add(c.After, "", c.After.Rest)
	case parsed.Verb == ddl.Create && len(c.After.Edits) == 0:
		i := parsed.Tokens.Find("IF", "NOT", "EXISTS")
		p.add(c.After, "A clause that is no longer declared keeps its value.", "ALTER "+parsed.Tokens[1:i].String()+" "+parsed.Tokens.From(i+3).String())
	default:
		for _, s := range c.After.Statements()[min(1, len(c.Differences)):] {
			p.add(c.After, "", s.SQL)
		}
	}
}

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
