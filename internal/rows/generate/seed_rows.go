package generate

import (
	"slices"
	"time"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
)

const (
	// ordinarySeeds is enough rows for a filter on a remainder or a hash to split them.
	ordinarySeeds = 8
	// maxCombinations bounds the rows that mix the literals of one condition, and maxLiteralRows those of all conditions.
	maxCombinations = 48
	maxLiteralRows  = 160
)

// seedPlan decides which rows to store, so that a change which harms any row harms one of them.
type seedPlan struct {
	*plan
	Seeding
	times []*field
}

func newSeedPlan(p *plan, seeding Seeding) *seedPlan {
	s := &seedPlan{plan: p, Seeding: seeding}
	for _, f := range p.shape.fields() {
		if f.isTime() {
			f.flavour = s.recent(f, len(s.times))
			s.times = append(s.times, f)
		}
	}
	for _, t := range s.timeTests() {
		for _, f := range s.fieldsNamed(t.names) {
			// The last day of a type is no time that a filter or a TTL was written for.
			f.expires = f.expires || f.isTime()
		}
	}
	return s
}

// recent gives a time field its ordinary values: shortly before the clock, and apart from those of the row's other times.
func (s *seedPlan) recent(f *field, position int) flavour {
	latest := s.Clock.Add(-time.Duration(position%8) * 7 * time.Minute)
	switch {
	case s.isDeadline(f):
		latest = latest.AddDate(1, 0, 0)
	case f.meaning().Is(chtype.Date) && !f.expires && !f.key:
		latest = latest.AddDate(0, 0, -position%8)
	}
	return func(f *field, n int) value {
		return f.at(latest.Add(-time.Duration(1+n%serialsPerRound) * time.Second))
	}
}

// isDeadline reports whether a TTL of the base deletes rows at the field's own time, which so lies ahead in a stored row.
func (s *seedPlan) isDeadline(f *field) bool {
	for _, table := range s.tables() {
		for _, rule := range lex.Code(table.TTL).List() {
			t := testOf(rule)
			addsTime := rule.Find("+") >= 0 || len(t.periods(s.Clock)) > 0
			if !addsTime && slices.Contains(s.fieldsNamed(t.names), f) {
				return true
			}
		}
	}
	return false
}

// timeTests are the rules of each TTL, and the comparisons on a time.
func (s *seedPlan) timeTests() []test {
	var tests []test
	for _, ttl := range s.TTLs {
		for _, rule := range lex.Code(ttl).List() {
			tests = append(tests, testOf(rule))
		}
	}
	for _, condition := range s.Conditions {
		tests = append(tests, testsIn(lex.Code(condition))...)
	}
	return slices.DeleteFunc(tests, func(t test) bool { return !slices.ContainsFunc(s.fieldsNamed(t.names), (*field).isTime) })
}

// fieldsNamed are the fields that hold the values of these columns, in the seeded table or in one that its views fill.
func (s *seedPlan) fieldsNamed(names []string) []*field {
	var fields []*field
	var add func(f *field)
	add = func(f *field) {
		if f.leaf() && !slices.Contains(fields, f) {
			fields = append(fields, f)
		}
		for _, part := range f.parts() {
			add(part)
		}
		if f.mapKey != nil {
			add(f.mapKey)
		}
	}
	ways := []*relation{s.own.queue}
	for _, sink := range s.own.sinks {
		ways = append(ways, sink.ways...)
	}
	for _, way := range ways {
		for _, name := range names {
			if column := way.column(name); column != nil {
				for _, f := range column.uses {
					add(f)
				}
			}
		}
	}
	return fields
}

// everyday gives ordinary rows for every route through the views.
func (s *seedPlan) everyday() []row {
	routes := s.ordinary()
	rows := make([]row, max(ordinarySeeds, len(routes)))
	for i := range rows {
		rows[i] = routes[i%len(routes)]
	}
	return rows
}

// pin gives a field one value, whatever the row's serial number.
func pin(f *field, v value) edge { return edge{field: f, value: always(v)} }

// dated moves all the times of a row to one moment, so that they agree as a real row's do.
func (s *seedPlan) dated(moment time.Time) []edge {
	var pins []edge
	for _, f := range s.times {
		pins = append(pins, pin(f, f.at(moment)))
	}
	return pins
}

func (s *seedPlan) aged(ages []time.Duration) (choices [][]edge) {
	for _, age := range ages {
		if len(s.times) > 0 {
			choices = append(choices, s.dated(s.Clock.Add(-age)))
		}
	}
	return choices
}

// literals gives old rows, rows on both sides of each TTL, and rows below, on and above each literal of a condition.
func (s *seedPlan) literals() []row {
	choices := s.aged(history)
	var combinations [][]edge
	add := func(tests []test) {
		axes := s.axes(tests)
		choices, combinations = slices.Concat(choices, slices.Concat(axes...)), append(combinations, combine(axes)...)
	}
	var clocks []*field
	for _, ttl := range s.TTLs {
		for _, rule := range lex.Code(ttl).List() {
			moment := rule
			if where := rule.Find("WHERE"); where >= 0 {
				moment = rule[:where]
			}
			own := testOf(moment)
			fields := slices.DeleteFunc(s.fieldsNamed(own.names), func(f *field) bool { return !f.isTime() || slices.Contains(clocks, f) })
			clocks = append(clocks, fields...)
			add(append(testsIn(rule), own))
		}
	}
	// A TTL that moves to another column shows only in a row whose times differ.
	for _, f := range clocks[min(1, len(clocks)):] {
		for _, alone := range []*field{clocks[0], f} {
			choices = append(choices, []edge{pin(alone, alone.at(s.Clock.Add(-history[len(history)-1])))})
		}
	}
	for _, condition := range s.Conditions {
		add(testsIn(lex.Code(condition)))
	}
	var rows []row
	for _, pins := range slices.Concat(choices, combinations) {
		rows = append(rows, s.onRoutes(pins)...)
	}
	rows = s.distinct(nil, rows)
	return rows[:min(len(rows), maxLiteralRows)]
}

// onRoutes gives a row with these values for each route through the views that lets them pass, and at least one.
func (s *seedPlan) onRoutes(pins []edge) []row {
	admits := func(route needs) bool {
		return !slices.ContainsFunc(pins, func(e edge) bool { return !route.admit(e) })
	}
	if !admits(s.rules) {
		return nil
	}
	var rows []row
	for _, route := range s.routes {
		if admits(route) {
			rows = append(rows, row{needs: route, edges: pins})
		}
	}
	if len(rows) == 0 {
		return []row{{needs: s.routes[0], edges: pins}}
	}
	return rows
}
