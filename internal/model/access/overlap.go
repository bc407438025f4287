package access

import (
	"slices"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Include reports whether the rights are known to have all that a statement grants, so that nothing of it is to be revoked.
func (r *Rights) Include(from source.Statement) bool {
	s := parse(from)
	what, who := s.grantParts()
	isUnfollowed := func(item lex.Tokens) bool { return len(privilegesNamed(item[0])) != 1 }
	grantsMore := s.subject == privileges && slices.ContainsFunc(what.List(), isUnfollowed) || s.words.Find("WITH") >= 0
	if s.Verb != ddl.Grant || grantsMore {
		return false
	}
	granted := Of([]source.Statement{from})
	return !slices.ContainsFunc(who.Names, func(name string) bool {
		has := r.principals[name]
		lacksGrant := func(g Grant) bool { return !slices.ContainsFunc(has.Grants, g.isWithin) }
		lacksRole := func(role string) bool { return !slices.Contains(has.Roles, role) }
		wanted := granted.principals[name]
		return slices.ContainsFunc(wanted.Grants, lacksGrant) || slices.ContainsFunc(wanted.Roles, lacksRole)
	})
}

func (g Grant) isWithin(other Grant) bool {
	isBeyond := func(column string) bool { return !slices.Contains(other.Columns, column) }
	hasColumns := len(other.Columns) == 0 || len(g.Columns) > 0 && !slices.ContainsFunc(g.Columns, isBeyond)
	return !other.Revoke && other.Privilege == g.Privilege && other.On.contains(g.On) && hasColumns
}

// Overlap reports whether two GRANTs or REVOKEs may concern the same right of the same principal.
func Overlap(first, second source.Statement) bool {
	a, b := parse(first), parse(second)
	whatA, whoA := a.grantParts()
	whatB, whoB := b.grantParts()
	isShared := whoA.All || whoB.All || whoA.include(whoB.Names...)
	if !isShared || a.subject != b.subject || a.subject == memberships {
		return isShared && a.subject == b.subject
	}
	return slices.ContainsFunc(targetsIn(whatA, a.database), func(one Target) bool {
		meets := func(other Target) bool { return one.contains(other) || other.contains(one) }
		return slices.ContainsFunc(targetsIn(whatB, b.database), meets)
	})
}

// targetsIn are those of a list of privileges, followed or not.
func targetsIn(list lex.Tokens, database string) []Target {
	var targets []Target
	for _, item := range list.List() {
		if on := item.Find("ON"); on >= 0 {
			target, _ := targetAt(item, on+1, database)
			targets = append(targets, target)
		}
	}
	return targets
}

func (t Target) contains(other Target) bool {
	return t.database.contains(other.database) && t.object.contains(other.object)
}

func (p pattern) contains(other pattern) bool {
	return p.matches(other.text) && (p.isPrefix || !other.isPrefix)
}
