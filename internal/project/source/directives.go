package source

import (
	"regexp"
	"strings"

	"chgate/internal/project/config"
	"chgate/internal/sql/lex"
)

var directiveLine = regexp.MustCompile(`^[-/#!*\s]*chgate:(\s*)([\w-]+)(.*)`)

// directives reads the chgate lines of a comment.
func directives(file string, n note, rules map[string]config.Level) ([]Directive, error) {
	text := n.text
	if strings.HasPrefix(text, "/*") {
		text = strings.TrimSuffix(text, "*/")
	}
	var found []Directive
	for i, line := range strings.Split(text, "\n") {
		match := directiveLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		d := Directive{Place: Place{file, n.line + i}, Kind: DirectiveKind(strings.ToLower(match[2])), Offset: n.offset}
		var err error
		switch rest := strings.TrimSpace(match[3]); {
		case d.Kind == Allow:
			err = d.readAllow(rest, rules)
		case d.Kind == RenamedFrom:
			err = d.readRename(rest)
		case match[1] != "":
			continue // prose, as in "chgate: see the README"
		default:
			err = inputf(d.Place, "%v", config.Unknown("directive", match[2], []string{string(Allow), string(RenamedFrom)}))
		}
		if err != nil {
			return found, err
		}
		found = append(found, d)
	}
	return found, nil
}

func (d *Directive) readAllow(text string, rules map[string]config.Level) error {
	words := strings.Fields(text)
	if len(words) == 0 {
		return inputf(d.Place, "an allow line needs a rule and a reason: -- chgate:allow RULE why this is safe")
	}
	d.Argument, d.Reason = strings.TrimSuffix(words[0], ":"), strings.Join(words[1:], " ")
	if err := config.CheckRule(d.Argument, rules); err != nil {
		return inputf(d.Place, "%v", err)
	}
	if d.Reason == "" {
		return inputf(d.Place, "an allow line needs a reason: -- chgate:allow %s why this is safe", d.Argument)
	}
	return nil
}

// readRename takes the name up to the first gap outside quotes. Anything after it is a remark.
func (d *Directive) readRename(text string) error {
	end := 0
	for _, t := range lex.Code(text) {
		if t.Pos != end || t.Is(";", ",") {
			break
		}
		end = t.End()
	}
	if end == 0 {
		return inputf(d.Place, "a renamed-from line needs the old name: -- chgate:renamed-from OLD")
	}
	d.Argument, d.Reason = text[:end], strings.TrimSpace(text[end:])
	return nil
}
