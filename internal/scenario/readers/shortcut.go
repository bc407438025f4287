package readers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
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
	// Pinned marks a key that the query compares for equality, as it does a tenant's.
	Pinned bool
	// Behind, if set, is an earlier part of the primary key that has many values and is not pinned. The rows that this
	// key picks are then spread over nearly all granules, though the plan lists it.
	Behind string
}

func (s Shortcut) is(other Shortcut) bool { return s.Kind == other.Kind && s.Name == other.Name }

func (s Shortcut) isKey() bool { return s.Kind == PrimaryKey || s.Kind == PartitionKey }

func (s Shortcut) String() string { return string(s.Kind) + " " + s.Name }

// planNode is a step of EXPLAIN json = 1, indexes = 1.
type planNode struct {
	Type        string `json:"Node Type"`
	Description string
	Indexes     []struct {
		Type, Name, Condition string
		Keys                  []string
	}
	// Projections are those that the server weighed. On a few rows it often takes none.
	Projections []struct{ Name, Condition string }
	Plans       []planNode
}

// shortcuts reads a plan. It gives nil if the plan reads no MergeTree table, as when the server can see that no row matches.
func shortcuts(plan string, side *schema.Schema) ([]Shortcut, error) {
	var roots []struct{ Plan planNode }
	if err := json.Unmarshal([]byte(plan), &roots); err != nil {
		return nil, fmt.Errorf("read the query's plan: %w", err)
	}
	var found []Shortcut
	add := func(shortcuts ...Shortcut) {
		for _, s := range shortcuts {
			if !slices.ContainsFunc(found, s.is) {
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
			add(Shortcut{Kind: Projection, Name: n.Description})
			return
		}
		for _, index := range n.Indexes {
			switch index.Type {
			case "PrimaryKey":
				database, table, _ := strings.Cut(n.Description, ".")
				keys := keysOf(PrimaryKey, index.Keys, index.Condition)
				add(placed(keys, side.Get(ddl.Name{Database: database, Object: table}))...)
			case "MinMax", "Min-Max":
				add(keysOf(PartitionKey, index.Keys, index.Condition)...)
			case "Skip":
				add(Shortcut{Kind: SkipIndex, Name: index.Name})
			}
		}
		for _, p := range n.Projections {
			if p.Condition != "" && p.Condition != "true" {
				add(Shortcut{Kind: Projection, Name: p.Name})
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

// keysOf reads an index's condition, which has "(tenant in [7, 7])" for = and "(tenant in 2-element set)" for IN.
func keysOf(kind ShortcutKind, names []string, condition string) []Shortcut {
	var keys []Shortcut
	for _, name := range names {
		key := Shortcut{Kind: kind, Name: name}
		comparison := regexp.MustCompile(`\(` + regexp.QuoteMeta(name) + ` in (?:\d+-element set|\[(.*?), (.*?)\])\)`)
		for _, match := range comparison.FindAllStringSubmatch(condition, -1) {
			key.Pinned = key.Pinned || match[1] == match[2]
		}
		keys = append(keys, key)
	}
	return keys
}

// placed sets Behind in the keys of a table.
func placed(keys []Shortcut, table *schema.Object) []Shortcut {
	if table == nil {
		return keys
	}
	behind := ""
	for _, part := range ddl.KeyParts(cmp.Or(table.PrimaryKey, table.OrderBy)) {
		part = ddl.Literal(strings.TrimSuffix(part, " DESC"))
		i := slices.IndexFunc(keys, func(key Shortcut) bool { return key.Name == part })
		if i >= 0 {
			keys[i].Behind = behind
		}
		if isPinned := i >= 0 && keys[i].Pinned; behind == "" && !isPinned && !hasFewValues(table, part) {
			behind = part
		}
	}
	return keys
}

// roundsTime matches the calls that cut a time down to its hour or more.
var roundsTime = regexp.MustCompile(`^to(Date|YYYYMM|Monday|Year|Month|StartOf(Hour|Day|Week|Month|Quarter|Year))`)

// hasFewValues reports whether many granules share each value of a key's part, so that the next part still prunes them.
func hasFewValues(table *schema.Object, part string) bool {
	column, isColumn := table.Column(part)
	if !isColumn {
		return roundsTime.MatchString(part) && !strings.HasPrefix(part, "toDateTime")
	}
	t := chtype.Parse(column.Type)
	return t.LowCardinality || t.Is(chtype.Enum, chtype.Bool, chtype.Date) || t.Is(chtype.Int) && t.Size == 8
}

// Lost are the shortcuts that a query no longer takes, or that no longer prune. There are none if it takes a new one in
// their place, but a range, such as one of time, does not make up for a pinned key.
func Lost(before, after []Shortcut) []Shortcut {
	if after == nil {
		return nil
	}
	servedBy := func(list []Shortcut, s Shortcut) bool {
		return slices.ContainsFunc(list, func(other Shortcut) bool {
			// A column that moves into the partition key, and was in the primary key already, brings nothing new.
			isSame := other.is(s) || s.Kind == PartitionKey && other.isKey() && other.Name == s.Name
			return isSame && other.Behind == ""
		})
	}
	lost := slices.DeleteFunc(slices.Clone(before), func(s Shortcut) bool { return s.Behind != "" || servedBy(after, s) })
	losesPinned := slices.ContainsFunc(lost, func(s Shortcut) bool { return s.Pinned })
	makesUp := func(s Shortcut) bool {
		return s.Behind == "" && !servedBy(before, s) && (s.Pinned || !s.isKey() || !losesPinned)
	}
	if slices.ContainsFunc(after, makesUp) {
		return nil
	}
	return lost
}
