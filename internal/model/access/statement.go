package access

import (
	"slices"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// statement is one on rights, without its verb, its guards and its ON CLUSTER.
type statement struct {
	ddl.Statement
	subject  subject
	words    lex.Tokens
	database string
}

// subject is what a statement is about.
type subject int

const (
	// other is whatever is not followed: a quota, a profile, or no statement on rights at all.
	other subject = iota
	privileges
	memberships
	users
	roles
	policies
)

const revoke ddl.Verb = "REVOKE"

// mayBeOnRights spares a schema with very many statements the parsing of each.
func mayBeOnRights(sql string) bool {
	first, _ := lex.After(sql, 0)
	second, _ := lex.After(sql, first.End())
	return first.Is("GRANT", "REVOKE") || first.Is("CREATE", "ALTER", "DROP") && !second.Is("TABLE", "VIEW", "MATERIALIZED")
}

func parse(from source.Statement) statement {
	s := statement{Statement: ddl.Parse(from.SQL, from.Database), database: from.Database}
	if s.Kind != ddl.Access {
		return s
	}
	s.words = s.Tokens.From(1)
	if at := s.words.Find("ON", "CLUSTER"); at >= 0 {
		s.words = slices.Concat(s.words[:at], s.words.From(at+len(s.OnCluster)))
	}
	s.take("OR", "REPLACE")
	switch isGrant := s.Verb == ddl.Grant || s.Verb == revoke; {
	case isGrant && s.words.Find("ON") >= 0:
		s.subject = privileges
	case isGrant:
		s.subject = memberships
	case s.take("USER"):
		s.subject = users
	case s.take("ROLE"):
		s.subject = roles
	case s.take("ROW", "POLICY") || s.take("POLICY"):
		s.subject = policies
	}
	_ = s.take("IF", "NOT", "EXISTS") || s.take("IF", "EXISTS") || s.take("OR", "REPLACE")
	return s
}

func (s *statement) take(phrase ...string) bool {
	found := s.words.HasAt(0, phrase...)
	if found {
		s.words = s.words.From(len(phrase))
	}
	return found
}

// grantParts splits a GRANT or a REVOKE into what it gives or takes, and whom it concerns.
func (s statement) grantParts() (what lex.Tokens, who Grantees) {
	keyword := "TO"
	if s.Verb == revoke {
		keyword = "FROM"
	}
	at := s.words.Find(keyword)
	// To lose the right to pass a privilege on is not to lose the privilege.
	if at < 0 || s.words.HasAt(1, "OPTION", "FOR") {
		return nil, Grantees{}
	}
	return s.words[:at], parseGrantees(s.words.From(at + 1))
}

// principalNames reads the list of names that a statement on users or roles starts with.
func (s statement) principalNames() []string {
	var names []string
	for _, item := range s.words.List() {
		names = append(names, item[0].Value())
		if hasClauses := len(item) > 1 && (len(item) > 3 || !item[1].Is("@")); hasClauses {
			break
		}
	}
	return names
}

// IsFollowed reports whether all that a statement on rights can take from anyone is in the Rights that follow it.
// That is not so for a quota, a profile, a way to log in, or the loss of a privilege such as ALTER.
func IsFollowed(from source.Statement) bool {
	switch s := parse(from); s.subject {
	case privileges:
		what, _ := s.grantParts()
		isOther := func(item lex.Tokens) bool { return privilegesNamed(item[0]) == nil }
		return s.Verb == ddl.Grant || !slices.ContainsFunc(what.List(), isOther)
	case users, roles:
		return s.Verb != ddl.Alter
	default:
		return s.subject != other
	}
}

// OnlyAdds reports whether a statement can take nothing from anyone, and hide no row.
func OnlyAdds(from source.Statement) bool {
	s := parse(from)
	isNewPrincipal := (s.subject == users || s.subject == roles) && s.Verb == ddl.Create && !s.OrReplace
	return isNewPrincipal || s.subject == privileges && s.Verb == ddl.Grant && s.words.Find("REPLACE", "OPTION") < 0
}

// TargetsOf are what a statement's grants or policies are on. There are none for a statement on users or roles.
func TargetsOf(s source.Statement) []Target {
	if s := parse(s); s.subject == policies {
		named, _ := policyNames(s.words, s.database)
		return (&Rights{policies: named}).Targets()
	}
	return Of([]source.Statement{s}).Targets()
}

func (r *Rights) apply(s statement) {
	if s.subject != other && len(s.OnCluster) > 0 {
		r.OnCluster = " " + s.OnCluster.String()
	}
	switch s.subject {
	case privileges, memberships:
		r.applyGrant(s)
	case users:
		r.applyToPrincipals(s, User)
	case roles:
		r.applyToPrincipals(s, Role)
	case policies:
		r.applyToPolicies(s)
	case other:
	}
}

// edit changes a principal, which is taken to be created elsewhere if no statement has done so.
func (r *Rights) edit(name string, change func(*Principal)) {
	p, known := r.principals[name]
	if !known {
		p = Principal{Name: name, Kind: Undeclared}
	}
	p.Grants, p.Roles = slices.Clone(p.Grants), slices.Clone(p.Roles)
	change(&p)
	r.principals[name] = p
}

func (r *Rights) applyGrant(s statement) {
	what, who := s.grantParts()
	names := who.Names
	if who.All {
		names = nil
		for name := range r.principals {
			if who.include(name) {
				names = append(names, name)
			}
		}
	}
	replaces := s.words.Find("REPLACE", "OPTION") >= 0
	for _, name := range names {
		r.edit(name, func(p *Principal) {
			switch {
			case s.subject == privileges:
				if replaces {
					p.Grants = nil
				}
				for _, g := range ParseGrants(what, s.database) {
					g.Revoke = s.Verb == revoke
					p.Grants = append(p.Grants, g)
				}
			case s.Verb == revoke:
				p.Roles = slices.DeleteFunc(p.Roles, func(role string) bool { return parseGrantees(what).include(role) })
			case replaces:
				p.Roles = parseGrantees(what).Names
			default:
				p.Roles = append(p.Roles, parseGrantees(what).Names...)
			}
		})
	}
}

func (r *Rights) applyToPrincipals(s statement, kind Kind) {
	for _, name := range s.principalNames() {
		// Declared files come in any order, so a CREATE may follow the grants that it is for.
		isReplaced := s.OrReplace && r.principals[name].Kind == kind
		if s.Verb == ddl.Drop || isReplaced {
			r.drop(name)
		}
		if s.Verb != ddl.Create {
			continue
		}
		r.edit(name, func(p *Principal) {
			p.Kind = kind
			// In a CREATE USER, this clause also grants the roles.
			if at := s.words.Find("DEFAULT", "ROLE"); at >= 0 && !s.words.At(at+2).Is("ALL", "NONE") {
				p.Roles = append(p.Roles, statement{words: s.words.From(at + 2)}.principalNames()...)
			}
		})
	}
}

// drop takes a principal away. The server knows it by an id, so a new one of its name is in no policy and no role.
func (r *Rights) drop(name string) {
	without := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
	}
	delete(r.principals, name)
	for holder := range r.principals {
		r.edit(holder, func(p *Principal) { p.Roles = without(p.Roles) })
	}
	for i := range r.policies {
		r.policies[i].To.Names = without(r.policies[i].To.Names)
	}
}

func (r *Rights) applyToPolicies(s statement) {
	named, clauses := policyNames(s.words, s.database)
	for _, policy := range named {
		i := slices.IndexFunc(r.policies, func(p Policy) bool { return p.Name == policy.Name && p.On == policy.On })
		switch exists := i >= 0; {
		case s.Verb == ddl.Drop && exists:
			r.policies = slices.Delete(r.policies, i, i+1)
			continue
		case s.Verb == ddl.Create && !exists:
			i, r.policies = len(r.policies), append(r.policies, policy)
		case s.Verb == ddl.Create && s.OrReplace:
			r.policies[i] = policy
		case s.Verb != ddl.Alter || !exists:
			continue
		}
		r.policies[i].set(clauses)
		subjects := r.policies[i].To.Names
		if r.policies[i].To.All {
			subjects = []string{Anyone}
		}
		for _, name := range subjects {
			r.edit(name, func(*Principal) {})
		}
	}
}
