package scope

import (
	"slices"

	"chgate/internal/model/access"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// keepRestricted marks the groups of the objects on which the change may take a right away, or edit a row policy.
// A statement on a user or a role may do so wherever any grant or policy applies.
func (r *reach) keepRestricted(changed map[ddl.Name]bool) {
	var targets []access.Target
	concernsPrincipal := false
	for _, s := range slices.Concat(r.change.Base.Statements, r.change.Head.Statements) {
		if sum := r.summarise(s); sum.kind == ddl.Access && sum.changed && mayRestrict(s, sum) {
			own := access.TargetsOf(s)
			targets, concernsPrincipal = append(targets, own...), concernsPrincipal || len(own) == 0
		}
	}
	if concernsPrincipal {
		targets = append(targets, access.Of(r.change.Base.Statements).Targets()...)
	}
	for name := range r.known {
		if name.Database != "" && access.AnyCovers(targets, name) {
			changed[r.groups.Of(name)] = true
		}
	}
}

func mayRestrict(s source.Statement, sum *summary) bool {
	isRemoved := sum.count[0] > sum.count[1]
	return isRemoved || !access.OnlyAdds(s)
}
