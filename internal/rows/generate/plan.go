package generate

import (
	"cmp"
	"maps"
	"slices"
)

const (
	// maxFilterRows bounds the messages made for the two sides of conditions.
	maxFilterRows = 64
	// maxBoundaryRows is the count past which boundary values are not repeated for another route.
	maxBoundaryRows = 64
	minRows         = 2
	// maxCountedRoutes bounds the ordinary rows that are added so that no conditional total stays 0.
	maxCountedRoutes = 3
)

// plan decides which rows to make, from what the views on both sides of the change ask for.
type plan struct {
	shape      *shape
	own, other *flow
	// rules hold for every row that can keep them.
	rules needs
	// routes between them pass the filters of every view. There is at least one.
	routes []needs
}

func newPlan(s *shape, own, other *flow) *plan {
	p := &plan{shape: s, own: own, other: other}
	for _, rule := range own.rules {
		if ways := solve(rule, true); len(ways) > 0 {
			p.rules = p.rules.plus(ways[0])
		}
	}
	p.routes = p.cover([]needs{nil}, own.views)
	return p
}

// cover adds to the routes until each view has one through its filters, with few routes.
func (p *plan) cover(routes []needs, views []*relation) []needs {
	routes = slices.Clone(routes)
	for i := range routes {
		routes[i] = routes[i].plus(p.rules)
	}
next:
	for _, view := range views {
		ways := solveAll(view.filters)
		for i, route := range routes {
			for _, way := range ways {
				if both, ok := route.and(way); ok && way.mayNotParse() == route.mayNotParse() {
					routes[i] = both
					continue next
				}
			}
		}
		if len(ways) > 0 {
			routes = append(routes, ways[0].plus(p.rules))
		}
	}
	return routes
}

// counted gives further routes, on which rows meet the conditions of the views' totals, on both sides.
func (p *plan) counted() []needs {
	routes := p.cover(nil, slices.Concat(p.own.counted, p.other.counted))
	for i := range routes {
		routes[i] = routes[i].plus(p.routes[0])
	}
	return routes[:min(len(routes), maxCountedRoutes)]
}

// ordinary gives a row for each route, for each that the other side needs as well, and for the conditional totals.
func (p *plan) ordinary() []row {
	var rows []row
	for _, route := range slices.Concat(p.routes, p.cover(p.routes, p.other.views), p.counted()) {
		rows = append(rows, row{needs: route})
	}
	rows = p.distinct(nil, rows, len(rows))
	for len(rows) < minRows {
		rows = append(rows, rows[0])
	}
	return rows
}

// distinct gives the first rows that repeat neither one before them nor one of those known, up to a limit.
func (p *plan) distinct(known, rows []row, limit int) []row {
	seen := map[string]bool{}
	repeats := func(r row) bool {
		// Two serial numbers, since one may meet a need by chance.
		key := r.json(p.shape.columns)
		r.serial = 1
		key += r.json(p.shape.columns)
		defer func() { seen[key] = true }()
		return seen[key]
	}
	for _, r := range known {
		repeats(r)
	}
	var kept []row
	for _, r := range rows {
		if len(kept) < limit && !repeats(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// conditions gives rows on either side of every filter and branch that the known rows leave out.
func (p *plan) conditions(known []row) []row {
	var firsts, rest []row
	for _, view := range slices.Concat(p.own.views, p.other.views, p.own.branches, p.other.branches) {
		passing := solveAll(view.filters)
		sides := []cases{passing}
		for _, filter := range view.filters {
			sides = append(sides, solve(filter, false))
		}
		for _, side := range sides {
			for i, way := range side {
				if len(passing) > 0 {
					way = way.plus(passing[0])
				}
				// A table's rules come first, since breaking one makes no usable message.
				if r := (row{needs: p.rules.plus(way).plus(p.routes[0])}); i == 0 {
					firsts = append(firsts, r)
				} else {
					rest = append(rest, r)
				}
			}
		}
	}
	return p.distinct(known, append(firsts, rest...), maxFilterRows)
}

// boundaries gives the rows with boundary values. Each route gets those that its filters let
// through, so that they reach the sinks; a value that none lets through gets a row of its own.
func (p *plan) boundaries(first int) []row {
	type place struct{ turn, slot int }
	var overrides []override
	identifies := p.identifying()
	for _, f := range p.shape.fields() {
		for _, e := range f.boundaries(first) {
			if p.rules.allow(f, e.value(f, 0)) {
				overrides = append(overrides, e)
			}
		}
	}
	var rows []row
	placed := make([]bool, len(overrides))
	for _, route := range p.cover(p.routes, p.other.views) {
		groups := map[place][]override{}
		for i, e := range overrides {
			// An identifying field takes each boundary value once, so that it stays unique.
			repeat := !identifies[e.field] && len(rows) < maxBoundaryRows
			if (!placed[i] || repeat) && route.admit(e) {
				at := place{slot: e.slot}
				if identifies[e.field] && e.slot < emptySlot {
					at.turn = 1
				}
				groups[at], placed[i] = append(groups[at], e), true
			}
		}
		inOrder := func(a, b place) int { return cmp.Or(a.turn-b.turn, a.slot-b.slot) }
		for _, at := range slices.SortedFunc(maps.Keys(groups), inOrder) {
			rows = append(rows, row{needs: route, overrides: groups[at]})
		}
	}
	for i, e := range overrides {
		if !placed[i] && len(rows) < maxBoundaryRows+maxEnumMembers {
			rows = append(rows, row{needs: p.routes[0], overrides: []override{e}})
		}
	}
	return rows
}

// admit reports whether a row can have the boundary value and still meet the needs.
func (all needs) admit(e override) bool {
	for _, n := range all {
		for outer := n.field.parent; outer != nil; outer = outer.parent {
			if outer == e.field {
				return false
			}
		}
	}
	return all.allow(e.field, e.value(e.field, 0))
}

// identifying gives the fields that stay unique while the others take their boundary values,
// and take their own in later rows: the keys, or failing those the first that can.
func (p *plan) identifying() map[*field]bool {
	identifies := map[*field]bool{}
	var keys, others []*field
	for _, f := range p.shape.fields() {
		identifies[f] = f.key && f.isUnique()
		if _, free := p.routes[0].and(needs{keepsOrdinary(f)}); !free || !f.isUnique() {
			continue
		}
		if f.key {
			keys = append(keys, f)
		} else {
			others = append(others, f)
		}
	}
	switch {
	case len(keys) == 0 && len(others) > 0:
		identifies[others[0]] = true
	case len(keys) > 1 && len(others) == 0:
		identifies[keys[len(keys)-1]] = false
	}
	return identifies
}

// keepsOrdinary is met only where the other needs leave a field its ordinary value.
func keepsOrdinary(f *field) need {
	return need{field: f, holds: func(v value) bool { return v == f.ordinary(0) }}
}
