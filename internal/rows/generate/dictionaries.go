package generate

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

const (
	unloadedDictionaries = "FROM system.dictionaries WHERE status = 'NOT_LOADED'"

	// dictionaryUses pairs those with the materialized views that name them, or name a table whose defaults do.
	dictionaryUses = `SELECT DISTINCT d.database, d.name, v.database, v.name FROM (
		SELECT database, name, arrayJoin(arrayMap((x, y) -> x || '.' || y,
			arrayPushBack(loading_dependent_database, database), arrayPushBack(loading_dependent_table, name))) AS mention
		FROM system.tables WHERE engine = 'Dictionary' AND (database, name) IN (SELECT database, name ` + unloadedDictionaries + `)
	) AS d, (
		SELECT database, name, replaceAll(create_table_query, '\x60', '') AS text FROM system.tables WHERE engine = 'MaterializedView'
	) AS v WHERE match(v.text, '\\b' || regexpQuoteMeta(d.mention) || '([^\\w]|$)') ORDER BY 1, 2`
)

// LoadDictionaries loads what the materialized views that are about to be fed would load on first use.
//
// Before 26.8 a load that a view starts can crash the server: the loading thread reports to the
// INSERT's counters, which are freed if the INSERT ends first.
func LoadDictionaries(ctx context.Context, sb *sandbox.Sandbox, isFed func(view ddl.Name) bool) error {
	var unloaded uint64
	if err := sb.Conn.QueryRow(ctx, "SELECT count() "+unloadedDictionaries).Scan(&unloaded); err != nil || unloaded == 0 {
		return err
	}
	rows, err := sb.Conn.Query(ctx, dictionaryUses)
	if err != nil {
		return fmt.Errorf("list the dictionaries that views use: %w", err)
	}
	defer rows.Close()
	var needed []ddl.Name
	for rows.Next() {
		var dictionary, view ddl.Name
		if err := rows.Scan(&dictionary.Database, &dictionary.Object, &view.Database, &view.Object); err != nil {
			return err
		}
		if isFed(view) {
			needed = append(needed, dictionary)
		}
	}
	for _, dictionary := range slices.Compact(needed) {
		// The INSERT meets the same refusal.
		if err := refusal.Ignore(sb.Conn.Exec(ctx, "SYSTEM RELOAD DICTIONARY "+dictionary.SQL())); err != nil {
			return err
		}
	}
	return rows.Err()
}

// loadDictionariesOf does so for the views among some objects.
func loadDictionariesOf(ctx context.Context, sb *sandbox.Sandbox, fed []*schema.Object) error {
	if len(fed) == 0 {
		return nil
	}
	names := schema.Names(fed)
	return LoadDictionaries(ctx, sb, func(view ddl.Name) bool { return slices.Contains(names, view) })
}
