package generate

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Given is what a change takes for granted about the values of a column of the base, where the column's type does not
// say so. Only production knows whether it holds. Made-up rows comply, since their failure would show nothing.
type Given struct {
	Table  ddl.Name
	Column string
	// ParsesAs is the type that Step converts the column's text to.
	ParsesAs *chtype.Type
	Step     int
	// Length is the number of items that a new constraint or vector index asks of the column's arrays.
	Length int
}

// GivensOf reads them from the change's own statements.
func GivensOf(c *change.Change) []Given {
	var givens []Given
	for i, s := range c.Steps {
		for _, e := range s.With(step.Copies, step.Overwrites) {
			if s.IsWritten() {
				givens = append(givens, parsedBy(c, i, e)...)
			}
		}
	}
	for _, d := range c.Diff {
		if d.After == nil {
			continue
		}
		for _, fixed := range fixedLengths(&d.After.Object) {
			for _, table := range c.Base.Objects() {
				if _, has := table.Column(fixed.Column); has && c.Pipelines.Of(table.Name) == c.Pipelines.Of(d.Name()) {
					givens = append(givens, Given{Table: table.Name, Column: fixed.Column, Length: fixed.Length})
				}
			}
		}
	}
	return givens
}

// parsedBy finds the text columns that a copy or an UPDATE converts with no fallback. One that a view of the head
// converts too is left out: no later row may fail there either, and that is for the traffic to show.
func parsedBy(c *change.Change, index int, e step.Effect) []Given {
	sources, target := c.Timeline.Sources(index), c.Timeline.At(e.Object, index)
	if e.Kind == step.Overwrites {
		sources = c.Timeline.Targets(e, index)
	}
	tokens := lex.Code(e.Query.String() + " " + e.Assigned.String())
	var givens []Given
	for _, source := range sources {
		if source.Base == nil {
			continue
		}
		for _, column := range source.Base.Columns {
			if !chtype.Parse(column.Type).IsFreeText() {
				continue
			}
			to := convertedTo(tokens, column.Name)
			if to == nil && target != nil && selectsAsItIs(tokens, column.Name) {
				filled, _ := target.Declared.Column(column.Name)
				to = chtype.Parse(filled.Type)
			}
			convertsToo := func(view *schema.Object) bool { return convertedTo(lex.Code(view.Query), column.Name) != nil }
			if isParsed(to) && !slices.ContainsFunc(c.Head.Next(source.Was), convertsToo) {
				givens = append(givens, Given{Table: source.Was, Column: column.Name, ParsesAs: to, Step: index})
			}
		}
	}
	return givens
}

func isParsed(t *chtype.Type) bool {
	return t.IsNumber() || t.IsDated() || t.Is(chtype.UUID, chtype.IPv4, chtype.IPv6, chtype.Enum, chtype.Bool)
}

// hasFallback matches the conversions that cannot fail, and the tests of whether one would.
var hasFallback = regexp.MustCompile(`(?i)^is|Or(Null|Zero|Default)$`)

// convertedTo is the type that SQL converts a column to by a function that can fail, or nil.
func convertedTo(tokens lex.Tokens, column string) *chtype.Type {
	for i, token := range tokens {
		if !token.IsName() || token.Value() != column {
			continue
		}
		if tokens.At(i + 1).Is("::") {
			name := tokens.At(i + 2).Text
			if tokens.At(i + 3).Is("(") {
				name += "(" + tokens.Inside(i+3).String() + ")"
			}
			return chtype.Parse(name)
		}
		open := i - 1
		if tokens.At(open).Is(".") {
			open -= 2
		}
		for ; tokens.At(open).Is("(") && !hasFallback.MatchString(tokens.At(open-1).Text); open -= 2 {
			function, args := tokens.At(open-1).Text, tokens.Inside(open)
			parameter := ""
			if as := args.Find("AS"); as >= 0 {
				parameter = args.From(as + 1).String()
			} else if comma := args.Find(","); comma >= 0 {
				parameter = args.At(comma + 1).Value()
			}
			conversion := call(strings.ToLower(function), &expr{}, literal(constant{text: parameter}))
			conversion.names = []string{function}
			if t := conversionType(conversion); t != nil {
				return t
			}
			if !transparent[conversion.op] {
				break
			}
		}
	}
	return nil
}

// selectsAsItIs reports whether a column is among a query's results with nothing done to it.
func selectsAsItIs(query lex.Tokens, column string) bool {
	results := query.From(query.Find("SELECT") + 1)
	results = results[:max(results.Find("FROM"), 0)]
	return slices.ContainsFunc(results.List(), func(result lex.Tokens) bool {
		last := result[len(result)-1]
		isAlone := len(result) == 1 || len(result) == 3 && result[1].Is(".")
		return isAlone && (last.Is("*") || last.Value() == column)
	})
}

// maxLength is above the dimensions of any common embedding.
const maxLength = 8192

// fixedLengths finds the arrays whose length a table's constraints or vector indexes lay down.
func fixedLengths(table *ddl.Object) []Given {
	var givens []Given
	add := func(column, number lex.Token) {
		declared, _ := table.Column(column.Value())
		if n, _ := strconv.Atoi(number.Text); n > 0 && n <= maxLength && chtype.Parse(declared.Type).Is(chtype.Array) {
			givens = append(givens, Given{Table: table.Name, Column: declared.Name, Length: n})
		}
	}
	for _, element := range slices.Concat(table.Constraints, table.Indexes) {
		tokens := lex.Code(element.Definition)
		for i := range tokens {
			switch {
			case tokens.HasAt(i, "length", "(") && tokens.HasAt(i+3, ")", "="):
				add(tokens[i+2], tokens.At(i+5))
			case tokens.HasAt(i, "TYPE", "vector_similarity", "("):
				// The dimensions follow the method and the distance function.
				add(ddl.Unwrap(tokens[:i]).At(0), tokens.At(i+7))
			}
		}
	}
	return givens
}

// comply makes the fields that fill a table hold what is given of its columns.
func (s *shape) comply(stored *relation, table *ddl.Object) {
	for _, given := range slices.Concat(s.givens, fixedLengths(table)) {
		value := stored.column(given.Column)
		if given.Table != table.Name || value == nil || value.field == nil {
			continue
		}
		value.field.isGiven, value.field.length = true, given.Length
		if given.ParsesAs != nil {
			s.expect(value, given.ParsesAs)
		}
	}
}
