package appquery

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
)

// Stored gives a value that a column of that name holds, as text, with the column's type. The type is nil if there is none.
// A nil Stored knows no column.
type Stored func(column string) (text string, t *chtype.Type)

// The period that parameters and macros span. It holds every row that a rehearsal stores.
var (
	periodStart = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	periodEnd   = time.Date(2050, 1, 1, 0, 0, 0, 0, time.UTC)
)

// role is what a parameter does in its statement.
type role int

const (
	unknown role = iota
	equal        // a column must have its value
	lower        // it bounds a column from below
	upper
	pattern // of LIKE
	limit
	offset
)

// use is a parameter's role, with the column that it is compared with.
type use struct {
	role   role
	column string
	// inDateFunction marks an argument of toDate, parseDateTimeBestEffort and the like.
	inDateFunction bool
}

var (
	dateFunction = regexp.MustCompile(`(?i)^(to|parse)Date`)
	lowerName    = regexp.MustCompile(`(?i)from|start|since|begin|after|^min`)
	upperName    = regexp.MustCompile(`(?i)^to|_to$|end|until|before|^max`)
	zoneName     = regexp.MustCompile(`(?i)^tz$|time_?zone`)
)

// useOf reads a parameter's role from the tokens before it.
func useOf(tokens lex.Tokens, p parameter) use {
	var u use
	// Step back over the brackets and the function calls around the parameter, to the operator.
	at := p.start - 1
	for tokens.At(at).Is("(", "[") {
		if at--; tokens.At(at).Kind == lex.Word && !tokens.At(at).Is("IN", "AND", "BETWEEN", "WHERE") {
			u.inDateFunction = u.inDateFunction || dateFunction.MatchString(tokens[at].Text)
			at--
		}
	}
	operator := tokens.At(at)
	// In LIMIT {offset:T}, {count:T} the comma stands six tokens after the keyword.
	followsLimitOffset := operator.Is(",") && tokens.At(at-1).Is("}") && tokens.At(at-6).Is("LIMIT")
	switch {
	case operator.Is("=", "==", "IN"):
		u.role = equal
	case operator.Is(">", ">=", "BETWEEN"):
		u.role = lower
	case operator.Is("<", "<="), operator.Is("AND") && closesBetween(tokens, at):
		u.role = upper
	case operator.Is("LIKE", "ILIKE"):
		u.role = pattern
	case operator.Is("OFFSET"), operator.Is("LIMIT") && tokens.At(p.end).Is(","):
		return use{role: offset}
	case operator.Is("LIMIT", "TOP"), followsLimitOffset:
		return use{role: limit}
	}
	switch {
	case u.role != unknown && tokens.At(at-1).IsName():
		u.column = tokens[at-1].Value()
	case u.role == unknown && tokens.At(p.end).Is("=", "==") && tokens.At(p.end+1).IsName():
		u.role, u.column = equal, tokens[p.end+1].Value()
	case u.role == unknown && tokens.At(0).Is("INSERT") && p.start < mostInsertTokens:
		u.role, u.column = equal, cmp.Or(insertedColumn(tokens, p), p.name)
	}
	return u
}

// mostInsertTokens keeps the work linear for an INSERT of very many rows.
const mostInsertTokens = 2000

// insertedColumn is the listed column that a parameter in the first row of VALUES goes to, or "".
func insertedColumn(tokens lex.Tokens, p parameter) string {
	values := tokens.Find("VALUES")
	if list := tokens.Find("("); values > 0 && list >= 0 && list < values {
		columns := tokens.Inside(list).List()
		for i, value := range tokens.Inside(values + 1).List() {
			if i < len(columns) && value[0].Pos <= tokens[p.start].Pos && tokens[p.start].Pos < value[len(value)-1].End() {
				return columns[i][0].Value()
			}
		}
	}
	return ""
}

// closesBetween reports whether the AND at i belongs to a BETWEEN.
func closesBetween(tokens lex.Tokens, i int) bool {
	const reach = 32 // tokens, which keeps the work linear
	for back := i - 1; back >= max(i-reach, 0) && !tokens[back].Is("AND", "OR", "WHERE"); back-- {
		if tokens[back].Is("BETWEEN") {
			return true
		}
	}
	return false
}

// choose gives a parameter a value that lets stored rows through, so that the answer shows something.
func choose(p parameter, u use, stored Stored) string {
	t := chtype.Parse(p.typeName)
	switch {
	case u.role != unknown:
	case lowerName.MatchString(p.name):
		u.role = lower
	case upperName.MatchString(p.name):
		u.role = upper
	}
	var held string
	var column *chtype.Type
	if stored != nil && u.column != "" {
		held, column = stored(u.column)
	}
	item := t.Innermost()
	text, ok := textFor(p.name, item, u, held, column)
	switch {
	case ok && item == t:
		return cast(lex.Quote(text), p.typeName)
	case ok && t.Is(chtype.Array) && t.Elements[0].Type == item:
		return cast("["+lex.Quote(text)+"]", p.typeName)
	}
	return "defaultValueOfTypeName(" + lex.Quote(p.typeName) + ")"
}

// textFor is a value of type t as text. Held is a value of the column that it is compared with, if that is not nil.
func textFor(name string, t *chtype.Type, u use, held string, column *chtype.Type) (string, bool) {
	moment := periodStart
	if u.role == upper {
		moment = periodEnd
	}
	isText := t.IsFreeText()
	heldFits := column != nil && (isText || column.Name == t.Name || column.Is(chtype.Int) && t.Is(chtype.Int))
	dateFunctionRefusesHeld := u.inDateFunction && !column.IsDated()
	switch {
	case u.role == equal && heldFits && !dateFunctionRefusesHeld:
		return held, true
	case t.Is(chtype.Date), isText && (u.inDateFunction || column.IsDated()):
		return moment.Format(time.DateOnly), true
	case t.Is(chtype.DateTime):
		return moment.Format(time.DateTime), true
	case isText && zoneName.MatchString(name):
		return "UTC", true
	case isText && u.role == pattern:
		return "%", true
	case t.IsNumber() && (u.role == lower || u.role == offset):
		return "0", true
	case t.Is(chtype.Int) && u.role == upper:
		return atMost(t, upperBound(name)), true
	case t.Is(chtype.Int) && u.role == limit:
		return atMost(t, 1000), true
	case t.Is(chtype.Float) && u.role == upper:
		return "1e18", true
	}
	return "1", t.IsNumber() || isText
}

// upperBound is large, and still a valid time if the parameter is one.
func upperBound(name string) int64 {
	if name = strings.ToLower(name); strings.HasSuffix(name, "ms") || strings.Contains(name, "milli") {
		return periodEnd.UnixMilli()
	}
	return periodEnd.Unix()
}

func atMost(t *chtype.Type, n int64) string {
	if _, greatest := t.Range(); greatest.Cmp(big.NewInt(n)) < 0 {
		return greatest.String()
	}
	return fmt.Sprint(n)
}
