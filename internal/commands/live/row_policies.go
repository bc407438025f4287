package live

import (
	"context"
	"fmt"

	"chgate/internal/model/diff"
	"chgate/internal/sql/ddl"
)

// rowPolicy is a policy of the server. No plan changes one, and it goes by the names of its table and columns.
type rowPolicy struct {
	name   string
	table  ddl.Name
	filter string
}

// rowPolicies lists the server's policies. They are not visible to a user who lacks the grant.
func (s *Server) rowPolicies(ctx context.Context) (policies []rowPolicy, visible bool, err error) {
	rows, err := queryRows[[]string](ctx, s,
		"SELECT [short_name, database, table, ifNull(select_filter, '')] FROM system.row_policies")
	if isRefusal(err) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, s.failure("read system.row_policies", err)
	}
	for _, row := range rows {
		policies = append(policies, rowPolicy{name: row[0], table: ddl.Name{Database: row[1], Object: row[2]}, filter: row[3]})
	}
	return policies, true, nil
}

// outdatesPolicies reports whether a change takes away a name that a policy may go by.
func outdatesPolicies(change diff.Change) bool {
	return change.Has(diff.Renamed, diff.ColumnRenamed, diff.ColumnDropped)
}

// policyObstacles says which of the server's policies a change would leave behind or break.
func policyObstacles(policies []rowPolicy, change diff.Change) []string {
	if !outdatesPolicies(change) {
		return nil
	}
	hasPolicy := map[string]bool{}
	for _, policy := range policies {
		hasPolicy[policy.name] = hasPolicy[policy.name] || policy.table == change.After.Name
	}
	var reasons []string
	for _, policy := range policies {
		if policy.table != change.Before.Name {
			continue
		}
		if !hasPolicy[policy.name] {
			reasons = append(reasons, fmt.Sprintf("the row policy %s would stay on the name %s, and its users would see "+
				"every row of %s: create it on that name first", policy.name, policy.table, change.After.Name))
		}
		for _, column := range change.Before.Columns {
			if _, stays := change.After.Column(column.Name); !stays && ddl.Mentions(policy.filter, column.Name) {
				reasons = append(reasons, fmt.Sprintf("the row policy %s reads the column %s of %s, which the plan takes "+
					"away: change the policy first", policy.name, column.Name, policy.table))
			}
		}
	}
	return reasons
}
