package generate

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"chgate/internal/sql/lex"
)

const oneDay = 24 * time.Hour

// history are the ages of the old rows that every table may hold.
var history = []time.Duration{
	5 * time.Hour, 60 * time.Hour, 20 * oneDay, 45 * oneDay, 130 * oneDay, 250 * oneDay, 500 * oneDay, 1300 * oneDay, 3000 * oneDay,
}

// timeUnit is a unit of an interval. It has either a length or a number of months.
type timeUnit struct {
	word   string
	length time.Duration
	months int
}

var timeUnits = []timeUnit{
	{"second", time.Second, 0}, {"minute", time.Minute, 0}, {"hour", time.Hour, 0}, {"day", oneDay, 0}, {"week", 7 * oneDay, 0},
	{"month", 0, 1}, {"quarter", 0, 3}, {"year", 0, 12},
}

// maxAge keeps a row's time within the range of every type.
const maxAge = 50 * 365 * oneDay

// periods are the intervals that a test may spell, as INTERVAL 7 DAY, addDays(at, 7) or today() - 7 do.
func (t test) periods(clock time.Time) []time.Duration {
	spelled := slices.Clone(t.names)
	for _, literal := range t.literals {
		spelled = append(spelled, literal.Text)
	}
	words := strings.ToLower(strings.Join(spelled, " "))
	units := slices.DeleteFunc(slices.Clone(timeUnits), func(u timeUnit) bool { return !strings.Contains(words, u.word) })
	if len(units) == 0 {
		units = []timeUnit{{length: time.Second}, {length: oneDay}}
	}
	var periods []time.Duration
	for _, literal := range t.literals {
		digits, _, _ := strings.Cut(literal.Value(), " ")
		count, err := strconv.Atoi(strings.TrimPrefix(digits, "-"))
		if err != nil || count == 0 {
			continue
		}
		for _, unit := range units {
			if count > int(maxAge/max(unit.length, time.Duration(unit.months)*31*oneDay)) {
				continue
			}
			// Months are as long as the calendar makes them, so 3 MONTH is not 90 DAY.
			months := clock.Sub(clock.AddDate(0, -count*unit.months, 0))
			periods = append(periods, time.Duration(count)*unit.length+months)
		}
	}
	return periods
}

// agesAround gives an age just inside and just outside a period.
func agesAround(period time.Duration) []time.Duration {
	margin := min(oneDay/2, period/8)
	return []time.Duration{period - margin, period + margin}
}

// dateLayouts are the ways to spell a moment, in a string or as the number that toYYYYMM and its like give.
var dateLayouts = []string{time.DateTime, time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01", "20060102", "200601", "2006"}

// dateOf reads a literal as a moment that a stored row may have.
func dateOf(literal lex.Token) (time.Time, bool) {
	plausible := func(at time.Time) (time.Time, bool) { return at.UTC(), at.Year() >= 1990 && at.Year() <= 2100 }
	for _, layout := range dateLayouts {
		if at, err := time.Parse(layout, literal.Value()); err == nil {
			return plausible(at)
		}
	}
	count, _ := strconv.ParseInt(literal.Value(), 10, 64)
	if at, ok := plausible(time.Unix(count, 0)); ok {
		return at, true
	}
	return plausible(time.UnixMilli(count))
}

// NamedDates are the moments that conditions compare with.
func NamedDates(conditions []string) []time.Time {
	var dates []time.Time
	for _, condition := range conditions {
		for _, t := range testsIn(lex.Code(condition)) {
			for _, literal := range t.literals {
				if at, ok := dateOf(literal); ok {
					dates = append(dates, at)
				}
			}
		}
	}
	return dates
}

// Retention is the longest interval that a TTL spells, or 0.
func Retention(ttl string) time.Duration {
	var longest time.Duration
	for _, rule := range lex.Code(ttl).List() {
		for _, p := range testOf(rule).periods(Now) {
			longest = max(longest, p)
		}
	}
	return longest
}

// isTime reports whether a field holds a time: in a type for it, as text that is parsed, or as a count of ticks.
func (f *field) isTime() bool {
	return f.leaf() && (f.meaning().IsDated() || f.ticks > 0 && f.meaning().IsNumber())
}

// at is the value of a time field at a moment.
func (f *field) at(moment time.Time) value {
	if f.meaning().IsNumber() {
		return f.epoch(moment)
	}
	return f.instant(f.meaning(), moment)
}

// Window is the stretch of time that a condition picks: an interval back from now, the time between two dates,
// or the day or month that it names with =. It is 0 if the condition has no such bounds.
func Window(condition string) time.Duration {
	tokens := lex.Code(condition)
	dates := NamedDates([]string{condition})
	has := func(words ...string) bool {
		return slices.ContainsFunc(tokens, func(t lex.Token) bool { return t.Is(words...) })
	}
	switch {
	case len(dates) > 0 && !has("<", ">", "<=", ">=", "BETWEEN", "!=", "<>", "NOT"):
		if has("toYear") {
			return 365 * oneDay
		}
		return time.Duration(len(dates)) * 31 * oneDay
	case len(dates) > 1:
		return max(oneDay, slices.MaxFunc(dates, time.Time.Compare).Sub(slices.MinFunc(dates, time.Time.Compare)))
	case has("now", "now64", "today") && has(">", ">=", "BETWEEN"):
		return Retention(condition)
	}
	return 0
}
