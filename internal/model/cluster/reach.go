package cluster

import (
	"fmt"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Miss is a step that has no effect on the second node.
type Miss struct {
	// Step is its index.
	Step int
	// Why completes "the statement ", and Fix is a sentence.
	Why, Fix string
}

// Share is what a second node gets of a change.
type Share struct {
	Node
	Misses []Miss
	// everywhere are the names that statements are sent to every node for.
	everywhere map[ddl.Name]bool
	// singleNode are the names that the files do not put on a second node. Whoever deploys them runs their statements on
	// each node, or has them on one alone. Either way no node is left behind, so their statements count as reaching it.
	singleNode map[ddl.Name]bool
	// first and second are the two nodes' objects as the steps go by.
	first, second *Catalog
}

// Follow works out which steps reach the node.
func (n Node) Follow(base *schema.Schema, steps []step.Step) *Share {
	s := &Share{Node: n, everywhere: map[ddl.Name]bool{}, singleNode: map[ddl.Name]bool{}, first: Of(base), second: Of(base)}
	s.findEverywhere(base, steps)
	s.findSingleNode(base, steps)
	for i, st := range steps {
		if miss := s.miss(st, steps[i+1:]); miss != nil {
			miss.Step = i
			s.Misses = append(s.Misses, *miss)
		} else {
			s.second.Follow(st)
		}
		s.first.Follow(st)
	}
	return s
}

// Spread reports whether the files put anything on a second node.
func (s *Share) Spread() bool { return len(s.everywhere) > 0 }

// Everywhere reports whether the files put an object of this name on every node.
func (s *Share) Everywhere(name ddl.Name) bool { return s.everywhere[name] }

// Has reports whether the node has an object after the steps.
func (s *Share) Has(name ddl.Name) bool { return s.second.Get(name) != nil }

// Reaches reports whether a step has its effect on the node.
func (s *Share) Reaches(index int) bool {
	return !slices.ContainsFunc(s.Misses, func(m Miss) bool { return m.Step == index })
}

func (s *Share) findEverywhere(base *schema.Schema, steps []step.Step) {
	catalog := Of(base)
	for _, o := range base.Objects() {
		if o.Cluster != "" || catalog.InReplicatedDatabase(o.Name) {
			s.everywhere[o.Name] = true
		}
	}
	for _, st := range steps {
		catalog.Follow(st)
		for _, name := range st.Stmt.Names {
			if st.Stmt.Cluster() != "" || catalog.InReplicatedDatabase(name) {
				s.everywhere[name] = true
			}
		}
	}
}

// findSingleNode starts from the base's objects on one node, and adds the new ones that their steps need.
// It also adds a table on one node that an INSERT reads: the second node's rows can pass through it.
func (s *Share) findSingleNode(base *schema.Schema, steps []step.Step) {
	markIfSingle := func(name ddl.Name) { s.singleNode[name] = !s.everywhere[name] }
	for _, o := range base.Objects() {
		markIfSingle(o.Name)
	}
	for _, st := range slices.Backward(steps) {
		actsOnSingleNode := slices.ContainsFunc(st.Stmt.Names, func(name ddl.Name) bool { return s.singleNode[name] })
		if actsOnSingleNode || st.Stmt.Verb == ddl.Insert {
			for _, name := range st.Mentions() {
				markIfSingle(name)
			}
		}
	}
}

func (s *Share) miss(st step.Step, later []step.Step) *Miss {
	onOneNode := func(name ddl.Name) bool { return !s.singleNode[name] }
	switch {
	case !s.Spread(), st.Origin == step.Simulated, st.Stmt.Cluster() != "", len(st.Stmt.Names) == 0, st.Stmt.Kind == ddl.Access:
		return nil
	case st.Stmt.Verb == ddl.Insert:
		return s.missedCopy(st, later)
	case s.first.InReplicatedDatabase(st.Stmt.Name()) && !movesParts(st):
		return nil
	case !slices.ContainsFunc(st.Stmt.Names, onOneNode), s.Carries(st, s.first.Get(st.Stmt.Name())):
		return s.missedSource(st)
	case movesParts(st):
		return &Miss{
			Why: "moves the parts of the node that it is sent to, and no others",
			Fix: "Run it on one replica of each shard, or copy through Distributed tables.",
		}
	}
	return &Miss{Why: "has no ON CLUSTER", Fix: "Add ON CLUSTER " + s.first.UsualCluster() + "."}
}

// movesParts reports whether an ALTER is one that a Replicated database leaves to the table's own replication.
func movesParts(st step.Step) bool {
	return slices.ContainsFunc(st.Effects, func(e step.Effect) bool { return e.Action.HandlesParts() })
}

// Carries reports whether a table's replication takes a statement without ON CLUSTER to the node.
func (n Node) Carries(s step.Step, table *ddl.Object) bool {
	verbs := []ddl.Verb{ddl.Alter, ddl.Truncate, ddl.Delete, ddl.Update, ddl.Optimize}
	staysOnReplica := func(e step.Effect) bool { return e.Action.StaysOnReplica() }
	return n.sharesRows(table) && slices.Contains(verbs, s.Stmt.Verb) && !slices.ContainsFunc(s.Effects, staysOnReplica)
}

// missedCopy judges an INSERT. It does for the second node what it does for the first only
// if it reads that node's rows too, and writes where that node's clients will find them.
func (s *Share) missedCopy(st step.Step, later []step.Step) *Miss {
	if miss := s.missedSource(st); miss != nil {
		return miss
	}
	target := s.first.Get(st.Stmt.Name())
	if target == nil {
		return nil
	}
	if front, ok := target.Distributed(); ok {
		return s.missedInTransit(st, front.Local, later)
	}
	// Rows that are gathered from all shards onto one are misplaced, and not lost.
	gathers := s.Role == Shard && slices.ContainsFunc(s.first.Sources(st), isDistributed)
	if gathers || s.isCommon(target) {
		return nil
	}
	return &Miss{Why: fmt.Sprintf("fills %s on one node only", target.Name), Fix: s.copyFix()}
}

// missedSource finds a statement that reads only rows which the second node does not have.
func (s *Share) missedSource(st step.Step) *Miss {
	sources := s.first.Sources(st)
	if !st.Does(step.Copies) || len(sources) == 0 || slices.ContainsFunc(sources, s.isCommon) {
		return nil
	}
	return &Miss{Why: fmt.Sprintf("reads only the rows that %s has on one node", sources[0].Name), Fix: s.copyFix()}
}

// isCommon reports whether both nodes read and write the same rows under a table's name.
func (s *Share) isCommon(o *ddl.Object) bool {
	return s.singleNode[o.Name] || s.sharesRows(o) || isDistributed(o) || s.first.IsCloud()
}

func isDistributed(o *ddl.Object) bool { return o.Engine.Name == "Distributed" }

func (s *Share) copyFix() string {
	if s.Role == Replica {
		return "Copy between replicated tables, or run the copy on each node."
	}
	return "Copy from a Distributed table on the old table into one on the new, with SETTINGS distributed_foreground_insert = 1."
}

// missedInTransit finds rows that are still queued for their shard when the table that they are meant for loses its name.
func (s *Share) missedInTransit(st step.Step, local ddl.Name, later []step.Step) *Miss {
	waits := s.first.enabled(st, "distributed_foreground_insert") || s.first.enabled(st, "insert_distributed_sync")
	if s.Role != Shard || waits || s.first.runsOnEachShard(st) {
		return nil
	}
	for _, next := range later {
		// A Distributed table sends what it has queued before it is dropped or detached.
		removesFront := next.Does(step.Drops, step.Detaches) && slices.Contains(next.Stmt.Names, st.Stmt.Name())
		if removesFront || next.Is(step.FlushDistributed) {
			return nil
		}
		if next.Does(step.Renames) && slices.Contains(next.Stmt.Names, local) {
			return &Miss{
				Why: fmt.Sprintf("returns before the other shards have their rows, and %s is renamed meanwhile", local),
				Fix: "Add SETTINGS distributed_foreground_insert = 1 to the INSERT.",
			}
		}
	}
	return nil
}

// Sources are the tables that a step takes rows FROM. A plain view stands for those that it reads.
func (c *Catalog) Sources(st step.Step) []*ddl.Object {
	var sources []*ddl.Object
	seen := map[ddl.Name]bool{}
	var visit func(tokens lex.Tokens, database string)
	visit = func(tokens lex.Tokens, database string) {
		for i, token := range tokens {
			if !token.Is("FROM") || tokens.At(i+2).Is("(") && tokens.At(i+1).IsName() {
				continue
			}
			name, _ := ddl.NameAt(tokens, i+1, database)
			o := c.Get(name)
			if o == nil || seen[name] {
				continue
			}
			if seen[name] = true; o.Kind == ddl.View {
				visit(lex.Code(o.Query), name.Database)
			} else {
				sources = append(sources, o)
			}
		}
	}
	visit(st.Stmt.Body, st.Source.Database)
	return sources
}
