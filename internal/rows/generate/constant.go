package generate

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/query"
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

// constantOf converts a constant of the server's. A date then counts seconds, as a time does.
func constantOf(e *query.Expr) constant {
	n := parseNumber(e.Name)
	switch {
	case e.Kind != query.Number || n == nil:
		return constant{text: e.Name, null: e.Kind == query.Null}
	case e.Type.Is(chtype.Bool):
		return constant{text: strconv.FormatBool(n.Sign() != 0), number: n}
	case e.Type.Is(chtype.Date):
		n.Mul(n, big.NewRat(day, 1))
	}
	return *numberConstant(n, e.Type.IsDated())
}

func floor(n *big.Rat) *big.Int { return new(big.Int).Div(n.Num(), n.Denom()) }

// compare orders two constants, as numbers if both are.
func (c *constant) compare(other *constant) int {
	if c.number != nil && other.number != nil {
		return c.number.Cmp(other.number)
	}
	return strings.Compare(c.text, other.text)
}

// integer is the whole part of a constant number, and 0 for any other expression.
func (e *expr) integer() int64 {
	if e.constant == nil || e.constant.number == nil {
		return 0
	}
	return floor(e.constant.number).Int64()
}
