package indexes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// edges lie on either side of a new year, of a new week, and of a new month in summer time. The server reads them in
// each column's own zone.
var edges = []string{
	"2039-12-31 23:59:59", "2040-01-01 00:00:00", "2040-01-01 23:59:59", "2040-01-02 00:00:00",
	"2039-06-30 23:59:59", "2039-07-01 00:00:00",
}

// mostSingleRows bounds the seeds that get a part each.
const mostSingleRows = 16

// seed fills the base's table, and then stores some of its rows again, each in a part of its own.
func seed(ctx context.Context, s *stage.Stage, c *change.Change, one suspect) error {
	table := one.origin
	rows := seeding.Into(c.Base, table, generate.Now)
	rows.Takes, rows.Givens = seeds.NoExtremes, generate.GivensOf(c)
	if _, err := generate.Store(ctx, s.Server.Sandbox, rows); err != nil {
		return err
	}
	var names, atEdge, changed []string
	for _, column := range table.Columns {
		if !column.Stored() {
			continue
		}
		name, value := lex.Ident(column.Name), lex.Ident(column.Name)
		if slices.Contains(one.changedColumns(), column.Name) {
			changed = append(changed, name)
			if chtype.Parse(column.Type).Is(chtype.DateTime) {
				value = "CAST(chgate_edge, " + lex.Quote(column.Type) + ")"
			}
		}
		names, atEdge = append(names, name), append(atEdge, value)
	}
	all := strings.Join(names, ", ")
	// One row for each value of the changed columns, such as each member of an enum. A changed ALIAS shows in any row.
	selects := []string{fmt.Sprintf("SELECT %s FROM %s LIMIT 1 BY %s LIMIT %d",
		all, table.Name.SQL(), strings.Join(append(changed, "'all'"), ", "), mostSingleRows)}
	if !slices.Equal(names, atEdge) {
		for _, edge := range edges {
			selects = append(selects, fmt.Sprintf("WITH '%s' AS chgate_edge SELECT %s FROM %s LIMIT 1",
				edge, strings.Join(atEdge, ", "), table.Name.SQL()))
		}
	}
	for _, query := range selects {
		const rowByRow = "insert_allow_materialized_columns = 1, max_block_size = 1, " +
			"min_insert_block_size_rows = 1, min_insert_block_size_bytes = 1"
		err := s.Server.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) %s SETTINGS %s", table.Name.SQL(), all, query, rowByRow))
		if refusal.Ignore(err) != nil {
			return err
		}
	}
	return nil
}

// seedAndMerge stores the same rows twice in a head's table, and has a merge fold them.
func seedAndMerge(ctx context.Context, s *stage.Stage, c *change.Change, table *schema.Object) error {
	rows := seeding.Into(c.Head, table, generate.Now)
	rows.Ordinary = 3
	for range 2 {
		if _, err := generate.Store(ctx, s.Server.Sandbox, rows); err != nil {
			return err
		}
	}
	return refusal.Ignore(s.Server.Exec(ctx, "OPTIMIZE TABLE "+table.Name.SQL()+" FINAL"))
}
