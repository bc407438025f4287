package stored

import (
	"context"
	"fmt"
	"time"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/parts"
	"chgate/internal/model/schema"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/generate"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// findEarlyExpiries sets the expiry that old parts keep against their table's TTL, on the rows that the steps have left.
// The server drops a part whose stored expiry has passed without looking at its rows, and likewise a column of one.
func (w *watch) findEarlyExpiries(ctx context.Context, s *stage.Stage) error {
	c := w.plan.Change
	after := parts.After(c, w.past)
	for _, followed := range c.Timeline.Tables() {
		table := c.Head.Get(followed.Name)
		if table == nil || followed.Dropped != timeline.Never || !table.IsMergeTree() || s.Failed(c.Pipelines.Of(table.Name)) {
			continue
		}
		for _, kept := range after[followed].Expiries {
			early, err := earlyExpiry(ctx, s, table, kept)
			if err != nil {
				return err
			}
			if early.By > 0 && kept.Step != timeline.Never {
				w.early = append(w.early, early)
				break
			}
		}
	}
	return nil
}

func earlyExpiry(ctx context.Context, s *stage.Stage, table *schema.Object, kept parts.Expiry) (EarlyExpiry, error) {
	early := EarlyExpiry{Table: table.Name, Expiry: kept, Declared: table.TTL}
	if kept.Column != "" {
		column, _ := table.Column(kept.Column)
		early.Declared = column.TTL
	}
	old, now := momentOfAllRows(kept.TTL), momentOfAllRows(early.Declared)
	if old == "" || now == "" {
		return early, nil
	}
	query := fmt.Sprintf("SELECT toInt64(max(toInt64(toDateTime64(%s, 0)) - toInt64(toDateTime64(%s, 0)))) "+
		"FROM %s HAVING count() > 0", now, old, table.Name.SQL())
	seconds, err := deploy.Rows[int64](ctx, s.Server.Conn, query)
	if len(seconds) > 0 {
		early.By = time.Duration(seconds[0]) * time.Second
	} else {
		// The table has no rows here, or has lost a column that the old TTL names.
		early.By = generate.Retention(now) - generate.Retention(old)
	}
	return early, refusal.Ignore(err)
}

// momentOfAllRows is when a TTL deletes a row whatever it holds, or empty. The server judges any other rule row by row,
// and by the table's current TTL.
func momentOfAllRows(ttl string) string {
	for _, rule := range ddl.TTLRules(ttl) {
		if rule.Deletes && !rule.Groups && rule.Where == "" {
			return rule.Moment
		}
	}
	return ""
}
