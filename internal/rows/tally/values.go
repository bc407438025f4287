package tally

import (
	"bytes"
	"maps"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/compare"
)

// isVolatile reports whether a column got other values when the same messages were sent again.
func isVolatile(first, again compare.Table, column int) bool {
	return column >= 0 && column < len(first.Columns) && len(first.Rows) == len(again.Rows) && !maps.Equal(first.Values(column), again.Values(column))
}

// compareValues finds the columns in which the head stores something else, and leaves the rest as the rows' identity.
func (c *counter) compareValues(s *sink) {
	inBase := len(s.baseFull.Columns) > 0
	// invented are the columns that the base takes from the message, and that the head makes up anew each time.
	var invented []pair
	headAgain := c.head.added(s.after.Name, Again)
	var baseAgain compare.Table
	if inBase {
		baseAgain = c.base.added(s.before.Name, Again)
	}
	for h, column := range s.final.Columns {
		p := pair{base: s.baseFull.Index(column.Name), head: h}
		if p.base < 0 {
			p.base = s.baseFull.Index(s.after.FormerColumn(column.Name))
		}
		switch {
		case inBase && (p.base < 0 || isVolatile(s.baseFull, baseAgain, p.base)):
		case !s.headWorks && inBase && s.baseFull.Columns[p.base].Type != column.Type:
			// With no head to go by, nothing says how the new type spells the old values.
		case s.headWorks && isVolatile(s.headFull, headAgain, p.head):
			invented = append(invented, p)
		default:
			s.identity = append(s.identity, p)
		}
	}
	// Where the sides read other topics, only the rows that are known to be alike can be compared.
	if !s.headWorks || len(s.baseFull.Rows) == 0 || len(s.headFull.Rows) == 0 || !overlap(s.baseFeeds, s.headFeeds) {
		return
	}
	sameRows := slices.Equal(s.baseFeeds, s.headFeeds) && !c.refilters(s)
	base, head, matched := sameMessages(s.baseFull, s.headFull, s.identity, sameRows, func(value string) bool { return s.messagesWith(value) > 1 })
	if !matched {
		return
	}
	for _, p := range invented {
		if before := base.Rows[0][p.base]; !compare.IsEmpty(before) && s.messagesWith(before) > 0 {
			example := compare.Example{Before: before, After: "(another value each time)"}
			c.Values = append(c.Values, ValueChange{Sink: s.after.Name, Column: s.final.Columns[p.head].Name, Lost: true, Example: example})
		}
	}
	s.identity = slices.DeleteFunc(s.identity, func(p pair) bool {
		differs := !maps.Equal(base.Values(p.base), head.Values(p.head))
		if differs {
			c.Values = append(c.Values, c.valueChange(s, p, base, head))
		}
		return differs
	})
}

func (c *counter) valueChange(s *sink, p pair, base, head compare.Table) ValueChange {
	before, after := base.Values(p.base), head.Values(p.head)
	change := ValueChange{Sink: s.after.Name, Column: s.final.Columns[p.head].Name, Example: compare.AnyDifference(before, after)}
	harm := compare.Damage(before, after, compare.HasDefault(&s.after.Object, change.Column))
	// One value in every row may be a view's constant, and no message's.
	// A flag or a count that is 0 for more rows, and still 1 for others, has been computed in another way.
	recomputed := harm != nil && compare.IsEmpty(harm.After) && after[harm.Before] > 0
	if harm != nil && !recomputed && (len(before) > 1 || s.messagesWith(harm.Before) > 0) {
		change.Lost, change.Example = true, *harm
	} else {
		change.Lost = c.onlyTypesDiffer(s, change.Column) || len(after) > 1 && holdsAnothersValues(base, p.base, after)
	}
	return change
}

// holdsAnothersValues reports whether a column's new values are those that the base stores in another column.
func holdsAnothersValues(base compare.Table, column int, values compare.Bag) bool {
	for other := range base.Columns {
		if other != column && maps.Equal(base.Values(other), values) {
			return true
		}
	}
	return false
}

// refilters reports whether a view on a sink's route picks its rows by another condition.
func (c *counter) refilters(s *sink) bool {
	return slices.ContainsFunc(c.changesTo(c.Head.Route(s.after)), func(change diff.Change) bool {
		return change.Has(diff.Query) && !change.Before.View.PicksSameRows(change.After.View)
	})
}

// findFilter notes a sink that the head gives fewer rows of the same messages, and reports whether this is one.
func (c *counter) findFilter(s *sink) bool {
	before, after := len(s.baseFull.Rows), len(s.headFull.Rows)
	keepsFeeds := len(s.baseFeeds) > 0 && !slices.ContainsFunc(s.baseFeeds, func(f *Feed) bool { return !slices.Contains(s.headFeeds, f) })
	if !s.headWorks || !keepsFeeds || before == 0 {
		return false
	}
	baseColumns, headColumns := s.columns()
	kept := s.headFull.Keys(headColumns)
	// A row that the base stores twice and the head once is not left out.
	gone := s.baseFull.Where(func(row []string) bool { return kept[compare.Key(row, baseColumns)] == 0 })
	if len(gone.Rows) == 0 || after >= before && (!c.refilters(s) || len(gone.Rows) == before) {
		return false
	}
	// A row with no empty value makes the clearest example.
	empties := func(row []string) int {
		return len(slices.DeleteFunc(slices.Clone(row), func(v string) bool { return !compare.IsEmpty(v) }))
	}
	after = min(after, max(before-len(gone.Rows), 1))
	gone.Rows = [][]string{slices.MinFunc(gone.Rows, func(a, b []string) int { return empties(a) - empties(b) })}
	c.Filters = append(c.Filters, Filter{Sink: s.after.Name, Before: before, After: after, Example: gone})
	return true
}

// findStrayMembers finds an enum member that the head's inlet has and its sink lacks. The base has no such message to compare with.
func (c *counter) findStrayMembers(s *sink) {
	last := s.head[len(s.head)-1]
	for i, column := range last.Columns {
		known := slices.ContainsFunc(c.Values, func(v ValueChange) bool { return v.Sink == s.after.Name && v.Column == column.Name })
		old := s.baseFull.Index(column.Name)
		inBase := old >= 0 && s.baseFull.Values(old)[compare.NoMember] > 0
		if last.Values(i)[compare.NoMember] > 0 && !known && !inBase {
			example := compare.Example{Before: "(the enum's new member)", After: compare.NoMember}
			c.Values = append(c.Values, ValueChange{Sink: s.after.Name, Column: column.Name, Lost: true, Example: example})
		}
	}
}

// messagesWith counts the messages of the full batch that spell a value out.
func (s *sink) messagesWith(value string) int {
	n := 0
	for _, f := range s.headFeeds {
		for _, message := range f.Full {
			if bytes.Contains(message, []byte(value)) {
				n++
			}
		}
	}
	return n
}

// onlyTypesDiffer reports whether a column's values can only have been changed by a narrower type on their way.
func (c *counter) onlyTypesDiffer(s *sink, column string) bool {
	retyped := false
	for _, change := range c.changesTo(append(schema.Names(c.Head.Upstream(s.after.Name)), s.after.Name)) {
		if change.Before == nil || change.Has(diff.Query, diff.ColumnDefault) {
			return false
		}
		for _, d := range change.Of(diff.ColumnType) {
			retyped = retyped || d.Name == column && compare.SameFamily(d.Before, d.After)
		}
	}
	return retyped
}

// sameMessages narrows two results of one batch to the rows that came from the same messages, where a
// filter lets different ones through. It follows the column that most rows share a unique value in.
// LikelyAll says that both sides read the same inlets through the same filters. It reports false if
// nothing says which rows belong together.
func sameMessages(base, head compare.Table, columns []pair, likelyAll bool, ambiguous func(value string) bool) (_, _ compare.Table, matched bool) {
	var anchor pair
	var shared compare.Bag
	for _, p := range columns {
		ours, theirs, both := base.Values(p.base), head.Values(p.head), compare.Bag{}
		for value, count := range ours {
			if count == 1 && theirs[value] == 1 && (likelyAll || !ambiguous(value)) {
				both[value] = 1
			}
		}
		if len(both) > len(shared) {
			anchor, shared = p, both
		}
	}
	// With as many rows on each side, a few shared values are chance and not a filter.
	if likelyAll && len(base.Rows) == len(head.Rows) && (2*len(shared) <= len(base.Rows) || len(columns) == 1) {
		return base, head, true
	}
	base = base.Where(func(row []string) bool { return shared[row[anchor.base]] > 0 })
	head = head.Where(func(row []string) bool { return shared[row[anchor.head]] > 0 })
	return base, head, len(shared) > 0
}
