package tally

import (
	"cmp"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// sink is one table that stores rows, in all the runs.
type sink struct {
	// before is nil unless the base has the table and feeds it.
	before, after *schema.Object
	// baseSources and headSources are the inlets' tables that reach it on each side, with their feeds.
	baseSources, headSources []ddl.Name
	baseFeeds, headFeeds     []*Feed
	// base and head are the rows that each reference adds in each phase, and baseFull and headFull for the full batch.
	base, head         []compare.Table
	baseFull, headFull compare.Table
	final              compare.Table
	// identity are the columns that base and head fill alike, by which rows are counted.
	identity []pair
	// headWorks is false if the head alone stores nothing here, since its route is stuck, detached or cut off.
	headWorks bool
}

// pair is the same column in the base's table and in the head's.
type pair struct{ base, head int }

// columns are the identity's places in the base's table and in the head's.
func (s *sink) columns() (base, head []int) {
	for _, p := range s.identity {
		base, head = append(base, p.base), append(head, p.head)
	}
	return base, head
}

// sources are the tables to name in a round trip.
func (s *sink) sources() []ddl.Name {
	if len(s.headSources) > 0 {
		return s.headSources
	}
	return s.baseSources
}

func (s *sink) feeds() []*Feed {
	only := slices.DeleteFunc(slices.Clone(s.baseFeeds), func(f *Feed) bool { return slices.Contains(s.headFeeds, f) })
	return append(only, s.headFeeds...)
}

// reaching finds the feeds whose rows reach an object of one side, and the tables by which they come in.
func (c *counter) reaching(side *schema.Schema, o *schema.Object, isHead bool) (sources []ddl.Name, feeds []*Feed) {
	route := append(schema.Names(side.Upstream(o.Name)), o.Name)
	for _, f := range c.Feeds {
		tables := f.InBase
		if isHead {
			tables = f.InHead
		}
		onRoute := slices.DeleteFunc(slices.Clone(tables), func(name ddl.Name) bool { return !slices.Contains(route, name) })
		if len(onRoute) > 0 {
			sources, feeds = append(sources, onRoute...), append(feeds, f)
		}
	}
	slices.SortFunc(sources, ddl.Name.Compare)
	return slices.Compact(sources), feeds
}

func (c *counter) newSink(after *schema.Object) *sink {
	s := &sink{after: after, final: c.Changed.Readings[Final][after.Name], headFull: c.head.added(after.Name, Full)}
	s.headSources, s.headFeeds = c.reaching(c.Head, after, true)
	if before := diff.Predecessor(c.Base, c.Head, after); before != nil && before.IsSink() {
		if s.baseSources, s.baseFeeds = c.reaching(c.Base, before, false); len(s.baseFeeds) > 0 {
			s.before, s.baseFull = before, c.base.added(before.Name, Full)
		}
	}
	for _, p := range c.Phases {
		var base compare.Table
		if s.before != nil {
			base = c.base.added(s.before.Name, BatchLabel(p.From))
		}
		s.base, s.head = append(s.base, base), append(s.head, c.head.added(after.Name, BatchLabel(p.From)))
	}
	onlyViewsFeed := len(c.Head.Prev(after.Name)) > 0 && len(c.Head.Writers(after.Name)) == 0
	cutOff := s.before != nil && len(s.headSources) == 0 && onlyViewsFeed
	detached := slices.ContainsFunc(c.Head.Upstream(after.Name), func(o *schema.Object) bool { return o.Detached })
	stuck := slices.ContainsFunc(s.headSources, func(source ddl.Name) bool {
		_, onBacklog := c.head.stall(source)
		return onBacklog || !c.consumes(source)
	})
	s.headWorks = !cutOff && !detached && !stuck
	return s
}

func (c *counter) judgeSink(table *schema.Object) {
	s := c.newSink(table)
	if len(s.feeds()) == 0 || slices.ContainsFunc(s.baseSources, c.base.isStuck) {
		return
	}
	if why := cmp.Or(s.final.Unread, s.headFull.Unread); why != "" {
		c.Unreached = append(c.Unreached, Unreached{Queue: s.sources()[0], Sink: table.Name, Why: why})
		return
	}
	c.compareValues(s)
	c.findStrayMembers(s)
	filtered := c.findFilter(s)
	c.Trips = append(c.Trips, c.count(s))
	reached := len(s.headFull.Rows) > 0 || slices.ContainsFunc(s.head, func(t compare.Table) bool { return len(t.Rows) > 0 })
	affected := len(c.changesTo(c.Head.Route(table))) > 0
	expectsRows := s.headWorks && len(s.headSources) > 0 && !filtered && !c.collectsErrors(table)
	if affected && expectsRows && !reached {
		sampled := anySampled(s.headFeeds)
		c.Unreached = append(c.Unreached, Unreached{Queue: s.headSources[0], Sink: table.Name, Sampled: sampled})
	}
}

// collectsErrors reports whether a sink is for the messages that do not parse.
func (c *counter) collectsErrors(table *schema.Object) bool {
	route := append(c.Head.Upstream(table.Name), table)
	return slices.ContainsFunc(route, func(o *schema.Object) bool { return o.View.WantsErrors() })
}
