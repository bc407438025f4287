package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/diff"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

var onClusterMissing = &Rule{
	Name: "on-cluster-missing", Level: config.Warning,
	Summary: "A new statement lacks ON CLUSTER, where its table or the rest of the schema has it",
	find: func(c *Case) []Finding {
		var findings []Finding
		base, catalog, refused := c.catalog(), c.catalog(), c.clusterRefusals()
		clusterOf := func(name ddl.Name) string {
			for _, o := range []*ddl.Object{catalog.Get(name), base.Get(name)} {
				if o != nil && o.Cluster != "" {
					return o.Cluster
				}
			}
			return ""
		}
		for _, s := range step.All(c.newStatements()) {
			isRefused := slices.ContainsFunc(refused, func(f Finding) bool { return f.isIn(s.Source) })
			isBlamed := slices.ContainsFunc(c.blamed, func(i int) bool { return c.Steps[i].Source.Place == s.Source.Place })
			if !isRefused && !isBlamed && c.staysOnOneNode(catalog, s) {
				if f, found := c.missingCluster(catalog, s, clusterOf); found {
					findings = append(findings, f)
				}
			}
			catalog.Follow(s)
		}
		return append(findings, c.partialCopies()...)
	},
}

// partialCopies are the INSERT … SELECT statements that leave the other node's rows out. An INSERT has no ON CLUSTER to add.
func (c *Case) partialCopies() []Finding {
	var findings []Finding
	share := c.otherNode().Follow(c.Base, c.Steps)
	for _, miss := range share.Misses {
		s := c.Steps[miss.Step]
		if s.Stmt.Verb != ddl.Insert || !s.Does(step.Copies) || !share.Everywhere(s.Stmt.Name()) || slices.Contains(c.blamed, miss.Step) {
			continue
		}
		f := c.atStep(s.Object, miss.Step)
		f.Consequence = fmt.Sprintf("this statement runs on one node, so the copy into %s leaves out every other %s", s.Stmt.Name(), share.Role)
		f.Cause = fmt.Sprintf("It %s. The other node is taken for a %s, because %s.", miss.Why, share.Role, share.Why)
		f.Fix = miss.Fix
		findings = append(findings, f)
	}
	return findings
}

// staysOnOneNode reports whether a statement could have ON CLUSTER, and nothing else takes it to the other nodes.
func (c *Case) staysOnOneNode(catalog *cluster.Catalog, s step.Step) bool {
	stmt := s.Stmt
	if stmt.Cluster() != "" || !slices.Contains(distributedVerbs, stmt.Verb) || stmt.Kind == ddl.Access || catalog.InReplicatedDatabase(stmt.Name()) {
		return false
	}
	// Replication is enough only where a survey has shown that there is no other shard.
	return c.Survey.ShardCount() != 1 || !c.otherNode().Carries(stmt, catalog.Get(stmt.Name()))
}

func (c *Case) missingCluster(catalog *cluster.Catalog, s step.Step, clusterOf func(ddl.Name) string) (Finding, bool) {
	name, created := s.Stmt.Name(), s.Stmt.Object
	f := Finding{Object: name, Place: s.Source.Place}
	related := slices.Clone(s.Stmt.Names)
	// A table that is dropped again within the change is scratch space, for which one node may be enough.
	lasts := created != nil && c.Head.Get(name) != nil
	if lasts {
		// A view on one node gets only the rows that are inserted there, and only that node's clients find a Distributed table.
		related = append(related, c.Head.Get(name).Trigger(), created.Behind())
	}
	before := c.Base.Get(name)
	if i := slices.IndexFunc(related, func(name ddl.Name) bool { return clusterOf(name) != "" }); i >= 0 {
		f.Inherited = before != nil && before.Cluster == "" && (before.Trigger() == related[i] || before.Behind() == related[i])
		f.Consequence = fmt.Sprintf("this statement runs on one node, and %s is on every node of %s", related[i], clusterOf(related[i]))
		f.Fix = "Add ON CLUSTER " + clusterOf(related[i]) + "."
		return f, true
	}
	if !lasts || before != nil || !catalog.BelongsOnCluster(created) {
		return f, false
	}
	f.Consequence = fmt.Sprintf("%s is created on one node, and the rest of the schema is on every node of %s", name, catalog.UsualCluster())
	f.Fix = "Add ON CLUSTER " + catalog.UsualCluster() + "."
	return f, true
}

var distributedVerbs = []ddl.Verb{ddl.Create, ddl.Alter, ddl.Drop, ddl.Rename, ddl.Exchange, ddl.Truncate, ddl.Detach, ddl.Attach, ddl.Delete, ddl.Update}

// newStatements are the new migrations, and the declarations that change an object.
func (c *Case) newStatements() []source.Statement {
	statements := slices.Clone(c.Change.Migrations)
	old := map[string]bool{}
	for _, s := range c.Change.Base.Statements {
		old[s.SQL] = true
	}
	for _, s := range c.Change.Head.Statements {
		if s.Migration || s.Baseline || old[s.SQL] {
			continue
		}
		name := ddl.Parse(s.SQL, s.Database).Name()
		if c.Head.Get(name) == nil || slices.ContainsFunc(c.Changes, func(change diff.Change) bool { return change.Name() == name }) {
			statements = append(statements, s)
		}
	}
	return statements
}
