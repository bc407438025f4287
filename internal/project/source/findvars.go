package source

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/migration"
	"chgate/internal/sql/lex"
)

// Variable is one that the schema uses with no default.
type Variable struct {
	// Name is its key under vars:.
	Name string
	// Place is a use of it: one that needs a value, if there is any.
	Place
	// Needed is set if it stands outside a string. Guess is then a value with which the statement is likely to run.
	Needed bool
	Guess  string
}

var questionMark = regexp.MustCompile(`^\?(?:([A-Z][A-Z\d_]+)\b|\(([A-Z][A-Z\d_]+)\))`)

// findVariables also takes {name} and ?NAME outside a string, where they cannot be SQL.
func findVariables(files []sqlFile) []Variable {
	found := map[string]Variable{}
	for _, file := range files {
		up := migration.ByAnyMarks(file.Text, migration.Up)
		isTemplate := isGoTemplate(up.Text, nil)
		if isTemplate {
			for _, v := range slices.Backward(templateVariables(file.Path, up.Text)) {
				found[v.Name] = v
			}
		}
		code := lex.Code(up.Text)
		end, counted, line := 0, 0, 1
		for i, t := range code {
			for pos := max(t.Pos, end); pos < t.End(); pos = max(pos+1, end) {
				isInnerBrace := pos > 0 && up.Text[pos-1:pos+1] == "{{"
				if strings.IndexByte("${?", up.Text[pos]) < 0 || isInnerBrace {
					continue
				}
				line, counted = line+strings.Count(up.Text[counted:pos], "\n"), pos
				use, ok := parseTemplate(up.Text[pos:])
				if m := questionMark.FindStringSubmatch(up.Text[pos:]); m != nil && m[1] != "NULL" {
					use, ok = template{text: m[0], name: "?" + m[1] + m[2], form: spelled}, true
				}
				couldBeText := (use.form == bareBraces || use.form == spelled) && t.Kind == lex.String
				isPlainDollar := use.form == bareDollar && !up.Envsub[line]
				isKeyword := isTemplate && slices.Contains([]string{"else", "end", "break", "continue"}, use.name)
				if !ok || isKeyword || isPlainDollar || couldBeText || isLiquibaseProperty(file.Text, use.name) {
					continue
				}
				if end = pos + len(use.text); !use.hasFallback() && !found[use.name].Needed {
					next, _ := lex.After(up.Text, end)
					where := slot{before: code[:i], pos: pos, prefix: up.Text[t.Pos:pos], end: end, next: next}
					found[use.name] = Variable{
						Name: use.name, Place: Place{file.Path, line}, Needed: t.Kind != lex.String,
						Guess: where.guess(use.name),
					}
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
}

func isLiquibaseProperty(text, name string) bool {
	return strings.Contains(text, "property name:"+name+" ")
}

// slot is where a variable stands in its statement.
type slot struct {
	before   lex.Tokens
	next     lex.Token
	pos, end int
	// prefix is the word or number that the variable continues.
	prefix string
}

func (s slot) back(n int) lex.Token { return s.before.At(len(s.before) - n) }

var timeUnit = regexp.MustCompile(`(?i)^(second|minute|hour|day|week|month|quarter|year)s?$`)

// guess picks a value by the variable's surroundings. Where an optional clause would stand, it is empty.
func (s slot) guess(name string) string {
	last := s.back(1)
	startsWord := s.next.Pos == s.end && s.next.Kind == lex.Word
	isEngine := last.Is("ENGINE") || last.Is("=") && s.back(2).Is("ENGINE")
	lastNamesObject := last.IsName() && !last.Is("IF", "EXISTS") &&
		s.back(2).Is("TABLE", "VIEW", "EXISTS", "DATABASE", "DICTIONARY", ".")
	followsName := lastNamesObject && last.End() < s.pos
	continuesNumber := s.prefix != "" && strings.Trim(s.prefix, "0123456789") == ""
	standsAlone := s.prefix == "" && !s.next.Is(".")
	followsValue := last.Is(")") || last.Kind == lex.String || last.Kind == lex.Number
	switch {
	case isEngine && startsWord || continuesNumber:
		return ""
	case isEngine:
		return "MergeTree"
	case last.Is("=") && s.back(2).Is("storage_policy"):
		return "'default'"
	case last.Is("INTERVAL") && !timeUnit.MatchString(s.next.Text):
		return "30 DAY"
	case last.Is("INTERVAL", "GRANULARITY") || last.Is("=") && standsAlone:
		return "1"
	case s.isIn("CODEC"):
		return "ZSTD"
	case standsAlone && (followsName || followsValue) || strings.Contains(strings.ToUpper(name), "ON_CLUSTER"):
		return ""
	}
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "?"), ".", "_"))
}

// isIn reports whether the innermost open bracket follows a word.
func (s slot) isIn(word string) bool {
	depth := 0
	for i, t := range slices.Backward(s.before) {
		switch {
		case t.Is(";"):
			return false
		case t.Is(")"):
			depth++
		case t.Is("(") && depth == 0:
			return s.before.At(i - 1).Is(word)
		case t.Is("("):
			depth--
		}
	}
	return false
}
