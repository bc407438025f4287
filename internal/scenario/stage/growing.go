package stage

import (
	"context"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
)

// Growing follows tables through a run that only adds rows to them. Nothing merges in the sandbox,
// so the rows of a MergeTree table are read once, and its list of parts tells which it had at each moment.
type Growing struct {
	Tables []*schema.Object

	// parts are the names that each table had at each moment.
	parts map[trace.Label]map[ddl.Name][]string
	// owners gives the view for each name that its own storage may have.
	owners map[ddl.Name]ddl.Name
}

// Note marks a moment. Its reading is complete once Read has happened.
func (g *Growing) Note(label trace.Label) Event {
	return func(ctx context.Context, s *Stage) (err error) {
		if g.parts == nil {
			g.parts = map[trace.Label]map[ddl.Name][]string{}
			if err := g.findOwners(ctx, s); err != nil {
				return err
			}
		}
		if g.parts[label], err = g.listParts(ctx, s); err != nil {
			return err
		}
		return Read(label, lists.Where(g.Tables, func(o *schema.Object) bool { return !o.IsMergeTree() }))(ctx, s)
	}
}

func (g *Growing) findOwners(ctx context.Context, s *Stage) error {
	if !slices.ContainsFunc(g.Tables, func(o *schema.Object) bool { return o.OwnsStorage() }) {
		return nil
	}
	views, err := deploy.Rows[[]string](ctx, s.Server.Conn,
		"SELECT [database, name, toString(uuid)] FROM system.tables WHERE engine = 'MaterializedView'")
	g.owners = map[ddl.Name]ddl.Name{}
	for _, view := range views {
		for _, storage := range []string{".inner." + view[1], ".inner_id." + view[2]} {
			g.owners[ddl.Name{Database: view[0], Object: storage}] = ddl.Name{Database: view[0], Object: view[1]}
		}
	}
	return err
}

func (g *Growing) listParts(ctx context.Context, s *Stage) (map[ddl.Name][]string, error) {
	rows, err := deploy.Rows[[]string](ctx, s.Server.Conn, "SELECT [database, table, name] FROM system.parts")
	parts := map[ddl.Name][]string{}
	for _, row := range rows {
		table := ddl.Name{Database: row[0], Object: row[1]}
		if view, isInner := g.owners[table]; isInner {
			table = view
		}
		parts[table] = append(parts[table], row[2])
	}
	return parts, err
}

// Read completes the reading of every moment that was noted.
func (g *Growing) Read(ctx context.Context, s *Stage) error {
	if g.parts == nil {
		return nil
	}
	var selections []selection
	for _, table := range lists.Where(g.Tables, func(o *schema.Object) bool { return o.IsMergeTree() }) {
		withPart := *table
		withPart.Columns = append(slices.Clone(table.Columns), ddl.Column{Name: "_part", Type: "String"})
		selections = append(selections, selection{&withPart, table.Name.SQL()})
	}
	read, err := s.readAll(ctx, selections)
	for i, all := range read {
		name, last := selections[i].Name, len(all.Columns)-1
		for label, parts := range g.parts {
			then := compare.Table{Columns: all.Columns[:last], Unread: all.Unread}
			for _, row := range all.Rows {
				if slices.Contains(parts[name], row[last]) {
					then.Rows = append(then.Rows, row[:last:last])
				}
			}
			s.Trace.Readings[label][name] = then
		}
	}
	return err
}
