package probe

import (
	"math/big"
	"regexp"
	"strings"
	"time"

	"chgate/internal/chtype"
)

// constant is a value that a view states, or that follows from what it states.
type constant struct {
	text   string
	number *big.Rat // nil for a string
	null   bool
	// time marks a number that counts seconds since 1970.
	time bool
}

func literal(c constant) *expr { return &expr{constant: &c} }

func numberConstant(n *big.Rat, isTime bool) *constant {
	return &constant{text: formatNumber(n), number: n, time: isTime}
}

// numberPattern keeps out the fractions that big.Rat would also read, and exponents that would take it long.
var numberPattern = regexp.MustCompile(`^-?\d+(\.\d*)?([eE][-+]?\d{1,3})?$`)

func parseNumber(s string) *big.Rat {
	if !numberPattern.MatchString(s) {
		return nil
	}
	n, _ := new(big.Rat).SetString(s)
	return n
}

func formatNumber(n *big.Rat) string {
	if n.IsInt() {
		return n.Num().String()
	}
	return strings.TrimSuffix(strings.TrimRight(n.FloatString(18), "0"), ".")
}

// parseTime gives seconds since 1970, or nil.
func parseTime(s string, layouts ...string) *big.Rat {
	for _, layout := range append(layouts, time.DateTime, time.DateOnly, time.RFC3339) {
		if at, err := time.Parse(layout, s); err == nil && s != "" {
			return big.NewRat(at.Unix(), 1)
		}
	}
	return nil
}

const day = 24 * 60 * 60

// Months and years need only be near: a message made for a filter does not sit on its limit.
var secondsIn = map[string]int64{
	"second": 1, "minute": 60, "hour": 3600, "day": day, "week": 7 * day, "month": 30 * day, "quarter": 91 * day, "year": 365 * day,
}

// fold works out a call whose arguments are constants, with the clock at Now. It gives nil for other calls.
func fold(e *expr) *constant {
	switch e.op {
	case "now", "now64", "utctimestamp":
		return numberConstant(big.NewRat(Now.Unix(), 1), true)
	case "today":
		return numberConstant(big.NewRat(Now.Unix()/day*day, 1), true)
	case "yesterday":
		return numberConstant(big.NewRat(Now.Unix()/day*day-day, 1), true)
	}
	a, b := e.arg(0).constant, e.arg(1).constant
	if a == nil || a.null {
		return nil
	}
	if t := conversionType(e); t != nil {
		return convert(a, t)
	}
	switch {
	case e.op == "length" && a.number == nil:
		return numberConstant(big.NewRat(int64(len(a.text)), 1), false)
	case transparent[e.op]:
		return a
	case a.number == nil:
		return nil
	case e.op == "negate":
		return numberConstant(new(big.Rat).Neg(a.number), false)
	case e.op == "tounixtimestamp":
		return numberConstant(a.number, false)
	case strings.HasPrefix(e.op, "tointerval"):
		return numberConstant(new(big.Rat).Mul(a.number, big.NewRat(secondsIn[e.op[len("tointerval"):]], 1)), false)
	case b == nil || b.number == nil:
		return nil
	}
	return arithmetic(e, a, b)
}

func arithmetic(e *expr, a, b *constant) *constant {
	n := new(big.Rat)
	op, amount := e.op, b.number
	for prefix, plain := range map[string]string{"add": "plus", "subtract": "minus"} {
		if unit, ok := strings.CutPrefix(op, prefix); ok {
			op, amount = plain, new(big.Rat).Mul(amount, big.NewRat(secondsIn[strings.TrimSuffix(unit, "s")], 1))
		}
	}
	if op == e.op && a.time && isDate(e.arg(0)) && !strings.HasPrefix(e.arg(1).op, "tointerval") {
		amount = new(big.Rat).Mul(amount, big.NewRat(day, 1))
	}
	switch {
	case a.number.Num().BitLen() > 1024:
		return nil
	case op == "plus":
		return numberConstant(n.Add(a.number, amount), a.time)
	case op == "minus":
		return numberConstant(n.Sub(a.number, amount), a.time && !b.time)
	case op == "multiply":
		return numberConstant(n.Mul(a.number, amount), false)
	case op == "divide" && amount.Sign() != 0:
		return numberConstant(n.Quo(a.number, amount), false)
	}
	return nil
}

func isDate(e *expr) bool {
	return e.op == "today" || e.op == "yesterday" || conversionType(e).Is(chtype.Date)
}

func convert(c *constant, t *chtype.Type) *constant {
	n := c.number
	switch {
	case t.IsDated() && n == nil:
		n = parseTime(c.text)
	case t.IsNumber() && n == nil:
		n = parseNumber(c.text)
	case !t.IsDated() && !t.IsNumber():
		return c
	}
	if n == nil {
		return nil
	}
	if t.Is(chtype.Date) {
		n = big.NewRat(floor(n).Int64()/day*day, 1)
	}
	return numberConstant(n, t.IsDated())
}

func floor(n *big.Rat) *big.Int { return new(big.Int).Div(n.Num(), n.Denom()) }

// compare orders two constants, as numbers if both are.
func (c *constant) compare(other *constant) int {
	if c.number != nil && other.number != nil {
		return c.number.Cmp(other.number)
	}
	return strings.Compare(c.text, other.text)
}
