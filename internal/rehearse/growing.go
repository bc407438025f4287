package rehearse

import (
	"context"
	"slices"
	"strings"

	"chgate/internal/ddl"
	"chgate/internal/lex"
	"chgate/internal/schema"
	"chgate/internal/trace"
)

// Growing reads tables again and again, in a run that only adds rows to them. Nothing merges
// in the sandbox, so each reading fetches just the parts that are new.
type Growing struct {
	Tables []*schema.Object

	rows trace.Snapshot
	// parts are the names of those that have been read, as SQL literals.
	parts map[ddl.Name][]string
}

// Read records all the rows that the tables have.
func (g *Growing) Read(label trace.Label) Event {
	return func(ctx context.Context, s *Stage) error {
		if g.parts == nil {
			g.parts = map[ddl.Name][]string{}
		}
		selections := make([]selection, len(g.Tables))
		for i, table := range g.Tables {
			selections[i] = g.newParts(table)
		}
		read, err := s.readAll(ctx, selections)
		if err != nil {
			return err
		}
		now := trace.Snapshot{}
		for i, table := range g.Tables {
			if now[table.Name] = read[i]; table.IsMergeTree() {
				now[table.Name] = g.add(table.Name, read[i])
			}
		}
		g.rows, s.Trace.Readings[label] = now, now
		return nil
	}
}

// newParts selects the rows that have not been read, each with the name of its part as a last column.
func (g *Growing) newParts(table *schema.Object) selection {
	if !table.IsMergeTree() {
		return selection{table, table.Name.SQL()}
	}
	withPart := *table
	withPart.Columns = append(slices.Clone(table.Columns), ddl.Column{Name: "_part", Type: "String"})
	if seen := g.parts[table.Name]; len(seen) > 0 {
		return selection{&withPart, table.Name.SQL() + " WHERE _part NOT IN (" + strings.Join(seen, ", ") + ")"}
	}
	return selection{&withPart, table.Name.SQL()}
}

func (g *Growing) add(name ddl.Name, added trace.Table) trace.Table {
	last := len(added.Columns) - 1
	all := trace.Table{Columns: added.Columns[:last], Rows: slices.Clone(g.rows[name].Rows), Unread: added.Unread}
	for _, row := range added.Rows {
		if part := lex.Quote(row[last]); !slices.Contains(g.parts[name], part) {
			g.parts[name] = append(g.parts[name], part)
		}
		all.Rows = append(all.Rows, row[:last])
	}
	return all
}
