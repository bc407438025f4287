package deploy

import (
	"context"
	"fmt"

	"chgate/internal/ddl"
	"chgate/internal/schema"
)

// Tables reads the model back without asking the server about views and functions, which is quicker.
func (d *Deployment) Tables(ctx context.Context) (*schema.Schema, error) {
	held, err := d.stored(ctx, storedTables)
	if err != nil {
		return nil, err
	}
	return d.Restore(held), nil
}

const storedTables = "SELECT [toString(uuid), create_table_query] FROM system.tables WHERE database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA')"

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
