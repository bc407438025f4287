package source

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	gotemplate "text/template"
	"text/template/parse"

	"chgate/internal/project/config"
	"chgate/internal/sql/lex"
)

// A Go template is rendered before it is cut into statements, since a condition may hold several. An action that only
// names a variable stays as it is written. The expander then treats it as it does every other variable.

var actionField = regexp.MustCompile(`^\{\{[^{}]*?\.(` + variableName + `)`)

// isGoTemplate reports whether a text has an action that is more than a variable. One inside a string counts only if it
// names a listed variable, since a table may store templates of its own.
func isGoTemplate(text string, vars map[string]config.Value) bool {
	if !strings.Contains(text, "{{") {
		return false
	}
	tokens, _ := lex.Scan(text) // those before a fault are enough
	for _, t := range tokens {
		for pos := t.Pos; pos < t.End() && t.Kind != lex.Comment; pos++ {
			action := text[pos:min(len(text), pos+maxTemplate)]
			if !strings.HasPrefix(action, "{{") || !actionStart.MatchString(action) {
				continue
			}
			if _, isVariable := parseTemplate(action); isVariable {
				continue
			}
			if t.Kind != lex.String {
				return true
			}
			if field := actionField.FindStringSubmatch(action); field != nil {
				if _, listed := vars[field[1]]; listed {
					return true
				}
			}
		}
	}
	return false
}

// actionStart tells an action from nested braces in inline data.
var actionStart = regexp.MustCompile(`^\{\{-?\s*(?:[\pL.$(]|/\*)`)

// rendering is what a template gave.
type rendering struct {
	text string
	// lines has, for each line of the text, the line of the template that it comes from.
	lines []int
}

// lineMark brackets a line number in a template's output. No file that can be split holds this byte.
const lineMark = "\x00"

// renderGoTemplate executes a file's text with the values under vars:. Skipped counts the file's lines before it.
func renderGoTemplate(e expander, text string, skipped int) (rendering, error) {
	fault := func(err error) (rendering, error) { return rendering{}, templateFault(e, err, skipped) }
	trees, err := parseGoTemplate(text)
	if err != nil {
		return fault(err)
	}
	root := gotemplate.New(templateName).Option("missingkey=error").Funcs(templateFunctions(e.vars))
	lines := indexLines(text)
	for name, tree := range trees {
		markLines(tree.Root, lines, name == templateName)
		if _, err := root.AddParseTree(name, tree); err != nil {
			return fault(err)
		}
	}
	var out boundedText
	if err := root.Execute(&out, templateData(e.vars)); err != nil {
		return fault(err)
	}
	if *e.added += max(out.text.Len()-len(text), 0); *e.added > maxExpansion {
		return fault(errTooLong)
	}
	return alignLines(out.text.String()), nil
}

const templateName = "file"

func parseGoTemplate(text string) (map[string]*parse.Tree, error) {
	tree, trees := parse.New(templateName), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	_, err := tree.Parse(strings.ReplaceAll(text, lineMark, " "), "", "", trees)
	return trees, err
}

// markLines makes each part of a template write its line first. While dot is still the whole of vars:, it also turns
// the plain variables back into text.
func markLines(list *parse.ListNode, lines lineIndex, dotIsVars bool) {
	if list == nil {
		return
	}
	asText := func(text string) parse.Node { return &parse.TextNode{NodeType: parse.NodeText, Text: []byte(text)} }
	markOf := func(node parse.Node) parse.Node {
		line, _ := slices.BinarySearch(lines, int(node.Position())+1)
		return asText(lineMark + strconv.Itoa(line) + lineMark)
	}
	// Even an empty list writes something, so that the bound on the output ends every loop.
	nodes := []parse.Node{asText(lineMark + lineMark)}
	for _, node := range list.Nodes {
		mark := markOf(node)
		switch n := node.(type) {
		case *parse.ActionNode:
			if variable, ok := parseTemplate(n.String()); ok && dotIsVars && variable.text == n.String() {
				node = asText(variable.text)
			}
		case *parse.IfNode:
			markLines(n.List, lines, dotIsVars)
			markLines(n.ElseList, lines, dotIsVars)
		case *parse.WithNode:
			markLines(n.List, lines, false)
			markLines(n.ElseList, lines, dotIsVars)
		case *parse.RangeNode:
			markLines(n.List, lines, false)
			markLines(n.ElseList, lines, dotIsVars)
		}
		nodes = append(nodes, mark, node)
	}
	list.Nodes = nodes
}

// alignLines takes the marks out of a template's output. The lines that it left out come back blank at the next
// line break, so that a place inside a statement is still that of the file.
func alignLines(marked string) rendering {
	var out strings.Builder
	lines, line := []int{1}, 1
	for i, part := range strings.Split(marked, lineMark) {
		if isMark := i%2 == 1; isMark {
			if number, err := strconv.Atoi(part); err == nil {
				line = number
			}
			continue
		}
		for text := range strings.Lines(part) {
			if out.WriteString(text); !strings.HasSuffix(text, "\n") {
				continue
			}
			line++
			for blank := lines[len(lines)-1] + 1; blank < line && len(lines) < line; blank++ {
				out.WriteByte('\n')
				lines = append(lines, blank)
			}
			lines = append(lines, line)
		}
	}
	return rendering{out.String(), lines}
}

// place moves pieces from the lines of the rendered text to those of the file.
func (r rendering) place(pieces []piece, skipped int) {
	inFile := func(line int) int { return skipped + r.lines[line-skipped-1] }
	for i := range pieces {
		pieces[i].line = inFile(pieces[i].line)
		for n := range pieces[i].notes {
			pieces[i].notes[n].line = inFile(pieces[i].notes[n].line)
		}
	}
}

var errTooLong = fmt.Errorf("it gives more than the limit of %d MiB", maxExpansion>>20)

// boundedText takes at most maxExpansion bytes.
type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxExpansion {
		return 0, errTooLong
	}
	return b.text.Write(p)
}

var (
	templateError = regexp.MustCompile(`(?s)^template: [^:]*:(\d+):(?:\d+: executing .*? at <(.*?)>:)? (.*)`)
	undefinedName = regexp.MustCompile(`^map has no entry for key|is not a defined function$`)
)

// templateFault words an error of text/template, whose text is all that tells its line.
func templateFault(e expander, err error, skipped int) error {
	match := templateError.FindStringSubmatch(err.Error())
	if match == nil || errors.Is(err, errTooLong) {
		return inputf(Place{File: e.file}, "the Go template cannot be rendered: %v", err)
	}
	line, _ := strconv.Atoi(match[1])
	at := Place{e.file, skipped + line}
	if name := strings.TrimLeft(match[2], "$."); undefinedName.MatchString(match[3]) {
		return inputf(at, "the Go template needs a value for %s; add to %s:\n  vars: {%s: VALUE}", name, e.configFile, name)
	}
	return inputf(at, "the Go template cannot be rendered: %s", match[3])
}
