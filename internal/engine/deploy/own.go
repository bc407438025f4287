package deploy

import (
	"context"

	"chgate/internal/project/source"
)

// ExecOwn runs statements of chgate's own, which the ledger does not follow. They may use whatever type a schema has.
func (d *Deployment) ExecOwn(ctx context.Context, statements ...string) error {
	session, err := d.Session(ctx, source.Statement{}, Lenient)
	for _, sql := range statements {
		if err == nil {
			err = session.Exec(ctx, d.Server, sql)
		}
	}
	return err
}
