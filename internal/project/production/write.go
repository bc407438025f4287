package production

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Text is the survey as a file, with a line for each column. Unknown figures are left out.
func (s *Survey) Text() (string, error) {
	root := &mapping{Kind: yaml.MappingNode, HeadComment: "Written by chgate survey. A figure that is left out is unknown."}
	root.count("version", Counted(version))
	if !s.Taken.IsZero() {
		root.add("taken", &yaml.Node{Kind: yaml.ScalarNode, Value: s.Taken.Format(time.DateOnly)})
	}
	if s.Server != "" {
		root.add("server", textNode(s.Server))
	}
	root.count("shards", Count{uint64(s.Shards), s.Shards > 0})
	root.count("days", Count{uint64(s.Days), s.Days > 0})
	root.count("table-drop-limit", s.TableDropLimit)
	root.count("partition-drop-limit", s.PartitionDropLimit)
	root.list("missing", s.Missing, 0)
	addNamed(root, "tables", s.Tables, tableNode)

	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode((*yaml.Node)(root)); err != nil {
		return "", err
	}
	if err := encoder.Close(); err != nil {
		return "", err
	}
	if text.Len() > MaxSize {
		return "", fmt.Errorf("the survey is larger than the %d MiB that a check reads; survey fewer databases, with --database", MaxSize>>20)
	}
	return text.String(), nil
}

func tableNode(t Table) *mapping {
	m := &mapping{Kind: yaml.MappingNode}
	m.count("rows", t.Rows)
	m.count("bytes", t.Bytes)
	m.count("node-bytes", t.NodeBytes)
	m.count("partitions", t.Partitions)
	m.count("inserts", t.Inserts)
	m.count("reads", t.Reads)
	m.list("users", t.Users, yaml.FlowStyle)
	addNamed(m, "columns", t.Columns, columnNode)
	return m
}

func columnNode(c Column) *mapping {
	m := &mapping{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	m.count("bytes", c.Bytes)
	m.count("reads", c.Reads)
	m.list("users", c.Users, yaml.FlowStyle)
	return m
}

// mapping is a YAML mapping that keeps its keys in the order in which they were added.
type mapping yaml.Node

func (m *mapping) add(key string, value *yaml.Node) {
	m.Content = append(m.Content, textNode(key), value)
}

func (m *mapping) count(key string, count Count) {
	if count.Known {
		m.add(key, &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatUint(count.N, 10)})
	}
}

func (m *mapping) list(key string, texts []string, style yaml.Style) {
	if len(texts) == 0 {
		return
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: style}
	for _, text := range texts {
		list.Content = append(list.Content, textNode(text))
	}
	m.add(key, list)
}

func addNamed[T any](m *mapping, key string, all map[string]T, node func(T) *mapping) {
	if len(all) == 0 {
		return
	}
	inner := &mapping{Kind: yaml.MappingNode}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		inner.add(name, (*yaml.Node)(node(all[name])))
	}
	m.add(key, (*yaml.Node)(inner))
}

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\uFFFD")}
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
