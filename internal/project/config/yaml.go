package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Fault is a mistake in a configuration file.
type Fault struct {
	Line  int
	Cause string
}

func (f *Fault) Error() string { return fmt.Sprintf("line %d: %s", f.Line, f.Cause) }

var yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// Document parses a file of one YAML document. Its nodes keep their lines and their
// text as written, so that 25.10 and 007 are not read as numbers. The error is a *Fault.
func Document(text string) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	for decoder, found := yaml.NewDecoder(strings.NewReader(text)), false; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			parts := yamlMessage.FindStringSubmatch(err.Error())
			line, _ := strconv.Atoi(parts[1])
			cause := parts[2]
			// The library's message for a bare * or & is hard to understand, and may quote a password.
			if strings.Contains(cause, "anchor") || strings.Contains(cause, "alphabetic or numeric") {
				cause = "a value that starts with * or & must be in quotes"
			} else if strings.Contains(cause, "cannot start any token") {
				cause += "; indent with spaces, not tabs, and put a value that starts with @, % or ` in quotes"
			}
			return nil, &Fault{Line: max(line, 1), Cause: "not valid YAML: " + cause}
		case isNull(document.Content[0]):
		case found:
			return nil, &Fault{Line: document.Line, Cause: "a second YAML document starts here; remove the --- line"}
		default:
			root, found = document.Content[0], true
		}
	}
}

// maxValues bounds the work that YAML's aliases can ask for.
const maxValues = 4_000_000

// Reader walks the nodes of a Document. It keeps the first fault and goes on, since a base is read as far as it can be.
type Reader struct {
	// Err is the first fault, as a *Fault.
	Err    error
	values int
}

// OK reports whether err is nil, and otherwise records it at the node's line.
func (r *Reader) OK(node *yaml.Node, err error) bool {
	if err != nil && r.Err == nil {
		r.Err = &Fault{Line: max(node.Line, 1), Cause: err.Error()}
	}
	return err == nil
}

// Fail records a fault at the node's line.
func (r *Reader) Fail(node *yaml.Node, format string, args ...any) {
	r.OK(node, fmt.Errorf(format, args...))
}

// Field is one key of a mapping, with its value.
type Field struct{ Key, Value *yaml.Node }

// IsEmpty reports whether the key has no value.
func (f Field) IsEmpty() bool { return isNull(f.Value) }

// Mapping gives a mapping's fields in order. What names the node in a fault.
func (r *Reader) Mapping(what string, node *yaml.Node) []Field {
	if node = resolve(node); node.Kind != yaml.MappingNode {
		r.Fail(node, "%s must hold keys with values, as in key: value", what)
		return nil
	}
	var fields []Field
	seen := map[string]int{}
	for pair := range slices.Chunk(r.children(node), 2) {
		key := resolve(pair[0])
		if line, repeated := seen[key.Value]; repeated {
			r.Fail(key, "the key %.60q is already on line %d", key.Value, line)
		}
		seen[key.Value] = key.Line
		fields = append(fields, Field{key, resolve(pair[1])})
	}
	return fields
}

// Items gives a list's items, and lets one value stand for a list of one.
func (r *Reader) Items(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return r.children(node)
	}
	return []*yaml.Node{node}
}

// children gives none once the limit is reached.
func (r *Reader) children(node *yaml.Node) []*yaml.Node {
	if r.values += len(node.Content); r.values > maxValues {
		r.Fail(node, "the file holds more than %d values", maxValues)
		return nil
	}
	return node.Content
}

// Scalar gives one value as it is written.
func (r *Reader) Scalar(what string, node *yaml.Node) string {
	if node = resolve(node); node.Kind != yaml.ScalarNode {
		r.Fail(node, "%s must be one value; put it in quotes if it holds a bracket or a brace", what)
	}
	return node.Value
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
