package stream

import (
	"regexp"
	"slices"
	"strings"
)

// Placeholder matches a macro or a variable whose value the repository does not give.
var Placeholder = regexp.MustCompile(`\$?\{\{?[^{}]*\}?\}`)

var placeholderOrCharacter = regexp.MustCompile(Placeholder.String() + `|(?s:.)`)

// uncertain reports whether two different texts may be the same once placeholders have their values.
func uncertain(a, b string) bool {
	if slices.Equal(Placeholder.FindAllString(a, -1), Placeholder.FindAllString(b, -1)) || strings.Contains(a+b, "{uuid}") {
		return false
	}
	x, y := placeholderOrCharacter.FindAllString(a, -1), placeholderOrCharacter.FindAllString(b, -1)
	for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	written := func(part string) bool { return !Placeholder.MatchString(part) }
	// No value takes a written character away: "a" is never "a-{replica}", though it may be "a${SUFFIX}".
	if len(x) == 0 || len(y) == 0 {
		return !slices.ContainsFunc(slices.Concat(x, y), written)
	}
	differ := written(x[0]) && written(y[0]) || written(x[len(x)-1]) && written(y[len(y)-1])
	return !differ
}
