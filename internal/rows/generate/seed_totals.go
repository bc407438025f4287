package generate

import (
	"slices"
	"time"
)

// beforeMidnight is the age of a row that a time zone to the east puts on the next day. The clock stands at noon,
// and oldAges has one for the west.
const beforeMidnight = 12*time.Hour + 30*time.Minute

// forTotals gives rows that meet and miss each condition of the views, and one just before midnight.
// It also adds the routes that meet the conditions of their totals, so that every date has such rows.
func (s *seedPlan) forTotals() []row {
	rows := s.plan.conditions(nil)
	s.routes = append(s.routes, s.counted()...)
	for _, pins := range s.aged([]time.Duration{beforeMidnight}) {
		rows = append(rows, s.onRoutes(pins)...)
	}
	return rows
}

// keepInPast gives its ordinary value to each time that a view's filter has put after the clock. No stored row has one.
func (s *seedPlan) keepInPast(rows []*row) {
	for _, f := range s.times {
		now := f.measure(f.at(s.Clock).text)
		for _, r := range rows {
			v := r.value(f, r.serial)
			if at := f.measure(v.text); v.kind == scalar && at != nil && now != nil && at.Cmp(now) > 0 {
				r.overrides = slices.Concat([]override{pin(f, f.ordinary(r.serial))}, r.overrides)
			}
		}
	}
}
