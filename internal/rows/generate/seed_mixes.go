package generate

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"chgate/internal/sql/chtype"
)

// axis is the values worth trying in one field, or in all the times of a row. Each choice is the overrides that set one.
type axis = [][]override

// axes lists, for the time and for each other field that the tests compare, the values worth trying.
func (s *seedPlan) axes(tests []test) []axis {
	var moments [][]override
	var fields []*field
	values := map[*field][]value{}
	for _, t := range tests {
		compared := s.fieldsNamed(t.names)
		if slices.ContainsFunc(compared, (*field).isTime) {
			moments = append(moments, s.moments(t)...)
		}
		for _, f := range slices.DeleteFunc(compared, (*field).isTime) {
			if !slices.Contains(fields, f) {
				fields = append(fields, f)
			}
			for _, literal := range t.constants {
				for _, v := range f.around(literal) {
					if f.fits(v) && !slices.Contains(values[f], v) {
						values[f] = append(values[f], v)
					}
				}
			}
		}
	}
	axes := []axis{moments}
	for _, f := range fields {
		var choices axis
		for _, v := range values[f] {
			choices = append(choices, []override{pin(f, v)})
		}
		axes = append(axes, choices)
	}
	return slices.DeleteFunc(axes, func(a axis) bool { return len(a) == 0 })
}

// moments are the times around each date and each interval of a test. No stored row is later than the clock.
func (s *seedPlan) moments(t test) (choices [][]override) {
	for _, literal := range t.constants {
		at, isDate := DateOf(literal.text)
		for _, offset := range []time.Duration{0, -time.Second, oneDay * 3 / 2, time.Second} {
			if moment := at.Add(offset); isDate && moment.Before(s.Clock) {
				choices = append(choices, s.dated(moment))
			}
		}
	}
	for _, p := range t.periods(s.Clock) {
		choices = append(choices, s.aged(agesAround(p))...)
	}
	return choices
}

var wildcards = strings.NewReplacer("%", "", ".*", "", "^", "", "$", "", `\`, "")

// around gives the values of a field on a literal, and next to it. Some may not fit the field.
func (f *field) around(literal constant) []value {
	t := f.valueType()
	number, isNumber := new(big.Rat).SetString(literal.text)
	switch {
	case t.Is(chtype.Bool):
		return texts("true", "false")
	case isNumber && (t.IsNumber() || t.Is(chtype.Enum)):
		one := big.NewRat(1, 1)
		return []value{f.valueAt(number), f.valueAt(new(big.Rat).Sub(number, one)), f.valueAt(new(big.Rat).Add(number, one))}
	case literal.number == nil && t.Is(chtype.String):
		return texts(wildcards.Replace(literal.text), literal.text)
	case literal.number == nil:
		return texts(literal.text)
	}
	return nil
}

// combine mixes the axes' values, for a condition that only several fields together meet:
// every mix if there are few, and otherwise the first value of each and a fixed draw of others.
func combine(axes []axis) [][]override {
	if len(axes) < 2 {
		return nil
	}
	total := 1
	for _, axis := range axes {
		total = min(total*(len(axis)+1), 1<<30)
	}
	dice := rand.New(rand.NewPCG(1, 1))
	var mixes [][]override
	for n := range min(total, maxCombinations) {
		number := n
		if total > maxCombinations && n > 0 {
			number = dice.IntN(total)
		}
		var mix []override
		for _, axis := range axes {
			// One past an axis's end stands for the field's ordinary value.
			if choice := number % (len(axis) + 1); choice < len(axis) {
				mix = append(mix, axis[choice]...)
			}
			number /= len(axis) + 1
		}
		mixes = append(mixes, mix)
	}
	return mixes
}
