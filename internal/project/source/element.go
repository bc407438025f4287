package source

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"chgate/internal/project/config"
)

// element is a node of the server's configuration, from XML or YAML.
type element struct {
	Place
	name, text string
	attributes map[string]string
	children   []*element
}

func (e *element) add(name string, line int) *element {
	child := &element{Place: Place{e.File, line}, name: name, attributes: map[string]string{}}
	e.children = append(e.children, child)
	return child
}

// child is the last child with this name, or an empty element.
func (e *element) child(name string) *element {
	found := &element{}
	for _, child := range e.children {
		if child.name == name {
			found = child
		}
	}
	return found
}

// value keeps as a symbol what the server takes from outside the repository.
func (e *element) value() string {
	if name, ok := e.attributes["from_env"]; ok {
		if fallback := strings.TrimSpace(e.text); fallback != "" {
			name += ":-" + fallback
		}
		return "${" + name + "}"
	}
	for _, attribute := range []string{"from_zk", "incl"} {
		if name, ok := e.attributes[attribute]; ok {
			return "${" + attribute + " " + name + "}"
		}
	}
	return strings.TrimSpace(e.text)
}

// merge lays a later file over e, as the server does with config.d: each element merges
// with one of the same name, unless it is marked replace or remove.
func (e *element) merge(later *element) {
	open := map[string][]int{}
	for i, child := range e.children {
		open[child.name] = append(open[child.name], i)
	}
	for _, child := range later.children {
		_, remove := child.attributes["remove"]
		_, replace := child.attributes["replace"]
		same := open[child.name]
		if len(same) == 0 {
			if !remove {
				e.children = append(e.children, child)
			}
			continue
		}
		open[child.name] = same[1:]
		switch i := same[0]; {
		case remove:
			e.children[i] = nil
		case replace || len(child.children)+len(e.children[i].children) == 0:
			e.children[i] = child
		default:
			e.children[i].merge(child)
		}
	}
	e.children = slices.DeleteFunc(e.children, func(child *element) bool { return child == nil })
}

func tooComplex(at Place) error {
	return inputf(at, "the file is past the limit of %d elements, or of %d levels", maxElements, maxNesting)
}

// parseXML returns the document's root element.
func parseXML(file, text string) (*element, error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	document := &element{Place: Place{File: file}}
	for open, count := []*element{document}, 0; ; {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			// The message for a bad entity quotes the text after the ampersand, which may be part of a password.
			cause, _, _ := strings.Cut(syntax.Msg, " &")
			return nil, inputf(Place{file, syntax.Line}, "not valid XML: %s", cause)
		}
		switch {
		case errors.Is(err, io.EOF) && len(document.children) == 1:
			return document.children[0], nil
		case errors.Is(err, io.EOF):
			return nil, inputf(Place{file, 1}, "the file must hold one root element, such as <clickhouse>")
		case err != nil:
			return nil, inputf(Place{file, line}, "not valid XML: %v", err)
		}
		switch current := open[len(open)-1]; t := token.(type) {
		case xml.StartElement:
			if count++; count > maxElements || len(open) > maxNesting {
				return nil, tooComplex(Place{file, line})
			}
			child := current.add(t.Name.Local, line)
			for _, attribute := range t.Attr {
				child.attributes[attribute.Name.Local] = attribute.Value
			}
			open = append(open, child)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if len(current.children) == 0 {
				current.text += string(t)
			}
		}
	}
}

// parseYAML maps YAML to elements as the server does: @name is an attribute, #text is
// the text, a list repeats its key, and the clickhouse key at the top may be left out.
func parseYAML(file, text string) (*element, error) {
	document, err := config.Document(text)
	if err != nil {
		return nil, placed(Place{File: file}, err)
	}
	if document.Kind != yaml.MappingNode {
		return nil, inputf(Place{file, document.Line}, "the file must hold keys with values, as in key: value")
	}
	count := 0
	var fill func(e *element, node *yaml.Node, depth int) bool
	fill = func(e *element, node *yaml.Node, depth int) bool {
		// Aliases can make a short file a huge or endless one.
		if count++; count > maxElements || depth > maxNesting {
			return false
		}
		if node.Kind == yaml.AliasNode {
			return fill(e, node.Alias, depth+1)
		}
		if node.Kind == yaml.ScalarNode {
			e.text = node.Value
		}
		ok := true
		for i := 0; ok && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			key, value := node.Content[i], node.Content[i+1]
			switch name, isAttribute := strings.CutPrefix(key.Value, "@"); {
			case isAttribute:
				e.attributes[name] = value.Value
			case name == "#text" || name == "<<":
				ok = fill(e, value, depth+1)
			case value.Kind == yaml.SequenceNode:
				for _, item := range value.Content {
					ok = ok && fill(e.add(name, item.Line), item, depth+1)
				}
			default:
				ok = fill(e.add(name, key.Line), value, depth+1)
			}
		}
		return ok
	}
	root := (&element{Place: Place{File: file}}).add("", 1)
	if !fill(root, document, 0) {
		return nil, tooComplex(root.Place)
	}
	if len(root.children) == 1 && root.children[0].name == "clickhouse" {
		return root.children[0], nil
	}
	return root, nil
}
