package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
)

// ExecDeduplicated runs an INSERT strictly and with production's deduplication, and reports whether the server discarded
// any block of it. Tables are those that its rows may reach. A plain table's window stands in for a replicated one's.
func (d *Deployment) ExecDeduplicated(ctx context.Context, s source.Statement, tables []ddl.Name) (discarded bool, err error) {
	// The server has one counter for all tables.
	d.deduplicating.Lock()
	defer d.deduplicating.Unlock()
	for _, table := range tables {
		if window := d.DeduplicationWindow(table); window > 0 {
			alter := fmt.Sprintf("ALTER TABLE %s MODIFY SETTING %s = %d", table.SQL(), ddl.PlainWindowSetting, window)
			if err := d.Server.Conn.Exec(ctx, alter); err != nil {
				return false, fmt.Errorf("let %s deduplicate: %s", table, err.Error())
			}
		}
	}
	const countDiscarded = "SELECT toString(sum(value)) FROM system.events WHERE event = 'DuplicatedInsertedBlocks'"
	before, err := d.Server.Strings(ctx, countDiscarded)
	if err != nil {
		return false, err
	}
	settings, err := d.deduplicationSettings(ctx, s)
	if err != nil {
		return false, err
	}
	if err := d.run(ctx, s, manner{checks: Strict, settings: settings}); err != nil {
		return false, err
	}
	after, err := d.Server.Strings(ctx, countDiscarded)
	return err == nil && !slices.Equal(before, after), err
}

// deduplicationSettings undo what the sandbox's profile turns off, unless production's profile or a SET says otherwise.
func (d *Deployment) deduplicationSettings(ctx context.Context, s source.Statement) (ddl.Settings, error) {
	settings := ddl.Settings{{Name: "insert_deduplicate", SQL: "1"}}
	if version := cmp.Or(imitate.Parse(d.Server.Requested), imitate.Parse(d.Server.Version)); version >= imitate.Parse("26.2") {
		settings = settings.With("deduplicate_insert", "'enable'").With("deduplicate_insert_select", "'enable_when_possible'").
			With("deduplicate_blocks_in_dependent_materialized_views", "1")
	}
	for _, setting := range d.Deduplication(step.SessionOf(s).Settings) {
		settings = settings.With(setting.Name, setting.SQL)
	}
	listed, err := d.settingNames(ctx)
	return settings.Without(func(name string) bool { return !slices.Contains(listed, name) }), err
}
