package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// word is one argument of a command. A quoted one is never a keyword.
type word struct {
	text   string
	quoted bool
}

func (w word) keyword() string {
	if w.quoted {
		return ""
	}
	return strings.ToUpper(w.text)
}

func endsWord(r rune) bool { return unicode.IsSpace(r) || r == ';' }

// split cuts a command into words, and drops its final semicolon.
func split(line string) ([]word, error) {
	var words []word
	for rest := line; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		if strings.TrimFunc(rest, endsWord) == "" {
			return words, nil
		}
		var w word
		var err error
		switch rest[0] {
		case ';':
			err = errors.New("give one command at a time, and quote a value that holds a semicolon")
		case '\'':
			w, rest, err = singleQuoted(rest[1:])
		case '"':
			w, rest, err = doubleQuoted(rest[1:])
		case '{', '[':
			w, rest, err = bareJSON(rest)
		default:
			end := strings.IndexFunc(rest+" ", endsWord)
			w, rest = word{text: rest[:end]}, rest[end:]
		}
		if err != nil {
			return nil, err
		}
		if next, _ := utf8.DecodeRuneInString(rest); rest != "" && !endsWord(next) {
			return nil, fmt.Errorf("a space must follow word %d; inside single quotes, write a quote as ''", len(words)+1)
		}
		words = append(words, w)
	}
}

// singleQuoted leaves backslashes alone, so that JSON can be pasted as it is.
func singleQuoted(s string) (word, string, error) {
	var text strings.Builder
	for {
		before, after, closed := strings.Cut(s, "'")
		if !closed {
			return word{}, "", errors.New("a single quote is not closed")
		}
		text.WriteString(before)
		var doubled bool
		if s, doubled = strings.CutPrefix(after, "'"); !doubled {
			return word{text.String(), true}, s, nil
		}
		text.WriteByte('\'')
	}
}

func doubleQuoted(s string) (word, string, error) {
	var text []byte
	for s != "" {
		switch s[0] {
		case '"':
			return word{string(text), true}, s[1:], nil
		case '\\':
			r, multibyte, rest, err := strconv.UnquoteChar(s, '"')
			switch {
			case err != nil:
				return word{}, "", errors.New(`unknown escape in double quotes: use \n, \t, \", \\, \xNN or \uNNNN, or single quotes`)
			case multibyte:
				text = utf8.AppendRune(text, r)
			default:
				text = append(text, byte(r))
			}
			s = rest
		default:
			text, s = append(text, s[0]), s[1:]
		}
	}
	return word{}, "", errors.New("a double quote is not closed")
}

// bareJSON keeps {"a": 1} whole. Split at its space, it would pass for a key and a value.
func bareJSON(s string) (word, string, error) {
	var value json.RawMessage
	if err := json.NewDecoder(strings.NewReader(s)).Decode(&value); err != nil {
		return word{}, "", fmt.Errorf("a word that starts with %c must be JSON, or be put in single quotes: %w", s[0], err)
	}
	return word{string(value), true}, s[len(value):], nil
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:+=@-]+$`)

// Quote writes a name or a value so that a command reads it as one word.
func Quote(text string) string {
	switch {
	case plainWord.MatchString(text):
		return text
	case visible(text):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.QuoteToGraphic(text)
}

// Join makes a command of a program's arguments. Several are words that the shell has split already.
func Join(args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = Quote(arg)
	}
	return strings.Join(words, " ")
}
