package appquery

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// variable is a dashboard's template variable, as it was when the dashboard was exported.
type variable struct {
	// values is empty if the export holds none, as for a variable that a query fills.
	values []string
	// isList marks a variable that takes several values. The plug-in then quotes each.
	isList bool
	// isBlank marks a text box that was left empty.
	isBlank bool
}

// all is the value of a variable whose every option is selected.
const all = "$__all"

// realValues leaves out empty values, and the one that stands for all options.
func realValues(values ...string) []string {
	return slices.DeleteFunc(values, func(value string) bool { return value == "" || value == all })
}

func (d *dashboard) define(n *node) {
	name, kind, query := n.textAt("name"), n.textAt("type"), n.textAt("query")
	if kind == "datasource" || n.get("pluginId") != nil {
		d.plugins[name] = cmp.Or(n.textAt("pluginId"), query)
	}
	current := []string{n.textAt("current", "value")}
	for _, item := range n.get("current", "value").items() {
		current = append(current, item.text)
	}
	isAll := slices.Contains(current, all)
	v := variable{values: realValues(current...), isList: isAll || n.textAt("multi") != "" || len(current) > 1}
	switch custom := n.textAt("allValue"); {
	case isAll && custom != "":
		v = variable{values: []string{custom}}
	case len(v.values) > 0:
	case kind == "constant" || kind == "textbox":
		v.values, v.isBlank = realValues(query), query == ""
	case kind == "custom" || kind == "interval":
		first, _, _ := strings.Cut(query, ",")
		labelled := strings.Split(first, " : ")
		v.values = realValues(strings.TrimSpace(labelled[len(labelled)-1]))
	}
	// An export moves a constant's value to its inputs, and an automatic interval names a variable of Grafana's.
	if len(v.values) == 1 && strings.HasPrefix(v.values[0], "$__auto") {
		v.values = globals["__interval"].values
	} else if len(v.values) == 1 && strings.HasPrefix(v.values[0], "${VAR_") {
		v.values = d.variables[strings.Trim(v.values[0], "${}")].values
	}
	d.variables[name] = v
}

// globals are the variables that Grafana gives every dashboard.
var globals = map[string]variable{
	"__from":        {values: []string{fmt.Sprint(periodStart.UnixMilli())}},
	"__to":          {values: []string{fmt.Sprint(periodEnd.UnixMilli())}},
	"__range_s":     {values: []string{fmt.Sprint(int64(periodEnd.Sub(periodStart).Seconds()))}},
	"__range_ms":    {values: []string{fmt.Sprint(periodEnd.Sub(periodStart).Milliseconds())}},
	"__interval":    {values: []string{"1d"}},
	"__interval_ms": {values: []string{fmt.Sprint(interval.Milliseconds())}},
	"__timezone":    {values: []string{"UTC"}},
	"__user":        {},
	"__org":         {},
	"__dashboard":   {},
}

// reference matches $name, ${name}, ${name.field:format} and [[name:format]].
var reference = regexp.MustCompile(`\$(\w+)|\$\{(\w+)(?:\.[^:}]+)?(?::([^}]+))?\}|\[\[(\w+)(?::(\w+))?\]\]`)

func (d *dashboard) expandVariables(q *Query) {
	tokens, _ := lex.Scan(q.SQL)
	code := lex.Code(q.SQL)
	var edits []lex.Edit
	size := len(q.SQL)
	for _, match := range reference.FindAllStringSubmatchIndex(q.SQL, -1) {
		edit := lex.Edit{Pos: match[0], End: match[1]}
		parts := reference.FindStringSubmatch(q.SQL[edit.Pos:edit.End])
		bare, inBraces, inBrackets := parts[1], parts[2], parts[4]
		name, format := bare+inBraces+inBrackets, parts[3]+parts[5]
		v, defined := d.variables[name]
		if !defined {
			v, defined = globals[name]
		}
		within := tokens[tokenAt(tokens, edit.Pos)]
		// What is not defined is a macro, an array, or text such as '$1'.
		mayBeSQL := strings.HasPrefix(name, "__") || inBrackets != "" || within.Kind == lex.String && inBraces == ""
		if within.Kind == lex.Comment || !defined && mayBeSQL {
			continue
		}
		var ok bool
		if edit.Text, ok = v.format(format); !ok {
			q.Guessed = true
			edit, ok = v.placeholder(name, code, edit)
		}
		if size += len(edit.Text); size > maxExpandedSize {
			q.Gap, q.Help = tooLarge, listAsSQL
			return
		}
		if ok {
			edits = append(edits, edit)
			continue
		}
		q.Gap = "the dashboard holds no usable value for " + parts[0]
		q.Help = "select a value for the variable, and export the dashboard again."
		q.AnyTable = q.AnyTable || namesTable(code, tokenAt(code, edit.Pos))
	}
	q.SQL = lex.Apply(q.SQL, edits)
}

var tooLarge = fmt.Sprintf("it expands to more than the limit of %d MiB", maxExpandedSize>>20)

// tokenAt is the index of the token that holds the byte at pos.
func tokenAt(tokens lex.Tokens, pos int) int {
	i, _ := slices.BinarySearchFunc(tokens, pos, func(t lex.Token, pos int) int { return cmp.Compare(t.End()-1, pos) })
	return i
}

// format writes the variable's values as Grafana does. It gives false if there are none, or the format is not known.
func (v variable) format(format string) (string, bool) {
	if len(v.values) == 0 {
		return "", false
	}
	each := func(quote func(string) string) string {
		quoted := make([]string, len(v.values))
		for i, value := range v.values {
			quoted[i] = quote(value)
		}
		return strings.Join(quoted, ",")
	}
	switch {
	case format == "singlequote" || format == "sqlstring" || format == "" && v.isList:
		return each(lex.Quote), true
	case format == "doublequote":
		return each(func(value string) string { return `"` + strings.ReplaceAll(value, `"`, `\"`) + `"` }), true
	case format == "pipe" || format == "regex":
		return strings.Join(v.values, "|"), true
	case strings.HasPrefix(format, "date"):
		return formatDate(v.values[0], format)
	}
	return strings.Join(v.values, ","), slices.Contains([]string{"", "raw", "csv", "text", "value"}, format)
}

func formatDate(milliseconds, format string) (string, bool) {
	moment := periodStart
	if milliseconds == globals["__to"].values[0] {
		moment = periodEnd
	}
	text, known := map[string]string{
		"date": moment.Format("2006-01-02T15:04:05.000Z"), "date:iso": moment.Format("2006-01-02T15:04:05.000Z"),
		"date:seconds": fmt.Sprint(moment.Unix()), "date:YYYY-MM-DD": moment.Format("2006-01-02"),
		"date:YYYY-MM-DD HH:mm:ss": moment.Format("2006-01-02 15:04:05"),
	}[format]
	return text, known
}

// placeholder stands in for a variable with no value, where it is plainly a value and no name or keyword.
// One that a column is compared with becomes a parameter, and so gets a value that the column holds.
func (v variable) placeholder(name string, code lex.Tokens, edit lex.Edit) (lex.Edit, bool) {
	first, last := tokenAt(code, edit.Pos), tokenAt(code, edit.End-1)
	start, end := code.At(first), code.At(last)
	if start.Kind == lex.String && len(start.Text) > edit.End-edit.Pos+len("''") {
		edit.Text = "" // a part of a string, as in '%$search%'
		return edit, true
	}
	before, after := code.At(first-1), code.At(last+1)
	fillsTokens := start.Pos == edit.Pos && end.End() == edit.End
	isName := start.Kind == lex.Quoted || after.Is(".", "(")
	isWhole := start.Kind == lex.String || fillsTokens && !isName
	isLastArgument := before.Is(",") && after.Is(")")
	isCompared := before.Is("=", "==") || before.Is("(") && code.At(first-2).Is("IN")
	isOperand := before.Is("=", "==", "!=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "||", "LIKE", "ILIKE", "[")
	switch {
	case isWhole && isCompared && !after.Is("+", "-", "*", "/"):
		return code[first : last+1].Replace("{" + lex.Ident(name) + ":String}"), true
	case isWhole && start.Kind == lex.String:
		return code[first : last+1].Replace("''"), true
	case isWhole && (isOperand || isLastArgument):
		return code[first : last+1].Replace("NULL"), true
	}
	edit.Text = ""
	return edit, v.isBlank
}
