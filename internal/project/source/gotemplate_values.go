package source

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	gotemplate "text/template"
	"text/template/parse"

	"chgate/internal/project/config"
	"chgate/internal/sql/lex"
)

// templateData has a field for each variable, and nests those with dots in their names.
func templateData(vars map[string]config.Value) map[string]any {
	data := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		fields, path := data, strings.Split(name, ".")
		for _, field := range path[:len(path)-1] {
			inner, isNested := fields[field].(map[string]any)
			if !isNested {
				inner = map[string]any{}
			}
			fields[field], fields = inner, inner
		}
		fields[path[len(path)-1]] = typed(vars[name].Text)
	}
	return data
}

// typed is a value as a program would hold it, so that false and 0 fail a condition.
func typed(value string) any {
	if n, err := strconv.Atoi(value); err == nil && strconv.Itoa(n) == value {
		return n
	}
	if value == "true" || value == "false" {
		return value == "true"
	}
	return value
}

var functionName = regexp.MustCompile(`^` + variableName + `$`)

// templateFunctions are Go's own with a bound on their results, the commonest of Sprig's, and one for each variable.
// That stands for a function of the project's own, and gives the variable's value whatever its arguments.
func templateFunctions(vars map[string]config.Value) gotemplate.FuncMap {
	bounded := func(write func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) {
			if text := write(args...); len(text) <= maxTemplateValue {
				return text, nil
			}
			return "", fmt.Errorf("its result is longer than the limit of %d KiB", maxTemplateValue>>10)
		}
	}
	ofText := func(change func(string) string) func(...any) (string, error) {
		return bounded(func(args ...any) string { return change(fmt.Sprint(args...)) })
	}
	// The type of a value is only a guess, so 1 equals "1".
	equals := func(a any, others ...any) bool {
		return slices.ContainsFunc(others, func(b any) bool { return fmt.Sprint(a) == fmt.Sprint(b) })
	}
	functions := gotemplate.FuncMap{
		"eq": equals, "ne": func(a, b any) bool { return !equals(a, b) },
		"print": bounded(fmt.Sprint), "println": bounded(fmt.Sprintln),
		"printf": func(format string, args ...any) (string, error) {
			return bounded(func(...any) string { return fmt.Sprintf(format, args...) })()
		},
		"html": bounded(gotemplate.HTMLEscaper), "js": bounded(gotemplate.JSEscaper),
		"urlquery": bounded(gotemplate.URLQueryEscaper),
		"upper":    ofText(strings.ToUpper), "lower": ofText(strings.ToLower), "trim": ofText(strings.TrimSpace),
		"quote": ofText(strconv.Quote), "squote": ofText(func(text string) string { return "'" + text + "'" }),
		"default": func(fallback, value any) any {
			if isSet, _ := gotemplate.IsTrue(value); isSet {
				return value
			}
			return fallback
		},
	}
	for name, value := range vars {
		if functionName.MatchString(name) {
			functions[name] = func(...any) any { return typed(value.Text) }
		}
	}
	return functions
}

// maxTemplateValue bounds one function's result, which a few actions could otherwise double without end.
const maxTemplateValue = 64 << 10

// templateVariables are the fields and the project's own functions that a template needs before it can be rendered.
// Each is guessed to be off, which most often means one server and no optional clause.
func templateVariables(file, text string) []Variable {
	trees, err := parseGoTemplate(text)
	if err != nil || trees[templateName] == nil {
		return nil
	}
	var found []Variable
	known := templateFunctions(nil)
	var visit func(node parse.Node, guess string)
	add := func(node parse.Node, name, guess string) {
		place := Place{file, lex.LineAt(text, int(node.Position()))}
		found = append(found, Variable{Name: name, Place: place, Needed: true, Guess: guess})
	}
	visitBranch := func(b *parse.BranchNode, keepsDot bool) {
		visit(b.Pipe, "")
		if keepsDot {
			visit(b.List, "")
		}
		if b.ElseList != nil {
			visit(b.ElseList, "")
		}
	}
	visit = func(node parse.Node, guess string) {
		switch n := node.(type) {
		case *parse.ListNode:
			for _, inner := range n.Nodes {
				visit(inner, "")
			}
		case *parse.IfNode:
			visitBranch(&n.BranchNode, true)
		case *parse.WithNode:
			visitBranch(&n.BranchNode, false)
		case *parse.RangeNode:
			visit(n.Pipe, "0")
		case *parse.ActionNode:
			if _, isPlain := parseTemplate(n.String()); !isPlain {
				visit(n.Pipe, "")
			}
		case *parse.PipeNode:
			for _, command := range n.Cmds {
				if slices.ContainsFunc(command.Args, func(arg parse.Node) bool { return arg.Type() == parse.NodeNumber }) {
					guess = "0"
				}
				for _, arg := range command.Args {
					visit(arg, guess)
				}
			}
		case *parse.FieldNode:
			add(n, strings.Join(n.Ident, "."), guess)
		case *parse.IdentifierNode:
			if known[n.Ident] == nil && !slices.Contains(goFunctions, n.Ident) {
				add(n, n.Ident, "")
			}
		}
	}
	visit(trees[templateName].Root, "")
	return found
}

// goFunctions are the ones that text/template defines, beside those that templateFunctions replaces.
var goFunctions = []string{"and", "or", "not", "lt", "le", "gt", "ge", "len", "index", "slice", "call"}
