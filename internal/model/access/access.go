// Package access follows the users, roles, grants and row policies that a repository declares, statement by statement.
// It says who holds which grants and policies; what those allow is for a server to say.
package access

import (
	"maps"
	"slices"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Rights is what the statements so far have set up. It does not change once made.
type Rights struct {
	principals map[string]Principal
	policies   []Policy
	// OnCluster is the last ON CLUSTER clause among the statements, after a space.
	OnCluster string
}

// Kind is what a principal is.
type Kind string

// The kinds, as a sentence names them.
const (
	User Kind = "user"
	Role Kind = "role"
	// Undeclared is named by a grant or a policy, and created elsewhere. It may have more rights than are known.
	Undeclared Kind = "user or role"
)

// Anyone is the name of the principal that stands for all undeclared users, where a policy applies to ALL.
const Anyone = "\x00anyone"

// Principal is a user or a role.
type Principal struct {
	Name string
	Kind Kind
	// Grants are its own, in order: a later one may revoke a part of an earlier one.
	Grants []Grant
	Roles  []string
}

// String names the principal in a sentence.
func (p Principal) String() string {
	if p.Name == Anyone {
		return "any user"
	}
	return "the " + string(p.Kind) + " " + p.Name
}

// Of follows the statements of a side.
func Of(statements []source.Statement) *Rights {
	r := &Rights{principals: map[string]Principal{}}
	for _, s := range statements {
		if mayBeOnRights(s.SQL) {
			r.apply(parse(s))
		}
	}
	return r
}

// After is the rights once one more statement has run.
func (r *Rights) After(s source.Statement) *Rights {
	next := &Rights{principals: maps.Clone(r.principals), policies: slices.Clone(r.policies), OnCluster: r.OnCluster}
	next.apply(parse(s))
	return next
}

// Principals lists the users and roles, in the order of their names.
func (r *Rights) Principals() []Principal {
	var all []Principal
	for _, name := range slices.Sorted(maps.Keys(r.principals)) {
		// The server's own administrator is in its configuration, with rights that no statement shows.
		if p := r.principals[name]; name != "default" || p.Kind != Undeclared {
			all = append(all, p)
		}
	}
	return all
}

// Get finds a user or a role.
func (r *Rights) Get(name string) (Principal, bool) {
	p, known := r.principals[name]
	return p, known
}

// Held lists a principal and the roles that it holds, at any depth.
func (r *Rights) Held(name string) []Principal {
	var held []Principal
	seen := map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		if p, known := r.principals[queue[0]]; known && !seen[p.Name] {
			seen[p.Name], held, queue = true, append(held, p), append(queue, p.Roles...)
		}
	}
	return held
}

// Holds reports whether a principal holds a role, at any depth. Each holds itself.
func (r *Rights) Holds(name, role string) bool {
	return slices.ContainsFunc(r.Held(name), func(p Principal) bool { return p.Name == role })
}

// Grants are a principal's own and those of its roles.
func (r *Rights) Grants(name string) []Grant {
	var grants []Grant
	for _, p := range r.Held(name) {
		grants = append(grants, p.Grants...)
	}
	return grants
}

// GrantsSince are the grants of a principal that it did not have in earlier rights.
func (r *Rights) GrantsSince(earlier *Rights, name string) []Grant {
	grants := r.Grants(name)
	for _, old := range earlier.Grants(name) {
		if i := slices.IndexFunc(grants, old.Equal); i >= 0 {
			grants = slices.Delete(grants, i, i+1)
		}
	}
	return grants
}

// Policies are all that have a condition.
func (r *Rights) Policies() []Policy {
	return slices.DeleteFunc(slices.Clone(r.policies), func(p Policy) bool { return p.Condition == "" })
}

// PoliciesOn are those that filter a table's rows for a principal.
func (r *Rights) PoliciesOn(table ddl.Name, name string) []Policy {
	var names []string
	for _, p := range r.Held(name) {
		names = append(append(names, p.Name), p.Roles...)
	}
	return slices.DeleteFunc(r.Policies(), func(p Policy) bool { return !p.On.Covers(table) || !p.To.include(names...) })
}

// HasOnlyPolicies reports whether a policy applies to a principal, and the repository grants it no SELECT at all.
// It must get that elsewhere, on tables that are not known.
func (r *Rights) HasOnlyPolicies(name string) bool {
	isSelect := func(g Grant) bool { return g.Privilege == Select }
	isNamed := func(p Policy) bool { return p.To.All == (name == Anyone) && p.To.include(name) }
	return !slices.ContainsFunc(r.Grants(name), isSelect) && slices.ContainsFunc(r.Policies(), isNamed)
}

// Targets are all that some grant or policy is on.
func (r *Rights) Targets() []Target {
	var targets []Target
	for _, p := range r.Principals() {
		for _, g := range p.Grants {
			targets = append(targets, g.On)
		}
	}
	for _, p := range r.policies {
		targets = append(targets, p.On)
	}
	return targets
}

// AnyCovers reports whether an object is among those of any of these targets.
func AnyCovers(targets []Target, object ddl.Name) bool {
	return slices.ContainsFunc(targets, func(t Target) bool { return t.Covers(object) })
}
