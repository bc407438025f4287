package live

import (
	"regexp"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// matcher says whether text on the server is what a declaration becomes there.
type matcher struct {
	name ddl.Name
	// database is the one that the declaration's bare names belong to.
	database string
	open     []source.Substitution
}

// match is how two texts compare.
type match struct {
	equal bool
	// hidden are the values of the declared tokens that the server does not show.
	hidden []string
	// variables are those that have no value to compare.
	variables []string
}

// compare matches the server's text with the declared one. In an argument, a name and a string are the same.
func (m matcher) compare(shownText, declaredText string, argument bool) match {
	shown, declared := lex.Code(shownText), lex.Code(declaredText)
	var result match
	i, j := 0, 0
	for ; i < len(shown) && j < len(declared); i, j = i+1, j+1 {
		serverAddedDatabase := shown[i].Value() == m.database && shown.At(i+1).Is(".") && !declared.At(j+1).Is(".")
		if serverAddedDatabase {
			i += 2
		}
		switch got := shown.At(i); {
		case got.Kind == lex.String && got.Value() == secret.Hidden:
			first := j
			j = declared.Close(j)
			// One [HIDDEN] stands for all the remaining arguments of a function such as encrypt.
			hidesTheRest := shown.At(i+1).Is(")") && !argument
			for hidesTheRest && j+1 < len(declared) && !declared[j+1].Is(")") {
				j = declared.Close(j + 1)
			}
			for _, token := range declared[first:min(j+1, len(declared))] {
				result.hidden = append(result.hidden, token.Value())
			}
		case declared[j].Is("currentDatabase") && declared.HasAt(j+1, "(", ")") && got.Value() == m.database:
			j += 2
		case got.Kind == lex.String && declared[j].Kind == lex.String:
			if !m.compareStrings(got.Value(), declared[j].Value(), argument, &result) {
				return match{}
			}
		case !sameToken(got, declared[j], argument):
			return match{}
		}
	}
	result.equal = i == len(shown) && j == len(declared)
	return result
}

// sameToken takes a name for the same with or without its quotes, and in an argument for a string too.
func sameToken(a, b lex.Token, argument bool) bool {
	sameKind := a.Kind == b.Kind || a.IsName() && b.IsName()
	return a.Value() == b.Value() && (argument || sameKind)
}

func (m matcher) compareStrings(shown, declared string, argument bool, result *match) bool {
	if argument && shown != declared {
		// The server writes these two macros out in a replicated table's path.
		own := strings.NewReplacer("{database}", m.name.Database, "{table}", m.name.Object)
		shown, declared = own.Replace(shown), own.Replace(declared)
	}
	if shown == declared {
		return true
	}
	if strings.Contains(shown, secret.Hidden) && fits(declared, shown, secret.Hidden) {
		result.hidden = append(result.hidden, declared)
		return true
	}
	var templates, names []string
	for _, v := range m.open {
		if strings.Contains(declared, v.Template) {
			templates, names = append(templates, v.Template), append(names, v.Name)
		}
	}
	if len(templates) == 0 || !fits(shown, declared, templates...) {
		return false
	}
	result.variables = append(result.variables, names...)
	return true
}

// fits reports whether text is the pattern, with anything in the place of each hole.
func fits(text, pattern string, holes ...string) bool {
	pattern = regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD"))
	for _, hole := range holes {
		pattern = strings.ReplaceAll(pattern, regexp.QuoteMeta(hole), ".*")
	}
	matched, _ := regexp.MatchString(`(?s)^`+pattern+`$`, text)
	return matched
}
