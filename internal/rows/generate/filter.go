package generate

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// cases are the different ways to give a condition a result. There are none if it cannot
// have that result, and one without needs if it always has or is not understood.
type cases []needs

const (
	maxCases = 16
	// maxSteps bounds the work on one condition, which aliases can make exponential.
	maxSteps = 5000
)

var anyMessage = cases{nil}

func only(n need) cases { return cases{{n}} }

func when(holds bool) cases {
	if holds {
		return anyMessage
	}
	return nil
}

func (a cases) or(b cases) cases {
	all := slices.Concat(a, b)
	return all[:min(len(all), maxCases)]
}

// and pairs each case with one that suits it, so that every constant occurs without every combination.
func (a cases) and(b cases) cases {
	var all cases
	paired := make([]bool, len(b))
	for _, left := range a {
		for i, right := range b {
			if both, ok := left.and(right); ok {
				all, paired[i] = append(all, both), true
				break
			}
		}
	}
	for i, right := range b {
		for _, left := range a {
			if paired[i] {
				break
			}
			if both, ok := left.and(right); ok {
				all, paired[i] = append(all, both), true
			}
		}
	}
	return all[:min(len(all), maxCases)]
}

// solver finds the field values that give a condition a result.
type solver struct{ steps int }

func solve(e *expr, want bool) cases { return anyMessage.and(new(solver).solve(e, want)) }

func solveAll(conditions []*expr) cases {
	all := anyMessage
	for _, e := range conditions {
		all = all.and(solve(e, true))
	}
	return all
}

var (
	equal  = order{false, true, false}
	orders = map[string]order{
		"equals": equal, "isnotdistinctfrom": equal, "isdistinctfrom": equal.not(),
		"notequals": equal.not(), "less": {true, false, false}, "lessorequals": {true, true, false},
		"greater": {false, false, true}, "greaterorequals": {false, true, true},
	}
	opposites = map[string]string{
		"notin": "in", "globalnotin": "in", "notlike": "like", "notilike": "ilike", "isnotnull": "isnull", "notempty": "empty",
	}
	zero = numberConstant(new(big.Rat), false)
)

func (s *solver) solve(e *expr, want bool) cases {
	if s.steps++; s.steps > maxSteps {
		return anyMessage
	}
	op, a, b := e.op, e.arg(0), e.arg(1)
	if opposite := opposites[op]; opposite != "" {
		op, want = opposite, !want
	}
	if o, compares := orders[op]; compares {
		if !want {
			o = o.not()
		}
		if a.constant != nil {
			a, b, o = b, a, order{o[2], o[1], o[0]}
		}
		return s.compare(a, o, b.constant)
	}
	switch op {
	case "not":
		return s.solve(a, !want)
	case "and", "or":
		return s.combine(e.args, (op == "and") == want, want)
	case "in", "globalin":
		return s.among(a, b, want)
	case "has", "hasany", "hasall":
		if a.op == "array" {
			return s.among(b, a, want)
		}
		if a.op == opArrayOf {
			return s.among(a.arg(0), b, want)
		}
		if a.field != nil && a.field.item != nil && a.field.mapKey == nil {
			return s.among(new(expr).standFor(a.field.item), b, want)
		}
		return anyMessage
	case "empty":
		return s.solve(call("equals", call("length", a), literal(*zero)), want)
	case "isnull", "jsonhas":
		return s.presence(a, op, want)
	}
	if patterns := patternsOf(op, b); patterns != "" {
		return s.match(a, patterns, want)
	}
	if want {
		return s.compare(e, equal.not(), zero)
	}
	return s.compare(e, equal, zero)
}

func (s *solver) combine(conditions []*expr, every, want bool) cases {
	all := when(every)
	// Conditions on one field become one need, or a long NOT IN would be checked against itself item by item.
	var simple needs
	for _, e := range conditions {
		switch ways := s.solve(e, want); {
		case !every:
			all = all.or(ways)
		case len(ways) == 1:
			simple = append(simple, ways[0]...)
		default:
			all = all.and(ways)
		}
	}
	if every {
		return anyMessage.and(cases{simple.merged()}).and(all)
	}
	return all
}

func (s *solver) among(e, list *expr, want bool) cases {
	items := []*expr{list}
	// In (a, b) IN (1, 2), the tuple is the only item.
	isOneTuple := e.op == "tuple" && list.arg(0).op != "tuple"
	if list.op == "array" || list.op == "tuple" && !isOneTuple {
		items = list.args
	}
	var tests []*expr
	for _, item := range items[:min(len(items), maxSteps/2)] {
		test := call("equals", e, item)
		if e.op == "tuple" {
			test = call("and")
			for i, part := range e.args {
				test.args = append(test.args, call("equals", part, item.arg(i)))
			}
		}
		tests = append(tests, test)
	}
	return s.combine(tests, !want, want)
}

func (s *solver) presence(e *expr, op string, want bool) cases {
	switch {
	case e.constant != nil && op == "isnull":
		return when(e.constant.null == want)
	case e.field == nil:
		return anyMessage
	case op == "isnull":
		return only(kindIs(e.field, null, want))
	}
	return only(kindIs(e.field, absent, !want))
}

var predicates = set(`and or not in has hasany hasall empty isnull jsonhas
	like ilike match startswith endswith hastoken multisearchany`)

func (s *solver) compare(e *expr, o order, c *constant) cases {
	a, b := e.arg(0), e.arg(1)
	_, compares := orders[e.op]
	switch {
	case c == nil || c.null:
	case e.constant != nil:
		return when(!e.constant.null && o.accepts(e.constant.compare(c)))
	case e.field != nil:
		return only(comparison(e, o, c))
	case e.op == "if" || e.op == "multiif":
		return s.choice(e.args, o, c)
	case transparent[e.op] || conversionType(e) != nil && !strings.HasPrefix(e.op, "is"):
		return s.compare(a, o, c)
	case c.number == nil:
	case strings.HasPrefix(e.op, "length") && a.constant != nil:
		return when(o.accepts(big.NewRat(int64(len(a.constant.text)), 1).Cmp(c.number)))
	case strings.HasPrefix(e.op, "length") && a.field != nil:
		return only(size(a.field, o, int(floor(c.number).Int64())))
	case e.op == "modulo" && a.field != nil && b.integer() > 0:
		return only(remainder(a.field, b.integer(), o, c.number))
	case strings.HasPrefix(e.op, "position") && b.constant != nil:
		found := call("like", a, literal(constant{text: "%" + likeEscapes.Replace(b.constant.text) + "%"}))
		return s.compare(found, o, c)
	case compares || predicates[e.op] || opposites[e.op] != "":
		var all cases
		for _, result := range []int64{1, 0} {
			if o.accepts(big.NewRat(result, 1).Cmp(c.number)) && s.steps <= maxSteps {
				all = all.or(s.solve(call(e.op, e.args...), result == 1))
			}
		}
		return all
	}
	return anyMessage
}

// choice compares the result of multiIf(args…) with c.
func (s *solver) choice(args []*expr, o order, c *constant) cases {
	if s.steps++; len(args) == 0 || s.steps > maxSteps {
		return anyMessage
	}
	if len(args) < 3 {
		return s.compare(args[0], o, c)
	}
	taken := s.solve(args[0], true).and(s.compare(args[1], o, c))
	return taken.or(s.solve(args[0], false).and(s.choice(args[2:], o, c)))
}

func (s *solver) match(e *expr, pattern string, want bool) cases {
	if e.constant != nil {
		matched, err := regexp.MatchString(pattern, e.constant.text)
		return when(err != nil || matched == want)
	}
	if e.field != nil && e.field.leaf() {
		if n, ok := matching(e.field, pattern, want); ok {
			return only(n)
		}
	}
	return anyMessage
}
