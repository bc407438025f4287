package generate

import (
	"regexp"
	"strings"
)

var (
	likeEscapes = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)
	likeParts   = regexp.MustCompile(`(?s)\\[\\%_]|.`)
)

// patternsOf writes a test on text as a regular expression. It is empty for any other call.
func patternsOf(op string, arg *expr) string {
	if op == "multisearchany" {
		arg = arg.arg(0)
	}
	if arg.constant == nil {
		return ""
	}
	quoted := regexp.QuoteMeta(arg.constant.text)
	switch op {
	case "like", "ilike":
		flags := map[string]string{"like": "(?s)^", "ilike": "(?is)^"}[op]
		return flags + likeParts.ReplaceAllStringFunc(arg.constant.text, func(part string) string {
			switch {
			case part == "%":
				return ".*"
			case part == "_":
				return "."
			case len(part) == 2 && part[0] == '\\':
				part = part[1:]
			}
			return regexp.QuoteMeta(part)
		}) + "$"
	case "match":
		return arg.constant.text
	case "startswith":
		return "^" + quoted + ".*"
	case "endswith":
		return ".*" + quoted + "$"
	case "hastoken":
		return `\b` + quoted + `\b`
	case "multisearchany":
		return quoted
	}
	return ""
}
