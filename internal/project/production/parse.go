package production

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"chgate/internal/project/config"
)

const (
	version = 1
	// MaxSize is the size in bytes of the largest file that is read: about 250,000 columns.
	MaxSize   = 16 << 20
	maxShards = 100_000
	maxDays   = 36_500
)

// Parse reads a survey. Zero reads or inserts in less than MinDays are read as unknown.
// The error starts with the file's path and line, and wraps a *config.Fault.
func Parse(path, text string) (*Survey, error) {
	survey, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return survey, nil
}

func parse(text string) (*Survey, error) {
	if len(text) > MaxSize {
		return nil, &config.Fault{Line: 1, Cause: fmt.Sprintf("the file is larger than %d MiB; survey fewer databases, with --database", MaxSize>>20)}
	}
	root, err := config.Document(text)
	if err != nil {
		return nil, err
	}
	var p parser
	// The version comes first, since another version may have other keys.
	var stated Count
	p.entries("the file", root, func(key, value *yaml.Node) {
		if strings.EqualFold(key.Value, "version") {
			if stated = p.count("version", value); stated.N != version {
				p.Fail(value, "version is %.20q; this chgate reads version %d", value.Value, version)
			}
		}
	})
	if !stated.Known {
		p.Fail(root, "the line \"version: %d\" is missing; chgate survey writes this file", version)
	}
	s := &Survey{}
	p.record("the file", root, readers{
		"version":              func(string, *yaml.Node) {},
		"taken":                func(key string, v *yaml.Node) { s.Taken = p.day(key, v) },
		"server":               func(key string, v *yaml.Node) { s.Server = p.Scalar(key, v) },
		"shards":               func(key string, v *yaml.Node) { s.Shards = p.atMost(key, v, maxShards) },
		"days":                 func(key string, v *yaml.Node) { s.Days = p.atMost(key, v, maxDays) },
		"table-drop-limit":     p.countInto(&s.TableDropLimit),
		"partition-drop-limit": p.countInto(&s.PartitionDropLimit),
		"missing":              p.listInto(&s.Missing),
		"tables":               func(_ string, v *yaml.Node) { s.Tables = named(&p, "tables", v, p.table) },
	})
	if s.isShort() {
		s.forgetZeroUses()
	}
	return s, p.Err
}

func (p *parser) table(name, node *yaml.Node) (t Table) {
	if !strings.Contains(name.Value, ".") {
		p.Fail(name, "the table %.60q needs its database, as in default.%.60s", name.Value, name.Value)
	}
	p.record("a table", node, readers{
		"rows":       p.countInto(&t.Rows),
		"bytes":      p.countInto(&t.Bytes),
		"node-bytes": p.countInto(&t.NodeBytes),
		"partitions": p.countInto(&t.Partitions),
		"inserts":    p.countInto(&t.Inserts),
		"reads":      p.countInto(&t.Reads),
		"users":      p.listInto(&t.Users),
		"columns":    func(_ string, v *yaml.Node) { t.Columns = named(p, "columns", v, p.column) },
	})
	return t
}

func (p *parser) column(_, node *yaml.Node) (c Column) {
	p.record("a column", node, readers{"bytes": p.countInto(&c.Bytes), "reads": p.countInto(&c.Reads), "users": p.listInto(&c.Users)})
	return c
}

// parser reads the parts of a survey.
type parser struct{ config.Reader }

// readers has a function for each key that a mapping may have.
type readers map[string]func(key string, value *yaml.Node)

// entries calls use for each key of a mapping that has a value, until the first fault.
func (p *parser) entries(what string, node *yaml.Node, use func(key, value *yaml.Node)) {
	for _, field := range p.Mapping(what, node) {
		if p.Err == nil && !field.IsEmpty() {
			use(field.Key, field.Value)
		}
	}
}

// record reads a mapping with fixed keys.
func (p *parser) record(what string, node *yaml.Node, keys readers) {
	p.entries(what, node, func(key, value *yaml.Node) {
		if read, known := keys[strings.ToLower(key.Value)]; known {
			read(key.Value, value)
		} else {
			p.Fail(key, "%v", config.Unknown("key", key.Value, slices.Sorted(maps.Keys(keys))))
		}
	})
}

// named reads a mapping whose keys are the user's names.
func named[T any](p *parser, what string, node *yaml.Node, read func(name, value *yaml.Node) T) map[string]T {
	var all map[string]T
	p.entries(what, node, func(name, value *yaml.Node) {
		if all == nil {
			all = map[string]T{}
		}
		all[p.Scalar("a name", name)] = read(name, value)
	})
	return all
}

// count reads a whole number in any of YAML's spellings, such as 4000, 4_000 or 4e3, in quotes or not.
func (p *parser) count(what string, node *yaml.Node) Count {
	unquoted := yaml.Node{Kind: yaml.ScalarNode, Value: p.Scalar(what, node)}
	var rough float64
	var exact uint64
	// The library would cut 1.5 to 1, and 0.4 reads would be none.
	isNumber := unquoted.ShortTag() != "!!null" && unquoted.Decode(&rough) == nil
	isWhole := rough >= 0 && rough == math.Trunc(rough)
	if !isNumber || !isWhole || unquoted.Decode(&exact) != nil {
		p.Fail(node, "%s is %.40q; write a whole number, with no unit or separator", what, node.Value)
	}
	return Counted(exact)
}

func (p *parser) countInto(count *Count) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) { *count = p.count(key, node) }
}

func (p *parser) atMost(what string, node *yaml.Node, limit uint64) int {
	n := p.count(what, node).N
	if n > limit {
		p.Fail(node, "%s is %d; it can be at most %d", what, n, limit)
	}
	return int(n)
}

func (p *parser) listInto(list *[]string) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		for _, item := range p.Items(node) {
			*list = append(*list, p.Scalar("each of "+key, item))
		}
	}
}

func (p *parser) day(what string, node *yaml.Node) time.Time {
	var when time.Time
	unquoted := yaml.Node{Kind: yaml.ScalarNode, Value: p.Scalar(what, node)}
	if err := unquoted.Decode(&when); err != nil {
		p.Fail(node, "%s is %.40q; write a date as 2026-03-31", what, node.Value)
	}
	return time.Date(when.Year(), when.Month(), when.Day(), 0, 0, 0, 0, time.UTC)
}
