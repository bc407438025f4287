package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
)

var onClusterMissing = &Rule{
	Name: "on-cluster-missing", Level: config.Warning,
	Summary:    "A new statement lacks ON CLUSTER, where its table or the rest of the schema has it",
	judgesText: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		base, catalog, refused := p.catalog(), p.catalog(), clusterRefusals(p)
		clusterOf := func(name ddl.Name) string {
			for _, o := range []*ddl.Object{catalog.Get(name), base.Get(name)} {
				if o != nil && o.Cluster != "" {
					return o.Cluster
				}
			}
			return ""
		}
		for _, s := range step.All(p.newStatements()) {
			isRefused := slices.ContainsFunc(refused, func(f Finding) bool { return f.isIn(s.Source) })
			isBlamed := slices.ContainsFunc(p.progress.blamed, func(i int) bool {
				return p.Steps[i].Source.Place == s.Source.Place
			})
			// No server runs a declared copy of the migrations.
			if !isRefused && !isBlamed && !s.Source.Copy && staysOnOneNode(p, catalog, s) {
				if f, found := missingCluster(p, catalog, s, clusterOf); found {
					findings = append(findings, f)
				}
			}
			catalog.Follow(s)
		}
		return append(findings, partialCopies(p)...)
	},
}

// partialCopies are the INSERT … SELECT statements that leave the other node's rows out. An INSERT has no ON CLUSTER to add.
func partialCopies(p *Pass) []Finding {
	var findings []Finding
	share := p.otherNode().Follow(p.Base, p.Steps)
	for _, miss := range share.Misses {
		s := p.Steps[miss.Step]
		isInsertSelect := s.Stmt.Verb == ddl.Insert && s.Does(step.Copies)
		if !isInsertSelect || !share.Everywhere(s.Stmt.Name()) || slices.Contains(p.progress.blamed, miss.Step) {
			continue
		}
		f := p.atStep(s.Object, miss.Step)
		f.Consequence = fmt.Sprintf("this statement runs on one node, so the copy into %s leaves out every other %s",
			s.Stmt.Name(), share.Role)
		f.Cause = fmt.Sprintf("It %s. The other node is taken for a %s, because %s.", miss.Why, share.Role, share.Why)
		f.Fix = miss.Fix
		findings = append(findings, f)
	}
	return findings
}

// staysOnOneNode reports whether a statement could have ON CLUSTER, and nothing else takes it to the other nodes.
func staysOnOneNode(p *Pass, catalog *cluster.Catalog, s step.Step) bool {
	stmt := s.Stmt
	takesOnCluster := slices.Contains(distributedVerbs, stmt.Verb) && stmt.Kind != ddl.Access
	if stmt.Cluster() != "" || !takesOnCluster || catalog.InReplicatedDatabase(stmt.Name()) {
		return false
	}
	// Replication is enough only where a survey has shown that there is no other shard.
	return p.Survey.ShardCount() != 1 || !p.otherNode().Carries(s, catalog.Get(stmt.Name()))
}

func missingCluster(p *Pass, catalog *cluster.Catalog, s step.Step, clusterOf func(ddl.Name) string) (Finding, bool) {
	name, created := s.Stmt.Name(), s.Stmt.Object
	f := Finding{Object: name, Place: s.Source.Place}
	related := slices.Clone(s.Stmt.Names)
	// A table that is dropped again within the change is scratch space, for which one node may be enough.
	lasts := created != nil && p.Head.Get(name) != nil
	if lasts {
		// A view on one node gets only the rows that are inserted there, and only that node's clients find a
		// Distributed table.
		related = append(related, p.Head.Get(name).Trigger(), created.Behind())
	}
	before := p.Base.Get(name)
	if i := slices.IndexFunc(related, func(name ddl.Name) bool { return clusterOf(name) != "" }); i >= 0 {
		wasOnOneNode := before != nil && before.Cluster == ""
		f.Preexisting = wasOnOneNode && (before.Trigger() == related[i] || before.Behind() == related[i])
		f.Consequence = fmt.Sprintf("this statement runs on one node, and %s is on every node of %s",
			related[i], clusterOf(related[i]))
		f.Fix = "Add ON CLUSTER " + clusterOf(related[i]) + "."
		return f, true
	}
	if !lasts || before != nil || !catalog.BelongsOnCluster(created) {
		return f, false
	}
	f.Consequence = fmt.Sprintf("%s is created on one node, and the rest of the schema is on every node of %s",
		name, catalog.UsualCluster())
	f.Fix = "Add ON CLUSTER " + catalog.UsualCluster() + "."
	return f, true
}

var distributedVerbs = []ddl.Verb{ddl.Create, ddl.Alter, ddl.Drop, ddl.Rename, ddl.Exchange, ddl.Truncate, ddl.Detach,
	ddl.Attach, ddl.Delete, ddl.Update}
