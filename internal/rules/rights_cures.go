package rules

import (
	"slices"

	"chgate/internal/model/access"
	"chgate/internal/model/step"
	"chgate/internal/scenario/rights"
	"chgate/internal/sql/ddl"
)

func appendCure(cures []Cure, cure Cure) []Cure {
	if slices.ContainsFunc(cures, func(other Cure) bool { return other.SQL == cure.SQL }) {
		return cures
	}
	return append(cures, cure)
}

// curesOfDenial gives a denial's missing grant, or its mended policy. Others are those with the same cause.
func curesOfDenial(p *Pass, d rights.Denial, others []rights.Denial) []Cure {
	head, at := p.Evidence.Rights.Head, p.Steps[d.Opens].Source
	if d.Lack == nil {
		return mendedPolicies(p, d)
	}
	isCuredThroughRole := slices.ContainsFunc(others, func(other rights.Denial) bool {
		return other.Lack.Who.Name != d.Lack.Who.Name && head.Holds(d.Lack.Who.Name, other.Lack.Who.Name)
	})
	if isCuredThroughRole || d.Lack.Who.Kind == "" {
		return nil
	}
	missing := Cure{SQL: d.Lack.Grant.Statement(d.Lack.Who.Name, head.OnCluster), At: at, Where: Before}
	missing.Why = "The next step needs this right."
	if p.Steps[d.Opens].Stmt.Kind == ddl.Access {
		missing.Where, missing.Why = After, "A view still needs this right."
	}
	if !d.IsDirect() {
		return []Cure{missing}
	}
	carried := carriedRights(p, d.Was, d.Object, d.Opens)
	hadOwnGrant := slices.ContainsFunc(p.Evidence.Rights.Base.Grants(d.Who.Name), func(g access.Grant) bool {
		return g.On == access.Only(d.Was) && g.Gives(d.Lack.Grant.Privilege, d.Was)
	})
	if hadOwnGrant && len(carried) > 0 {
		return carried
	}
	whole := access.Grant{Privilege: d.Lack.Grant.Privilege, Columns: d.Columns, On: d.Lack.Grant.On}
	missing.SQL, missing.Why = whole.Statement(d.Who.Name, head.OnCluster), "It could do this before."
	return append([]Cure{missing}, carried...)
}

// mendedPolicies gives the policies that fail on a table the new names of its columns.
func mendedPolicies(p *Pass, d rights.Denial) []Cure {
	head, table := p.Evidence.Rights.Head, p.Head.Get(d.Object)
	if table == nil {
		return nil
	}
	var cures []Cure
	for _, policy := range head.PoliciesOn(d.Object, d.Who.Name) {
		if mended := rights.WithColumnsOf(table, policy.Condition); mended != policy.Condition {
			policy.Condition = mended
			cures = append(cures, Cure{
				SQL: policy.Statement(head.OnCluster), Why: "A policy does not follow a renamed column.",
				At: p.Steps[d.Opens].Source,
			})
		}
	}
	return cures
}

// carriedRights puts on a table of the head the policies, grants and revokes that the base had on one of its own,
// before the step at which they were missed. The old ones stay, for a way back.
func carriedRights(p *Pass, from, to ddl.Name, index int) []Cure {
	base, head, table := p.Evidence.Rights.Base, p.Evidence.Rights.Head, p.Head.Get(to)
	if table == nil {
		return nil
	}
	var cures []Cure
	for _, policy := range base.Policies() {
		isThere := slices.ContainsFunc(head.Policies(), func(other access.Policy) bool {
			return other.Name == policy.Name && other.On.Covers(to)
		})
		if policy.On.Covers(from) && !isThere && from != to {
			cures = append(cures, carriedPolicy(p, policy, to, index))
		}
	}
	for _, principal := range base.Principals() {
		now, stays := head.Get(principal.Name)
		for _, grant := range principal.Grants {
			if !stays || grant.On != access.Only(from) {
				continue
			}
			grant.On, grant.Columns = access.Only(to), slices.Clone(grant.Columns)
			for i, column := range grant.Columns {
				grant.Columns[i] = ddl.Literal(rights.WithColumnsOf(table, ddl.Name{Object: column}.SQL()))
			}
			if !slices.ContainsFunc(now.Grants, grant.Equal) {
				cures = append(cures, Cure{
					SQL: grant.Statement(principal.Name, head.OnCluster), Why: "Grants do not follow a rename.",
					At: p.Steps[index].Source, Where: Before,
				})
			}
		}
	}
	return cures
}

// carriedPolicy puts a policy of the base on another table too, before anything has that table's name.
func carriedPolicy(p *Pass, policy access.Policy, to ddl.Name, index int) Cure {
	policy.On, policy.Condition = access.Only(to), rights.WithColumnsOf(p.Head.Get(to), policy.Condition)
	takesName := func(s step.Step) bool {
		return slices.ContainsFunc(s.With(step.Creates, step.Renames), func(e step.Effect) bool {
			return e.To == to || e.Kind == step.Creates && e.Object == to
		})
	}
	if first := slices.IndexFunc(p.Steps[:index], takesName); first >= 0 {
		index = first
	}
	return Cure{
		SQL: policy.Statement(p.Evidence.Rights.Head.OnCluster), Why: "A row policy goes by its table's name.",
		At: p.Steps[index].Source, Where: Before,
	}
}
