package source

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/config"
	"chgate/internal/sql/lex"
)

const variableName = `[\pL_][\pL\d_]*`

// templateForms has one group for the name in each form: ${A}, ${A:-x}, {{ A }}, {{ .A }}, {A} and $A.
// A default may hold one level of braces, as in ${CLUSTER:-{cluster}}.
var templateForms = regexp.MustCompile(strings.NewReplacer("NAME", variableName, "PATH", variableName+`(?:\.`+variableName+`)*`).Replace(
	`^(?:\$\{(PATH)(?:(:?[-=?])((?:[^{}\n]|\{[^{}\n]*\})*))?\}|\{\{-?[ \t]*\.?(PATH)[ \t]*-?\}\}|\{(PATH)\}|\$(NAME))`))

// maxTemplate bounds the search for a template's end, which keeps expansion linear.
const maxTemplate = 1024

// template is a variable as a file writes it.
type template struct {
	text, name string
	// operator and fallback are the :- and the x of ${A:-x}.
	operator, fallback string
	form               form
}

// form sets apart the spellings that are not always variables.
type form int

const (
	marked     form = iota // ${A} and {{ A }}
	bareBraces             // {A}, which is a macro unless it is listed
	bareDollar             // $A, which counts only under goose's ENVSUB
	spelled                // ?A and the like, which count if they are listed
)

func (t template) hasFallback() bool { return strings.ContainsAny(t.operator, "-=") }

// parseTemplate reads the template that text starts with.
func parseTemplate(text string) (template, bool) {
	m := templateForms.FindStringSubmatch(text[:min(len(text), maxTemplate)])
	if m == nil {
		return template{}, false
	}
	t := template{text: m[0], name: cmp.Or(m[1], m[4], m[5], m[6]), operator: m[2], fallback: m[3]}
	if m[5] != "" {
		t.form = bareBraces
	} else if m[6] != "" {
		t.form = bareDollar
	}
	return t, true
}

// expander puts values in the place of one file's variables. It never reads the environment.
type expander struct {
	file, configFile string
	vars             map[string]config.Value
	envsub           map[int]bool      // the lines on which $NAME counts
	defaults         map[string]string // the file's own values
	// added counts the bytes of all the values that the side has used.
	added *int
}

// templateAt finds the variable that text starts with. Glued says that it is inside a string, straight after a word.
func (e expander) templateAt(text string, line int, glued bool) (template, bool) {
	if placeholder := config.Placeholder.FindString(text[:min(len(text), maxTemplate)]); placeholder != "" {
		keys := []string{placeholder}
		if name := strings.Trim(placeholder, "?()"); placeholder[0] == '?' {
			keys = append(keys, "?"+name)
			if !glued { // as in the address /path?NAME=1
				keys = append(keys, name)
			}
		}
		for _, key := range keys {
			if _, listed := e.vars[key]; listed {
				return template{text: placeholder, name: key, form: spelled}, true
			}
		}
	}
	t, ok := parseTemplate(text)
	_, listed := e.vars[t.name]
	if value, own := e.defaults[t.name]; own && !t.hasFallback() {
		t.operator, t.fallback = "-", value
	}
	isVariable := t.form == marked || t.form == bareBraces && listed || t.form == bareDollar && e.envsub[line]
	return t, ok && isVariable
}

// templateStarts are the first characters of all the spellings.
const templateStarts = "${?%@:<"

// expand returns a statement's text with its variables replaced, and where each value stands.
func (e expander) expand(text string, line int) (string, []Substitution, error) {
	if !strings.ContainsAny(text, "${") && (len(e.vars) == 0 || !strings.ContainsAny(text, templateStarts)) {
		return text, nil, nil
	}
	var out strings.Builder
	var used []Substitution
	tokens, _ := lex.Scan(text) // inline data need not scan
	done, counted := 0, 0
	for _, t := range tokens {
		// A template may span tokens, but cannot run out of quotes.
		limit := len(text)
		if t.Kind == lex.String || t.Kind == lex.Quoted {
			limit = t.End() - 1
		}
		for pos := max(t.Pos, done); pos < min(t.End(), limit) && t.Kind != lex.Comment; pos++ {
			if strings.IndexByte(templateStarts, text[pos]) < 0 || strings.HasSuffix(text[:pos+1], "::") {
				continue
			}
			line, counted = line+strings.Count(text[counted:pos], "\n"), pos
			glued := t.Kind == lex.String && pos > t.Pos+1 && !strings.ContainsRune(" .,(", rune(text[pos-1]))
			found, ok := e.templateAt(text[pos:limit], line, glued)
			if !ok {
				continue
			}
			value, s, err := e.value(found, t, Place{e.file, line})
			if err != nil {
				return "", nil, err
			}
			out.WriteString(text[done:pos])
			s.Pos, s.End = out.Len(), out.Len()+len(value)
			out.WriteString(value)
			used = append(used, s)
			done = pos + len(found.text)
			pos = done - 1
		}
	}
	return out.String() + text[done:], used, nil
}

// value is the text that stands for a template inside the token t.
func (e expander) value(found template, t lex.Token, at Place) (string, Substitution, error) {
	s := Substitution{Name: found.name, Template: found.text}
	given, listed := e.vars[found.name]
	if listed {
		s.Defined = Place{e.configFile, given.Line}
	}
	// ${A:-x} takes an empty value for none, and ${A-x} does not.
	lacksValue := !listed || given.Text == "" && strings.HasPrefix(found.operator, ":")
	switch {
	case found.hasFallback() && lacksValue:
		return found.fallback, s, nil // it is written as the SQL around it is
	case !listed && t.Kind == lex.String:
		s.Unset = true
		return found.text, s, nil
	case !listed:
		return "", s, &InputError{Place: at, Cause: "the variable " + found.name + " has no value, and needs one outside a string; add to " +
			e.configFile + ":\n  vars: {" + found.name + ": VALUE}"}
	}
	if *e.added += len(given.Text); *e.added > maxExpansion {
		return "", s, inputf(at, "variables add more than the limit of %d MiB", maxExpansion>>20)
	}
	value, fits := fit(given.Text, t)
	if !fits {
		return "", s, inputf(s.Defined, "the value of %s would end the statement at %s:%d, or leave a quote or a comment open in it", found.name, at.File, at.Line)
	}
	return value, s, nil
}

var inQuotes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

// fit writes a value so that it stays inside the token's quotes, or outside quotes inside its statement.
func fit(value string, t lex.Token) (string, bool) {
	switch quote := t.Text[:1]; {
	case t.Kind == lex.String && quote == "$":
		return value, !strings.Contains(value, t.Text[:strings.IndexByte(t.Text[1:], '$')+2])
	case t.Kind == lex.String || t.Kind == lex.Quoted:
		return strings.ReplaceAll(inQuotes.Replace(value), quote, `\`+quote), true
	}
	tokens, err := lex.Scan(value)
	// A line break would move the lines after it.
	return strings.ReplaceAll(value, "\n", " "), err == nil && !slices.ContainsFunc(tokens, func(t lex.Token) bool {
		return t.Is(";") || t.Kind == lex.Comment
	})
}

// shifted is where an offset in a statement as written stands once its variables are expanded.
func shifted(offset int, used []Substitution) int {
	for _, s := range used {
		if s.Pos >= offset {
			break
		}
		offset = max(s.End, offset+s.End-s.Pos-len(s.Template))
	}
	return offset
}
