package cluster

import (
	"cmp"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Fronts are the Distributed tables that stand in front of a table.
func Fronts(s *schema.Schema, local ddl.Name) []*schema.Object {
	return lists.Where(s.Objects(), func(o *schema.Object) bool {
		front, ok := o.Distributed()
		return ok && front.Local == local
	})
}

// CannotRoute reports whether a step writes to a Distributed table that has no way to choose among several shards.
func (c *Catalog) CannotRoute(s step.Step) bool {
	target := c.Get(s.Stmt.Name())
	if target == nil {
		return false
	}
	front, ok := target.Distributed()
	picksShard := c.runsOnEachShard(s) || c.enabled(s, "insert_shard_id") || c.enabled(s, anyShardSetting)
	return ok && front.ShardingKey == "" && !picksShard
}

// runsOnEachShard reports whether an INSERT into a Distributed table asks each shard to copy its own rows.
func (c *Catalog) runsOnEachShard(s step.Step) bool {
	return c.setting(s, "parallel_distributed_insert_select") == "2" && slices.ContainsFunc(c.Sources(s), isDistributed)
}

const anyShardSetting = "insert_distributed_one_random_shard"

// PicksAnyShard reports whether the default profile lets a Distributed table without a sharding key take inserts.
func (c *Catalog) PicksAnyShard() bool { return c.enabled(step.Step{}, anyShardSetting) }

// SameKey reports whether two sharding keys are spelled alike, brackets and spacing aside.
func SameKey(a, b string) bool { return ddl.Unwrap(lex.Code(a)).Key() == ddl.Unwrap(lex.Code(b)).Key() }

// placesByValue reports whether a sharding key sends rows with the same values to the same shard, as rand() does not.
func placesByValue(key string) bool {
	isRandom := func(t lex.Token) bool { return t.Is("rand", "rand32", "rand64", "randConstant", "generateUUIDv4") }
	return key != "" && !slices.ContainsFunc(lex.Code(key), isRandom)
}

// Mismatch is a column in which a Distributed table and the table behind it differ.
// Front and Local are its types in the two, and one is empty where that table lacks it.
type Mismatch struct{ Column, Front, Local string }

// Mismatches compares the columns of a Distributed table with those of the table behind it.
func Mismatches(front, local *ddl.Object) []Mismatch {
	var found []Mismatch
	for _, column := range front.Columns {
		// The Distributed table works out an ALIAS itself.
		if behind, _ := local.Column(column.Name); behind.Type != column.Type && column.Stored() {
			found = append(found, Mismatch{Column: column.Name, Front: column.Type, Local: behind.Type})
		}
	}
	for _, column := range local.Columns {
		if _, has := front.Column(column.Name); !has && column.DefaultKind != "EPHEMERAL" {
			found = append(found, Mismatch{Column: column.Name, Local: column.Type})
		}
	}
	return found
}

// Copied names the table whose rows a step copies and the one that gets them. A Distributed table stands for the one behind it.
func (c *Catalog) Copied(s step.Step) (from, to ddl.Name, ok bool) {
	if !s.Does(step.Copies) {
		return from, to, false
	}
	target, sources := c.Get(s.Stmt.Name()), c.Sources(s)
	if target == nil || len(sources) == 0 {
		return from, to, false
	}
	return cmp.Or(sources[0].Behind(), sources[0].Name), cmp.Or(target.Behind(), target.Name), true
}
