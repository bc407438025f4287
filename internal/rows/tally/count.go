package tally

import (
	"maps"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// expectation is how many rows of each identity one phase must leave in a sink, and how many it may.
type expectation struct{ least, most compare.Bag }

// expect accepts what the base alone or the head alone makes of a phase. Before the first
// step only the base can have acted, and after the last only the head.
func (c *counter) expect(s *sink, i int, moved movement) expectation {
	baseColumns, headColumns := s.columns()
	base, head := s.base[i].Keys(baseColumns), s.head[i].Keys(headColumns)
	if !s.headWorks {
		head = base
	}
	e := expectation{least: compare.Bag{}, most: maps.Clone(base)}
	for key, count := range head {
		e.most[key] = max(count, base[key])
		e.least[key] = min(count, base[key])
	}
	phase := c.Phases[i]
	headRefusesOwnShape := phase.From == c.Last() && slices.ContainsFunc(s.headSources, c.head.isStuck)
	afterLastStep, beforeFirstStep := phase.From >= len(c.Rounds), phase.To == 0
	switch {
	case c.wasRefused(s, phase), headRefusesOwnShape:
		e.least = compare.Bag{}
	case afterLastStep, moved == backfilled:
		e.least = head
	case moved == displaced:
		e.least = compare.Bag{}
	case beforeFirstStep && moved == untouched:
		e.least = base
	}
	return e
}

// wasRefused reports whether a client was told that an insert of this phase failed. Its rows are then not lost in silence.
func (c *counter) wasRefused(s *sink, p Phase) bool {
	for batch := p.From; batch <= p.To; batch++ {
		if slices.ContainsFunc(s.feeds(), func(f *Feed) bool { return c.refusedInsert(f, batch) }) {
			return true
		}
	}
	return false
}

// refusedInsert reports whether a batch of a client's rows got in under neither side's names.
func (c *counter) refusedInsert(f *Feed, batch int) bool {
	return f.FromClients() && slices.ContainsFunc(f.tables(), func(table ddl.Name) bool {
		return c.refused(table, batch) != nil && !slices.Contains(c.Changed.Resent[BatchLabel(batch)], table)
	})
}

// newTrip counts what was sent. Committed is the first batch that a stream table never got past.
func (c *counter) newTrip(s *sink) (trip Trip, committed int) {
	trip, committed = Trip{Sink: s.after.Name, Sources: s.sources(), Clients: true}, c.Last()+1
	for _, f := range s.feeds() {
		for batch, messages := range f.Batches {
			if !c.refusedInsert(f, batch) {
				trip.Sent += len(messages)
			}
		}
		if f.FromClients() {
			continue
		}
		trip.Clients = false
		for _, queue := range f.tables() {
			first, stall := c.firstStall(queue)
			if stall == nil || !slices.Contains(slices.Concat(s.baseSources, s.headSources), queue) {
				continue
			}
			trip.Stalled = true
			if staysStuck := c.refused(queue, len(c.Rounds)) != nil || first == c.Last(); staysStuck {
				committed = min(committed, first)
			}
		}
	}
	return trip, committed
}

// count counts a sink's rows. If those are right, it counts them again by a new total that the steps backfill.
func (c *counter) count(s *sink) Trip {
	doubled, folded := s.isDoubled(), c.foldOf(s)
	moved := c.movementOf(s, folded != nil)
	trip := c.countBy(s, folded, moved)
	if trip.Lost+trip.Duplicated == 0 && folded != nil && folded.newTotal != nil {
		again := c.countBy(s, &fold{measure: folded.newTotal, aggregated: folded.aggregated}, moved)
		if again.Lost+again.Duplicated > 0 {
			trip = again
			trip.NewTotal = s.final.Columns[folded.newTotal.head].Name
		}
	}
	trip.Doubled = doubled
	return trip
}

// countBy sets what a sink holds after the run with the steps against what each phase must and may leave in it.
func (c *counter) countBy(s *sink, fold *fold, moved movement) Trip {
	trip, committed := c.newTrip(s)
	trip.Refused = slices.ContainsFunc(c.Phases, func(p Phase) bool { return c.wasRefused(s, p) })
	trip.HeldRows = len(s.base[0].Rows) > 0
	_, headColumns := s.columns()
	rows := s.final.Since(c.head.Readings[Initial][s.after.Name])
	stored := rows.Keys(headColumns)
	least, most, allowed := compare.Bag{}, compare.Bag{}, compare.Bag{}
	expected := make([]expectation, len(c.Phases))
	for i, p := range c.Phases {
		expected[i] = c.expect(s, i, moved)
		for key, count := range expected[i].most {
			least[key] += expected[i].least[key]
			most[key] += count
			// What a stuck table has stored grows with each retry, so only what it committed counts.
			stuckDuringSteps := committed <= len(c.Rounds)
			if p.To < committed && (!stuckDuringSteps || p.From == 0) {
				allowed[key] += count
			}
		}
	}
	if fold != nil {
		stored = fold.unfold(s, rows, expected)
	}
	missing := compare.Bag{}
	for key := range most {
		arrived := min(stored[key], allowed[key])
		missing[key] = max(0, least[key]-arrived)
		trip.Delivered, trip.Lost = trip.Delivered+arrived, trip.Lost+missing[key]
		// Without a working head, nothing says what the last batch should have stored.
		if !trip.Stalled && s.headWorks {
			// A row counts once, however many copies it has.
			trip.Duplicated += min(max(0, stored[key]-most[key]), most[key])
		}
	}
	hasNewFeed := slices.ContainsFunc(s.headFeeds, func(f *Feed) bool { return len(f.InBase) == 0 })
	if s.before == nil && !hasNewFeed {
		for key, opening := range expected[0].most {
			fromLaterBatches := most[key] - opening
			trip.Backdated += min(opening, max(0, stored[key]-fromLaterBatches))
		}
	}
	if trip.Lost > 0 {
		trip.Gap = c.gap(s, expected, missing, most)
		trip.LosesAll = trip.Delivered > 0 && trip.Delivered == expected[0].least.Size() && expected[0].least.Common(missing) == 0
	}
	return trip
}

// gap finds the steps around the batches that are missing. Where batches hold the same
// rows, as samples do, it takes the first and last step on the sink's route.
func (c *counter) gap(s *sink, expected []expectation, missing, most compare.Bag) *Gap {
	first, last := -1, -1
	for i, e := range expected[1:] {
		for key, count := range e.least {
			if onlyHere := most[key] == e.most[key]; count > 0 && missing[key] > 0 && onlyHere {
				if last = c.Phases[i+1].To; first < 0 {
					first = c.Phases[i+1].From
				}
			}
		}
	}
	if first < 0 {
		return c.routeSteps(s)
	}
	gap := &Gap{Opens: c.stepBefore(first, s.after.Name), Closes: c.stepBefore(last+1, s.after.Name)}
	if last >= len(c.Rounds) || gap.Closes == gap.Opens {
		gap.Closes = -1
	}
	return gap
}

// routeSteps is the gap from the first step on a sink's route to the last.
func (c *counter) routeSteps(s *sink) *Gap {
	route := append(schema.Names(slices.Concat(c.Head.Upstream(s.after.Name), c.Base.Upstream(s.after.Name))), s.after.Name)
	gap := &Gap{Opens: -1, Closes: -1}
	for i, st := range c.Steps {
		switch {
		case !lists.Overlap(st.Objects(), route):
		case gap.Opens < 0:
			gap.Opens = i
		default:
			gap.Closes = i
		}
	}
	return gap
}

// isDoubled reports whether the head stores twice over each row that the base stores once.
func (s *sink) isDoubled() bool {
	if !s.headWorks || len(s.baseFull.Rows) < 2 || len(s.headFull.Rows) < 2*len(s.baseFull.Rows) {
		return false
	}
	baseColumns, headColumns := s.columns()
	once, now := s.baseFull.Keys(baseColumns), s.headFull.Keys(headColumns)
	for key, count := range once {
		if now[key] < 2*count {
			return false
		}
	}
	return len(once) > 1
}
