package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// newClusterNames finds the first statement on each cluster that the base never names. In the sandbox every name stands
// for the same nodes, so a misspelt one would pass.
func newClusterNames(p *Pass) []Finding {
	var findings []Finding
	seen := map[string]bool{"": true}
	for _, s := range step.All(p.newStatements()) {
		name := s.Stmt.Cluster()
		if !seen[name] && cluster.IsNewName(name, p.WholeBase.Side) {
			findings = append(findings, Finding{
				Object: s.Stmt.Name(), Place: s.Source.Place,
				Consequence: fmt.Sprintf("whether production has the cluster %s was not tried", name),
				Cause:       "No statement of the base names it, and the sandbox takes every name for the same nodes.",
				Fix:         fmt.Sprintf("Write ON CLUSTER %s, or look the name up in system.clusters.", p.catalog().UsualCluster()),
			})
		}
		seen[name] = true
	}
	return findings
}

// untriedSubqueries finds the new and changed views and listed queries that one node runs, and several shards may refuse.
func untriedSubqueries(p *Pass) []Finding {
	isSubquerySetting := func(e source.Entry) bool { return slices.Contains(cluster.SubquerySettings, e.Key) }
	if p.otherNode().Role != cluster.Shard || slices.ContainsFunc(p.Source.Head.Server.Settings, isSubquerySetting) {
		return nil
	}
	var findings []Finding
	add := func(f Finding, subject string, inner ddl.Name) {
		f.Consequence = fmt.Sprintf("%s was not tried across shards, which refuse it with stock settings", subject)
		f.Cause = fmt.Sprintf("It selects from a Distributed table, and reads %s under an IN or a JOIN without GLOBAL.", inner)
		f.Fix = fmt.Sprintf("Write GLOBAL IN or GLOBAL JOIN. If production sets distributed_product_mode, say so under settings: in %s.",
			p.Source.ConfigFile)
		findings = append(findings, f)
	}
	for _, change := range p.Diff {
		view := change.After
		// An insert's own rows take the place of any other materialized view's source.
		if view == nil || view.Kind != ddl.View && view.Refresh == "" {
			continue
		}
		if old := change.Before; old != nil {
			if _, preexisting := cluster.NestedDistributed(p.Base, old.Query, old.Name.Database); preexisting {
				continue
			}
		}
		if inner, found := cluster.NestedDistributed(p.Head, view.Query, view.Name.Database); found {
			add(p.at(view.Name, ""), view.Name.String(), inner)
		}
	}
	for _, u := range p.Evidence.Readers.Queries {
		if u.InBase {
			continue
		}
		if inner, found := cluster.NestedDistributed(p.Head, u.SQL+" "+strings.Join(u.Settings, " "), u.Database); found {
			add(atQuery(p, u, readCause{step: -1}), queryName(u), inner)
		}
	}
	return findings
}
