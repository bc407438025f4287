package live

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// A ledger is the table in which a migration tool records what it has run. No schema declares it, and a tool that
// has lost its ledger runs every migration again.

func (d *definition) isLedger() bool { return migration.IsLedger(d.Name.Object) }

// maxLedgerRows is far more than any tool records.
const maxLedgerRows = 100_000

var (
	ledgerName   = regexp.MustCompile(`(?i)migra|schema|version|revision|change_?(log|set)|ledger|history|meta|lock|patch`)
	ledgerColumn = regexp.MustCompile(`(?i)migra|version|revision|checksum|md5|hash|applied|installed|executed|dirty|script|^file`)
)

// mayBeLedger reports whether a table could be the ledger of a tool that chgate does not know: its name or a column's
// is one that such tools use, no view is attached to it, and it is small. To keep a table by mistake loses nothing.
func (c *Comparison) mayBeLedger(ctx context.Context, d *definition) (bool, error) {
	hasLedgerColumn := slices.ContainsFunc(d.Columns, func(c ddl.Column) bool { return ledgerColumn.MatchString(c.Name) })
	if d.Kind != ddl.Table || !ledgerName.MatchString(d.Name.Object) && !hasLedgerColumn {
		return false, nil
	}
	for _, view := range c.catalog.objects {
		if view.Target == d.Name || view.Trigger() == d.Name {
			return false, nil
		}
	}
	if !d.IsMergeTree() {
		return true, nil
	}
	rows, err := c.server.text(ctx, fmt.Sprintf("SELECT toString(ifNull(total_rows, 0)) FROM system.tables "+
		"WHERE database = %s AND name = %s", lex.Quote(d.Name.Database), lex.Quote(d.Name.Object)))
	return number(rows) <= maxLedgerRows, err
}
