package tally

import (
	"bytes"
	"maps"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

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
		case inBase && (p.base < 0 || compare.Varies(s.baseFull, baseAgain, p.base)):
			// The column is new, or the base itself fills it at random.
		case !s.headWorks && inBase && s.baseFull.Columns[p.base].Type != column.Type:
			// With no head to go by, nothing says how the new type spells the old values.
		case s.headWorks && compare.Varies(s.headFull, headAgain, p.head):
			invented = append(invented, p)
		default:
			s.identity = append(s.identity, p)
		}
	}
	// Where the sides read other topics, only the rows that are known to be alike can be compared.
	if !s.headWorks || len(s.baseFull.Rows) == 0 || len(s.headFull.Rows) == 0 || !lists.Overlap(s.baseFeeds, s.headFeeds) {
		return
	}
	sameRoute := slices.Equal(s.baseFeeds, s.headFeeds) && !c.refilters(s)
	base, head, matched := s.rowsOfSameMessages(sameRoute)
	if !matched {
		return
	}
	for _, p := range invented {
		if before := base.Rows[0][p.base]; !compare.IsEmpty(before) && s.messagesWith(before) > 0 {
			example := compare.Example{Before: before, After: "(another value each time)"}
			column := s.final.Columns[p.head].Name
			c.Values = append(c.Values, ValueChange{Sink: s.after.Name, Column: column, Lost: true, Example: example})
		}
	}
	s.identity = slices.DeleteFunc(s.identity, func(p pair) bool {
		differs := !maps.Equal(base.Values(p.base), head.Values(p.head))
		if differs {
			c.Values = append(c.Values, c.valueChange(s, p, base, head))
		}
		return differs
	})
	c.findMovedValues(s, base, head)
}

// findMovedValues finds the columns that have the same values on both sides, but under other keys. A counter whose
// condition has changed is 1 for some row and 0 for another on either side.
func (c *counter) findMovedValues(s *sink, base, head compare.Table) {
	var baseKey, headKey []int
	for _, p := range s.identity {
		if slices.Contains(s.after.KeyColumns(), s.final.Columns[p.head].Name) {
			baseKey, headKey = append(baseKey, p.base), append(headKey, p.head)
		}
	}
	if !maps.Equal(base.Keys(baseKey), head.Keys(headKey)) {
		return
	}
	s.identity = slices.DeleteFunc(s.identity, func(p pair) bool {
		before, after := base.Select(append([]int{p.base}, baseKey...)), head.Select(append([]int{p.head}, headKey...))
		gone, added := before.Since(after).Rows, after.Since(before).Rows
		if len(gone) == 0 {
			return false
		}
		// A value that is lost makes the clearest example.
		was := slices.MaxFunc(gone, slices.Compare)
		is := added[slices.IndexFunc(added, func(row []string) bool { return slices.Equal(row[1:], was[1:]) })]
		example := compare.Example{Before: was[0], After: is[0]}
		c.Values = append(c.Values, ValueChange{Sink: s.after.Name, Column: s.final.Columns[p.head].Name, Example: example})
		return true
	})
}

func (c *counter) valueChange(s *sink, p pair, base, head compare.Table) ValueChange {
	before, after := base.Values(p.base), head.Values(p.head)
	change := ValueChange{Sink: s.after.Name, Column: s.final.Columns[p.head].Name}
	change.Example = compare.AnyDifference(before, after)
	harm := compare.Damage(before, after, compare.HasDefault(&s.after.Object, change.Column))
	// A flag or a count that is 0 for more rows, and still 1 for others, has been computed in another way.
	recomputed := harm != nil && compare.IsEmpty(harm.After) && after[harm.Before] > 0
	// If every row had one value that no message spells, it was a view's constant.
	wasConstant := harm != nil && len(before) == 1 && s.messagesWith(harm.Before) == 0
	if harm != nil && !recomputed && !wasConstant {
		change.Lost, change.Example = true, *harm
	} else {
		// Two counters of single rows agree by chance.
		isCounter := s.after.AddsUp() && after["0"]+after["1"] == after.Size()
		isCrossed := len(after) > 1 && !isCounter && holdsAnothersValues(base, p.base, after)
		change.Lost = isCrossed || c.onlyTypesDiffer(s, change.Column)
	}
	change.Folds = foldsRows(s.after, change.Column, base, head, p)
	change.Lost = change.Lost || change.Folds
	return change
}

// foldsRows reports whether a column of a Replacing or Collapsing key no longer keeps rows apart: it has become a
// constant, or has so few values that rows share a whole key. Test rows differ in nearly every column, so a constant
// beside another key column folds none of them, though it would fold real ones.
func foldsRows(table *schema.Object, column string, base, head compare.Table, p pair) bool {
	before, after := base.Values(p.base), head.Values(p.head)
	if !table.PicksOne() || !ddl.Mentions(table.OrderBy, column) || len(after) >= len(before) {
		return false
	}
	// A key such as toDate(at) folds the same rows, whether or not a view rounds the column first.
	isColumn := func(part string) bool { return ddl.Literal(part) == column }
	isKeyAsItIs := slices.ContainsFunc(ddl.KeyParts(table.OrderBy), isColumn)
	key := table.KeyColumns()
	hasFewerKeys := len(head.Keys(head.Indexes(key))) < len(base.Keys(base.Indexes(key)))
	return isKeyAsItIs && (len(after) == 1 || hasFewerKeys)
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

// findStrayMembers finds an enum member that the head's inlet has and its sink lacks. The base has no such message to compare with.
func (c *counter) findStrayMembers(s *sink) {
	last := s.head[len(s.head)-1]
	for i, column := range last.Columns {
		isOnColumn := func(v ValueChange) bool { return v.Sink == s.after.Name && v.Column == column.Name }
		known := slices.ContainsFunc(c.Values, isOnColumn)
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

// rowsOfSameMessages narrows what the two sides store of the full batch to the rows that came from the same messages,
// since a filter may let different ones through. It goes by the column in which most rows share a unique value, and
// reports false if there is none. SameRoute says that both sides read the same inlets through the same filters.
func (s *sink) rowsOfSameMessages(sameRoute bool) (base, head compare.Table, matched bool) {
	base, head = s.baseFull, s.headFull
	var anchor pair
	var shared compare.Bag
	for _, p := range s.identity {
		inHead, both := head.Values(p.head), compare.Bag{}
		for value, count := range base.Values(p.base) {
			isUnique := count == 1 && inHead[value] == 1
			if isUnique && (sameRoute || s.messagesWith(value) <= 1) {
				both[value] = 1
			}
		}
		if len(both) > len(shared) {
			anchor, shared = p, both
		}
	}
	// With as many rows on each side, a few shared values are chance and not a filter.
	anchorIsWeak := 2*len(shared) <= len(base.Rows) || len(s.identity) == 1
	if sameRoute && len(base.Rows) == len(head.Rows) && anchorIsWeak {
		return base, head, true
	}
	base = base.Where(func(row []string) bool { return shared[row[anchor.base]] > 0 })
	head = head.Where(func(row []string) bool { return shared[row[anchor.head]] > 0 })
	return base, head, len(shared) > 0
}
