package generate

import (
	"slices"

	"chgate/internal/sql/chtype"
)

// maxPairs bounds the pairs of one table.
const maxPairs = 40

// pairs gives rows two by two, which only a merge or a GROUP BY confuses. For each key, one pair
// has the same key and differs in all else; and for each field of a key, one differs in that field alone.
func (s *seedPlan) pairs(nextSerial func() int) (firsts, seconds []row) {
	var keys [][]*field
	var keyed []*field
	for _, names := range s.Keys {
		key := s.fieldsNamed(names)
		if !slices.ContainsFunc(keys, func(other []*field) bool { return slices.Equal(other, key) }) {
			keys = append(keys, key)
		}
		for _, f := range key {
			if !slices.Contains(keyed, f) {
				keyed = append(keyed, f)
			}
		}
	}
	add := func(route needs, same []*field, differing *field) {
		first, second := row{serial: nextSerial(), needs: route}, row{serial: nextSerial(), needs: route}
		for _, f := range same {
			v := first.value(f, first.serial)
			other := v
			if f == differing {
				other = s.another(route, f, v, second.serial)
			}
			first.overrides, second.overrides = append(first.overrides, pin(f, v)), append(second.overrides, pin(f, other))
		}
		if differing == nil {
			second.overrides = append(s.cancelling(), second.overrides...)
		}
		if len(firsts) < maxPairs {
			firsts, seconds = append(firsts, first), append(seconds, second)
		}
	}
	for _, route := range s.routes {
		for _, key := range keys {
			add(route, key, nil)
		}
		for _, f := range keyed {
			add(route, keyed, f)
		}
	}
	return firsts, seconds
}

// another is a value close to v that the route lets through, or v if there is none.
func (s *seedPlan) another(route needs, f *field, v value, serial int) value {
	if f.shared {
		serial += serialsPerRound
	}
	next, _ := route.pick(f, serial)
	candidates := []value{next}
	switch t := f.valueType(); {
	case t.Is(chtype.Date):
		candidates = append(candidates, f.at(s.Clock), f.at(s.Clock.Add(-oneDay)))
	case t.Is(chtype.Bool, chtype.Enum):
		candidates = append(candidates, f.limits(0)...)
	}
	for _, candidate := range candidates {
		if candidate != v && route.allow(f, candidate) {
			return candidate
		}
	}
	return v
}

// cancelling makes a row cancel the one before it, in a table that collapses rows by their sign.
func (s *seedPlan) cancelling() []override {
	engine := s.Table.Engine
	if !engine.HasSign() || len(engine.OwnArgs()) == 0 {
		return nil
	}
	var pins []override
	for _, f := range s.fieldsNamed(engine.OwnArgs()[:1]) {
		pins = append(pins, pin(f, integer(-1)))
	}
	return pins
}

// repeats gives a function that tells whether a row shares its Unique columns with one that it was given before.
func (s *seedPlan) repeats() func(*row) bool {
	columns := slices.DeleteFunc(slices.Clone(s.shape.columns), func(f *field) bool { return !slices.Contains(s.Unique, f.name) })
	seen := map[string]bool{}
	return func(r *row) bool {
		key := r.json(columns)
		defer func() { seen[key] = true }()
		return len(columns) > 0 && seen[key]
	}
}
