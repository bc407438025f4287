package rules

import "chgate/internal/sql/ddl"

// unrunRights is one finding for all the users, roles, grants, row policies, quotas and profiles that the steps set.
func unrunRights(p *Pass) []Finding {
	var indexes []int
	for i, s := range p.Steps {
		if s.Stmt.Kind == ddl.Access {
			indexes = append(indexes, i)
		}
	}
	if len(indexes) == 0 {
		return nil
	}
	f := p.atStep(p.Steps[indexes[0]].Object, indexes[0])
	for _, s := range p.StepsAt(indexes) {
		f.aliases = append(f.aliases, s.Object)
		if s.IsWritten() {
			f.allowSites = append(f.allowSites, s.Source)
		}
	}
	f.Consequence = "what users can read and write after the change was not tried"
	f.Cause = "The server only parses statements on users, roles, grants, row policies, quotas and profiles."
	f.Fix = "Read and insert as each user that they concern, on a test server."
	return []Finding{f}
}
