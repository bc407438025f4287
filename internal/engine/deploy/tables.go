package deploy

import (
	"context"
	"fmt"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Tables reads the model back without asking the server about views and functions, which is quicker.
// Given names, it may leave out all other objects.
func (d *Deployment) Tables(ctx context.Context, only ...ddl.Name) (*schema.Schema, error) {
	query := storedTables
	if len(only) > 0 {
		names := make([]string, len(only))
		for i, name := range only {
			names[i] = lex.Quote(name.Object)
		}
		query += " AND name IN (" + strings.Join(names, ", ") + ")"
	}
	held, err := d.stored(ctx, query)
	if err != nil {
		return nil, err
	}
	return d.Restore(held), nil
}

const (
	isUsers      = "database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA')"
	storedTables = "SELECT [toString(uuid), create_table_query] FROM system.tables WHERE " + isUsers
)

// definition is the CREATE that the server stores for a table, if it has one. It parses each that it is asked for.
func (d *Deployment) definition(ctx context.Context, table ddl.Name) (string, error) {
	stored, err := d.Server.Strings(ctx, fmt.Sprintf("SELECT create_table_query FROM system.tables WHERE database = %s AND name = %s",
		lex.Quote(table.Database), lex.Quote(table.Object)))
	return strings.Join(stored, ""), err
}

// stored parses the definitions that a query lists, each after its UUID.
func (d *Deployment) stored(ctx context.Context, query string) ([]*ddl.Object, error) {
	rows, err := Rows[[]string](ctx, d.Server.Conn, query)
	if err != nil {
		return nil, fmt.Errorf("read the schema back: %w", err)
	}
	stored := make([]ddl.Stored, len(rows))
	for i, row := range rows {
		stored[i] = ddl.Stored{UUID: row[0], SQL: row[1]}
	}
	return ddl.ParseStored(stored), nil
}
