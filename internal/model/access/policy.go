package access

import (
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// Policy is a row policy on one target.
type Policy struct {
	Name string
	On   Target
	// Condition is empty for a policy that filters nothing.
	Condition   string
	Restrictive bool
	To          Grantees
}

// Statement creates the policy. OnCluster is empty, or that clause after a space.
func (p Policy) Statement(onCluster string) string {
	sql := "CREATE ROW POLICY OR REPLACE " + lex.Ident(p.Name) + onCluster + " ON " + p.On.String() +
		" FOR SELECT USING " + p.Condition
	if p.Restrictive {
		sql += " AS RESTRICTIVE"
	}
	return sql + " TO " + p.To.String()
}

// SaysTheSame reports whether two policies filter alike, whatever their names and tables.
func (p Policy) SaysTheSame(other Policy) bool {
	return lex.Code(p.Condition).Key() == lex.Code(other.Condition).Key() && p.Restrictive == other.Restrictive
}

// IsConstant reports whether the condition names no column and no function.
func (p Policy) IsConstant() bool {
	return !slices.ContainsFunc(lex.Code(p.Condition), func(t lex.Token) bool { return t.IsName() && !t.Is("true", "false") })
}

// Filter is the condition on the rows that some policies let through: those that any permissive one does, and every
// restrictive one. With no permissive one the server starts from all rows, as it does by default.
func Filter(policies []Policy) string {
	var permissive, all []string
	for _, p := range policies {
		if p.Restrictive {
			all = append(all, "("+p.Condition+")")
		} else {
			permissive = append(permissive, "("+p.Condition+")")
		}
	}
	if len(permissive) > 0 {
		all = append(all, "("+strings.Join(permissive, " OR ")+")")
	}
	return strings.Join(all, " AND ")
}

// Grantees is the list after TO or FROM. With All, it is everyone but those named.
type Grantees struct {
	All   bool
	Names []string
}

// parseGrantees reads "a, b", "ALL", "ALL EXCEPT a, b" or "NONE". It passes over CURRENT_USER, which is not declared.
func parseGrantees(tokens lex.Tokens) Grantees {
	var g Grantees
	if g.All = tokens.At(0).Is("ALL"); g.All {
		tokens = tokens.From(2)
	}
	for _, item := range tokens.List() {
		if !item[0].Is("NONE", "CURRENT_USER", "currentUser") {
			g.Names = append(g.Names, item[0].Value())
		}
	}
	return g
}

// include reports whether the list takes in someone who has these names: their own, and those of their roles.
func (g Grantees) include(names ...string) bool {
	return g.All != slices.ContainsFunc(names, func(name string) bool { return slices.Contains(g.Names, name) })
}

func (g Grantees) String() string {
	names := make([]string, len(g.Names))
	for i, name := range g.Names {
		names[i] = lex.Ident(name)
	}
	switch list := strings.Join(names, ", "); {
	case g.All && list != "":
		return "ALL EXCEPT " + list
	case g.All:
		return "ALL"
	case list != "":
		return list
	}
	return "NONE"
}

// policyNames reads "a, b ON t" and "a ON t, u, b ON v" into policies that have only a name and a target.
// It also gives the clauses that follow.
func policyNames(tokens lex.Tokens, database string) (policies []Policy, clauses lex.Tokens) {
	var names []string
	targeted := false
	for i := 0; i < len(tokens); i++ {
		isFurtherTarget := targeted && !tokens.At(i+1).Is("ON")
		if !isFurtherTarget {
			if targeted {
				names, targeted = nil, false
			}
			names = append(names, tokens[i].Value())
			if i++; !tokens.At(i).Is("ON") {
				continue
			}
			i++
		}
		var target Target
		target, i = targetAt(tokens, i, database)
		for _, name := range names {
			policies = append(policies, Policy{Name: name, On: target})
		}
		if targeted = true; !tokens.At(i).Is(",") {
			return policies, tokens.From(i)
		}
	}
	return policies, nil
}

// set gives a policy what some clauses say, and leaves the rest as it is.
func (p *Policy) set(clauses lex.Tokens) {
	if at := clauses.Find("RENAME", "TO"); at >= 0 {
		p.Name, clauses = clauses.At(at+2).Value(), slices.Concat(clauses[:at], clauses.From(at+3))
	}
	if at := clauses.Find("TO"); at >= 0 {
		p.To, clauses = parseGrantees(clauses.From(at+1)), clauses[:at]
	}
	for _, kind := range []string{"PERMISSIVE", "RESTRICTIVE"} {
		if at := clauses.Find("AS", kind); at >= 0 {
			p.Restrictive, clauses = kind == "RESTRICTIVE", slices.Concat(clauses[:at], clauses.From(at+2))
		}
	}
	at := clauses.Find("USING")
	if at < 0 {
		return
	}
	condition := clauses.From(at + 1)
	for _, next := range [][]string{{"WITH", "CHECK"}, {"FOR", "SELECT"}} {
		if end := condition.Find(next...); end >= 0 {
			condition = condition[:end]
		}
	}
	if p.Condition = condition.String(); len(condition) == 1 && condition[0].Is("NONE") {
		p.Condition = ""
	}
}
