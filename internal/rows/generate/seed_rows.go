package generate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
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
	// conditions has the comparisons in each of Seeding.Conditions, and ttlRules the rules of all Seeding.TTLs.
	conditions [][]test
	ttlRules   []ttlRule
	times      []*field
}

// ttlRule is the moment at which a TTL's rule acts, and the comparisons in its WHERE.
type ttlRule struct {
	moment test
	where  []test
}

func newSeedPlan(ctx context.Context, conn clickhouse.Conn, p *plan, seeding Seeding) (*seedPlan, error) {
	s := &seedPlan{plan: p, Seeding: seeding}
	if err := s.readConditions(ctx, conn); err != nil {
		return nil, err
	}
	for column, shared := range seeding.Shared {
		if fields := s.fieldsNamed([]string{column}); len(fields) == 1 && fields[0].fits(text(shared)) {
			fields[0].generator = always(text(shared))
		}
	}
	for _, f := range p.shape.fields() {
		if f.isTime() {
			f.generator = s.recent(f, len(s.times))
			s.times = append(s.times, f)
		}
	}
	tests := slices.Concat(s.conditions...)
	for _, rule := range s.ttlRules {
		tests = append(append(tests, rule.moment), rule.where...)
	}
	var tested []*field
	for _, t := range tests {
		tested = append(tested, s.fieldsNamed(t.names)...)
	}
	for _, f := range tested {
		// Filters and TTLs are not written for the first and last day of a type, so those get no rows.
		f.expires = f.expires || f.isTime()
	}
	if !seeding.ForTotals {
		p.sharePartitions(tested)
	}
	return s, nil
}

func (s *seedPlan) readConditions(ctx context.Context, conn clickhouse.Conn) (err error) {
	for _, ttl := range s.TTLs {
		for _, rule := range ddl.TTLRules(ttl) {
			where, err := readTests(ctx, conn, []string{rule.Where})
			if err != nil {
				return err
			}
			s.ttlRules = append(s.ttlRules, ttlRule{moment: expiryOf(rule), where: slices.Concat(where...)})
		}
	}
	s.conditions, err = readTests(ctx, conn, s.Conditions)
	return err
}

// recent gives a time field its ordinary values: shortly before the clock, and apart from those of the row's other times.
func (s *seedPlan) recent(f *field, position int) generator {
	latest := s.Clock.Add(-time.Duration(position%8) * 7 * time.Minute)
	switch {
	case s.isDeadline(f):
		latest = latest.AddDate(1, 0, 0)
	case f.valueType().Is(chtype.Date) && !f.expires && !f.key:
		latest = latest.AddDate(0, 0, -position%8)
	}
	return func(f *field, n int) value {
		return f.at(latest.Add(-time.Duration(1+n%serialsPerRound) * time.Second))
	}
}

// isDeadline reports whether a TTL of the base deletes rows at the field's own time, which must then lie ahead of the clock.
func (s *seedPlan) isDeadline(f *field) bool {
	for _, table := range s.tables() {
		for _, rule := range ddl.TTLRules(table.TTL) {
			t := expiryOf(rule)
			addsTime := strings.Contains(rule.Moment, "+") || len(t.periods(s.Clock)) > 0
			if !addsTime && slices.Contains(s.fieldsNamed(t.names), f) {
				return true
			}
		}
	}
	return false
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
func pin(f *field, v value) override { return override{field: f, value: always(v)} }

// dated moves all the times of a row to one moment, so that they agree as a real row's do.
func (s *seedPlan) dated(moment time.Time) []override {
	var pins []override
	for _, f := range s.times {
		pins = append(pins, pin(f, f.at(moment)))
	}
	return pins
}

func (s *seedPlan) aged(ages []time.Duration) (choices [][]override) {
	for _, age := range ages {
		if len(s.times) > 0 {
			choices = append(choices, s.dated(s.Clock.Add(-age)))
		}
	}
	return choices
}

// literals gives old rows, rows on both sides of each TTL, and rows below, on and above each literal of a condition.
func (s *seedPlan) literals() []row {
	choices := s.aged(oldAges)
	var combinations [][]override
	add := func(tests []test) {
		axes := s.axes(tests)
		choices, combinations = slices.Concat(choices, slices.Concat(axes...)), append(combinations, combine(axes)...)
	}
	var ttlFields []*field
	for _, rule := range s.ttlRules {
		for _, f := range s.fieldsNamed(rule.moment.names) {
			if f.isTime() && !slices.Contains(ttlFields, f) {
				ttlFields = append(ttlFields, f)
			}
		}
		add(append(rule.where, rule.moment))
	}
	// A TTL that moves to another column shows only in a row whose times differ.
	for _, f := range ttlFields[min(1, len(ttlFields)):] {
		for _, alone := range []*field{ttlFields[0], f} {
			choices = append(choices, []override{pin(alone, alone.at(s.Clock.Add(-oldAges[len(oldAges)-1])))})
		}
	}
	for _, tests := range s.conditions {
		add(tests)
	}
	var rows []row
	for _, pins := range slices.Concat(choices, combinations) {
		rows = append(rows, s.onRoutes(pins)...)
	}
	return s.distinct(nil, rows, maxLiteralRows)
}

// onRoutes gives a row with these values for each route through the views that lets them pass, and at least one.
func (s *seedPlan) onRoutes(pins []override) []row {
	admits := func(route needs) bool {
		return !slices.ContainsFunc(pins, func(e override) bool { return !route.admit(e) })
	}
	if !admits(s.rules) {
		return nil
	}
	var rows []row
	for _, route := range s.routes {
		if admits(route) {
			rows = append(rows, row{needs: route, overrides: pins})
		}
	}
	if len(rows) == 0 {
		return []row{{needs: s.routes[0], overrides: pins}}
	}
	return rows
}
