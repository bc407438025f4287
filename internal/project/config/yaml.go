package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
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
			// The library's words for a bare * puzzle, and may quote a password.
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

// parser keeps the first fault and goes on, since a base is read as far as it can be.
type parser struct {
	file  *File
	rules map[string]Level
	err   error
}

func (p *parser) ok(node *yaml.Node, err error) bool {
	if err != nil && p.err == nil {
		p.err = &Fault{Line: node.Line, Cause: err.Error()}
	}
	return err == nil
}

func (p *parser) fail(node *yaml.Node, format string, args ...any) {
	p.ok(node, fmt.Errorf(format, args...))
}

type field struct{ key, value *yaml.Node }

func (p *parser) mapping(what string, node *yaml.Node) []field {
	if node = resolve(node); node.Kind != yaml.MappingNode {
		p.fail(node, "%s must hold keys with values, as in key: value", what)
		return nil
	}
	var fields []field
	seen := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := resolve(node.Content[i])
		if line, repeated := seen[key.Value]; repeated {
			p.fail(key, "the key %.60q is already on line %d", key.Value, line)
		}
		seen[key.Value] = key.Line
		fields = append(fields, field{key, resolve(node.Content[i+1])})
	}
	return fields
}

func (p *parser) scalar(what string, node *yaml.Node) string {
	if node = resolve(node); node.Kind != yaml.ScalarNode {
		p.fail(node, "%s must be one value; put it in quotes if it holds a bracket or a brace", what)
	}
	return node.Value
}

func (p *parser) required(what string, node *yaml.Node) string {
	text := strings.TrimSpace(p.scalar(what, node))
	if text == "" {
		p.fail(node, "%s is empty", what)
	}
	return text
}

// items lets one value stand for a list of one.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
