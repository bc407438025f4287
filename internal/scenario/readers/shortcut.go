package readers

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// ShortcutKind is a way for the server to read less than a whole table.
type ShortcutKind string

// The kinds, as a sentence names them.
const (
	PrimaryKey   ShortcutKind = "the primary key on"
	PartitionKey ShortcutKind = "the partition key on"
	SkipIndex    ShortcutKind = "the index"
	Projection   ShortcutKind = "the projection"
)

// Shortcut is one that a query's plan takes. Name is a key's column or expression, or the name of an index or projection.
type Shortcut struct {
	Kind ShortcutKind
	Name string
}

func (s Shortcut) String() string { return string(s.Kind) + " " + s.Name }

// planNode is a step of EXPLAIN json = 1, indexes = 1.
type planNode struct {
	Type        string `json:"Node Type"`
	Description string
	Indexes     []struct {
		Type, Name string
		Keys       []string
	}
	// Projections are those that the server weighed. On a few rows it often takes none.
	Projections []struct{ Name, Condition string }
	Plans       []planNode
}

// shortcuts reads a plan. It gives nil if the plan reads no MergeTree table, as when the server can see that no row matches.
func shortcuts(plan string) ([]Shortcut, error) {
	var roots []struct{ Plan planNode }
	if err := json.Unmarshal([]byte(plan), &roots); err != nil {
		return nil, fmt.Errorf("read the query's plan: %w", err)
	}
	var found []Shortcut
	add := func(kind ShortcutKind, names ...string) {
		for _, name := range names {
			if s := (Shortcut{kind, name}); !slices.Contains(found, s) {
				found = append(found, s)
			}
		}
	}
	var walk func(planNode)
	walk = func(n planNode) {
		if n.Type == "ReadFromMergeTree" && found == nil {
			found = []Shortcut{}
		}
		// A table is described with its database, and a projection without.
		if n.Type == "ReadFromMergeTree" && n.Description != "" && !strings.Contains(n.Description, ".") {
			add(Projection, n.Description)
			return
		}
		for _, index := range n.Indexes {
			switch index.Type {
			case "PrimaryKey":
				add(PrimaryKey, index.Keys...)
			case "MinMax", "Min-Max":
				add(PartitionKey, index.Keys...)
			case "Skip":
				add(SkipIndex, index.Name)
			}
		}
		for _, p := range n.Projections {
			if p.Condition != "" && p.Condition != "true" {
				add(Projection, p.Name)
			}
		}
		for _, child := range n.Plans {
			walk(child)
		}
	}
	for _, root := range roots {
		walk(root.Plan)
	}
	return found, nil
}

// Lost are the shortcuts that a query no longer takes. There are none if it takes a new one in their place.
func Lost(before, after []Shortcut) []Shortcut {
	isKey := func(s Shortcut) bool { return s.Kind == PrimaryKey || s.Kind == PartitionKey }
	// A column that moves into the partition key, and was in the primary key already, brings nothing new.
	servedBy := func(list []Shortcut, s Shortcut) bool {
		isKeyOnIt := func(other Shortcut) bool { return isKey(other) && other.Name == s.Name }
		return slices.Contains(list, s) || s.Kind == PartitionKey && slices.ContainsFunc(list, isKeyOnIt)
	}
	gains := slices.ContainsFunc(after, func(s Shortcut) bool { return !servedBy(before, s) })
	if gains || after == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(before), func(s Shortcut) bool { return servedBy(after, s) })
}
