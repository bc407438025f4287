package appquery

import (
	"encoding/json"
	"errors"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
)

// node is a JSON value that knows its line, which encoding/json does not keep. A nil node is a missing one.
type node struct {
	line int
	// key is its name in the object that holds it.
	key string
	// text is a string's value, or the spelling of a number or a boolean.
	text     string
	isList   bool
	children []*node
}

func parseJSON(file source.File) (*node, error) {
	text := strings.TrimPrefix(file.Text, "\uFEFF")
	// Unmarshal also bounds the depth.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		at := source.Place{File: file.Path, Line: lex.LineAt(text, int(syntax.Offset)-1)}
		return nil, &source.InputError{Place: at, Cause: "the dashboard is not valid JSON: " + syntax.Error()}
	}
	r := jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	r.UseNumber()
	return r.value(), nil
}

// jsonReader reads text that is known to be valid.
type jsonReader struct {
	*json.Decoder
	text          string
	counted, line int
}

func (r *jsonReader) value() *node {
	token, _ := r.Token()
	offset := int(r.InputOffset())
	r.line, r.counted = r.line+strings.Count(r.text[r.counted:offset], "\n"), offset
	n := &node{line: r.line}
	switch token := token.(type) {
	case string:
		n.text = token
	case json.Number:
		n.text = token.String()
	case bool:
		if token {
			n.text = "true"
		}
	case json.Delim:
		for n.isList = token == '['; r.More(); {
			key := ""
			if !n.isList {
				key = r.value().text
			}
			child := r.value()
			child.key, n.children = key, append(n.children, child)
		}
		_, _ = r.Token()
	}
	return n
}

// get follows keys through nested objects.
func (n *node) get(keys ...string) *node {
	if len(keys) == 0 {
		return n
	}
	for _, child := range n.items() {
		if child.key == keys[0] {
			return child.get(keys[1:]...)
		}
	}
	return nil
}

// textAt is the text that the keys lead to. It is "" for false, null and what is missing.
func (n *node) textAt(keys ...string) string {
	if found := n.get(keys...); found != nil {
		return found.text
	}
	return ""
}

func (n *node) items() []*node {
	if n == nil {
		return nil
	}
	return n.children
}
