// Package indexes reads tables with and without their keys, skip indexes and projections, after a change's steps.
// A part keeps those as they were computed when it was written, so a column that comes to mean something else makes them lie.
//
// It runs only for a table whose keys or elements read a column that gets another type or ALIAS, or whose merges newly
// fold rows and leave a projection as it was. Some rows get a part each,
// since the server skips nothing smaller than a granule, and some lie on either side of a new day, week and year in the
// column's old time zone. What the base already answers in two ways is the server's own fault, and is left out.
package indexes

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// Kind is a way for the server to read less than a whole table, as a sentence names it.
type Kind string

// The kinds.
const (
	PartitionKey Kind = "the partition key"
	SortingKey   Kind = "the sorting key"
	Index        Kind = "the index"
	Projection   Kind = "the projection"
)

// Shortcut is an expression of a key, a skip index or a projection.
type Shortcut struct {
	Kind Kind
	// Name is that of an index or a projection, and is the SQL for a key.
	Name string
	// SQL is the expression, or a projection's query.
	SQL string
	// Column is the one among those that it reads which the change alters. It is empty where merges spoil a projection.
	Column string
}

func (s Shortcut) String() string { return string(s.Kind) + " " + s.Name }

// Disagreement is a query that a shortcut answers otherwise than the rows do.
type Disagreement struct {
	// Table is the name in the head, and Origin that of the base's table which wrote the parts.
	Table, Origin ddl.Name
	Shortcut
	// Query is a condition, or for a projection a SELECT. With and Without are its two answers, in words.
	Query, With, Without string
}

// Evidence has at most one disagreement for each shortcut.
type Evidence struct{ Disagreements []Disagreement }

// suspect is a table of the head that holds the parts of a base's table, with the shortcuts that may not fit them.
type suspect struct {
	origin, table *schema.Object
	shortcuts     []Shortcut
}

// isSpoiledByMerges marks a suspect with no origin. Its rows are stored and merged after the steps.
func (one suspect) isSpoiledByMerges() bool { return one.origin == nil }

// Run compares the answers. Its only coverage is the gaps, since the other scenarios try the same tables.
func Run(ctx context.Context, env stage.Env, c *change.Change) (evidence Evidence, covered coverage.Coverage, err error) {
	suspects := suspectsOf(c)
	if len(suspects) == 0 {
		return evidence, covered, nil
	}
	var tables []ddl.Name
	for _, one := range suspects {
		tables = append(tables, one.table.Name)
	}
	c = c.Around(tables)

	var inBase []Disagreement
	before := func(ctx context.Context, s *stage.Stage) error {
		for _, one := range suspects {
			if one.isSpoiledByMerges() {
				continue
			}
			if err := seed(ctx, s, c, one); err != nil {
				return err
			}
			found, _, err := compareAll(ctx, s, one.origin, shortcutsOf(one.origin, one.changedColumns()))
			if inBase = append(inBase, found...); err != nil {
				return err
			}
		}
		return nil
	}
	after := func(ctx context.Context, s *stage.Stage) error {
		for _, one := range suspects {
			if s.Failed(c.Pipelines.Of(one.table.Name)) {
				covered.Gaps = append(covered.Gaps, one.gap("A step is refused on the rows that were stored for it."))
				continue
			}
			origin := one.table.Name
			if !one.isSpoiledByMerges() {
				origin = one.origin.Name
			} else if err := seedAndMerge(ctx, s, c, one.table); err != nil {
				return err
			}
			found, heldRows, err := compareAll(ctx, s, one.table, one.shortcuts)
			if err != nil {
				return err
			}
			if !heldRows {
				covered.Gaps = append(covered.Gaps, one.gap("No test row could be stored in it."))
			}
			for _, d := range found {
				d.Origin = origin
				isSame := func(old Disagreement) bool { return old.Table == d.Origin && old.String() == d.String() }
				if !slices.ContainsFunc(inBase, isSame) {
					evidence.Disagreements = append(evidence.Disagreements, d)
				}
			}
		}
		return nil
	}
	env.Progress("reading with and without indexes")
	_, err = stage.Run(ctx, env.Host, stage.FromBase(c, before, stage.Begin(&c.Source.Head), stage.ExecAll(c.Runs), after))
	return evidence, covered, err
}

func (one suspect) gap(cause string) coverage.Gap {
	return coverage.Gap{
		Object:      one.table.Name,
		Consequence: fmt.Sprintf("whether %s fits the parts of %s was not tried", one.shortcuts[0], one.table.Name),
		Cause:       cause,
		Fix:         "Check by hand that a filter on it finds the old rows.",
	}
}
