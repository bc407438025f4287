package secret

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/sql/lex"
)

// shortestInProse keeps a value such as "a" from eating the words around it. A shorter one is replaced only in quotes.
const shortestInProse = 6

// Variable is how all output writes a variable.
func Variable(name string) string { return "${" + name + "}" }

// Variables matches what Variable writes, with a group for the name.
var Variables = regexp.MustCompile(`\$\{([^{}]+)\}`)

// Replacement is a value, and what output has in its place.
type Replacement struct {
	Value, Shown string
	// Holder, if set, is where a statement has the value, as Holder gives it.
	Holder string
}

// Mask replaces known values wherever they turn up: in SQL that the server has respelled, in its errors, in findings.
// A nil Mask replaces nothing.
type Mask struct {
	// literals are whole strings, by their value.
	literals map[string]string
	// held are the strings that are public too, and so are replaced only in their own place.
	held map[[2]string]string
	// inLiteral replaces within a string's value, and inText within prose.
	inLiteral, inText *strings.Replacer
}

// NewMask hides whole string literals, and the parts that make them private. public is the SQL that anyone may read.
// A value that it holds too is left alone, since a password that is also a table's name would be given away by hiding the name.
func NewMask(literals, parts []Replacement, public []string) *Mask {
	m := &Mask{literals: map[string]string{}, held: map[[2]string]string{}}
	if len(literals)+len(parts) == 0 {
		public = nil // most schemas hold nothing private, and need not be scanned again
	}
	publicText, publicLiterals := strings.Join(public, "\n"), map[string]bool{"": true}
	for _, sql := range public {
		for _, token := range lex.Code(sql) {
			publicLiterals[token.Value()] = publicLiterals[token.Value()] || token.Kind == lex.String
		}
	}
	inLiteral, inText := map[string]string{}, map[string]string{}
	// Of two replacements for one value the first counts, so it is written last.
	for i, r := range slices.Backward(slices.Concat(literals, parts)) {
		switch {
		case r.Value == r.Shown:
			continue
		case publicLiterals[r.Value]:
			if r.Holder != "" {
				m.held[[2]string{r.Holder, r.Value}] = r.Shown
			}
			continue
		case i < len(literals):
			m.literals[r.Value] = r.Shown
		}
		isDistinct := len(r.Value) >= shortestInProse && !strings.Contains(publicText, r.Value)
		if isDistinct {
			inLiteral[r.Value], inText[r.Value] = r.Shown, r.Shown
		}
		for _, quote := range []func(string) string{lex.Quote, strconv.Quote} {
			value, shown := quote(r.Value), quote(r.Shown)
			if isDistinct {
				inText[value[1:len(value)-1]] = shown[1 : len(shown)-1]
			} else if i < len(literals) {
				inText[value] = shown
			}
		}
	}
	m.inLiteral, m.inText = longestFirst(inLiteral), longestFirst(inText)
	return m
}

func longestFirst(replacements map[string]string) *strings.Replacer {
	var pairs []string
	byLength := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(replacements), byLength) {
		pairs = append(pairs, value, replacements[value])
	}
	return strings.NewReplacer(pairs...)
}

// Holder names the place of the value at i in a way that outlasts the server's respelling:
// the setting or keyword before it, or else the call around it and the argument's position.
func Holder(tokens lex.Tokens, i int) string {
	before := tokens.At(i - 1)
	if before.Is("=", "==") {
		before = tokens.At(i - 2)
	}
	if before.IsName() {
		return strings.ToLower(before.Value())
	}
	position := 0
	for depth := 0; i > 0; i-- {
		switch t := tokens[i-1]; {
		case t.Is(")", "]"):
			depth++
		case t.Is("(", "[") && depth == 0:
			return strings.ToLower(tokens.At(i-2).Value()) + "#" + strconv.Itoa(position)
		case t.Is("(", "["):
			depth--
		case t.Is(",") && depth == 0:
			position++
		}
	}
	return "#"
}

// SQL replaces values inside a statement's strings, and touches nothing else.
func (m *Mask) SQL(sql string) string {
	if m == nil {
		return sql
	}
	var edits []lex.Edit
	tokens := lex.Code(sql)
	for i, token := range tokens {
		if token.Kind != lex.String {
			continue
		}
		value := token.Value()
		shown := m.literals[value]
		if shown == "" && len(m.held) > 0 {
			shown = m.held[[2]string{Holder(tokens, i), value}]
		}
		if shown = cmp.Or(shown, m.inLiteral.Replace(value)); shown != value {
			edits = append(edits, rewrite(token, shown))
		}
	}
	return lex.Apply(sql, edits)
}

// Conceal is SQL, and also names the variables that it has put in.
func (m *Mask) Conceal(sql string) (concealed string, variables []string) {
	concealed = m.SQL(sql)
	for _, match := range Variables.FindAllStringSubmatch(concealed, -1) {
		if strings.Count(concealed, match[0]) > strings.Count(sql, match[0]) && !slices.Contains(variables, match[1]) {
			variables = append(variables, match[1])
		}
	}
	return concealed, variables
}

// Text replaces values in prose, which may quote SQL.
func (m *Mask) Text(text string) string {
	if m == nil {
		return text
	}
	if shown, isValue := m.literals[text]; isValue {
		return shown
	}
	return m.inText.Replace(text)
}

// Error is err with a masked text, and with no password in an address. It keeps its chain, for errors.Is.
func (m *Mask) Error(err error) error {
	if err == nil {
		return nil
	}
	return &maskedError{HideInText(m.Text(err.Error())), err}
}

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }

// identifying are the fields of a report that programs go by. No value of a schema gets into them.
var identifying = []string{"Rule", "Object", "File", "Path", "Docs", "Server", "Servers", "Chgate"}

// Report masks every text in a report, to which it is given a pointer. It finds the texts by
// reflection, so that a field which is added later cannot be forgotten.
func (m *Mask) Report(report any) { m.walk(reflect.ValueOf(report)) }

func (m *Mask) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		m.walk(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			m.walk(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && !slices.Contains(identifying, field.Name) {
				m.walk(v.Field(i))
			}
		}
	case reflect.String:
		// A named type holds constants.
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(m.Text(v.String()))
		}
	}
}
