package stage

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/schema"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/survival"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// MaxFollowed is how many rows of a table can be compared. A reading with more is cut short.
const MaxFollowed = 5000

var limit = " LIMIT " + strconv.Itoa(MaxFollowed+1)

// Readings reads tables as they are and as merges will leave them. FINAL merges as it reads, so the parts stay as they
// are for the steps to come. A TTL acts as it would at the scenario's clock: the server works out what it has passed.
func (s *Stage) Readings(ctx context.Context, tables []*schema.Object) ([]survival.Reading, error) {
	readings := make([]survival.Reading, len(tables))
	var selections []selection
	var into []*compare.Table
	for i, table := range tables {
		r := &readings[i]
		r.Table = table
		add := func(rows *compare.Table, from string) {
			selections = append(selections, selection{table, from + limit})
			into = append(into, rows)
		}
		name, expired := table.Name.SQL(), s.expired(table.TTL)
		add(&r.Stored, s.unexpired(table, name))
		if table.Folds() {
			add(&r.Merged, s.merged(table))
		}
		if expired != "" {
			add(&r.Expired, name+" WHERE "+expired)
		}
	}
	read, err := s.readAll(ctx, selections)
	if err != nil {
		return nil, err
	}
	for i, rows := range read {
		*into[i] = rows
	}
	for i, r := range readings {
		if !r.Table.Folds() {
			readings[i].Merged = r.Stored
		}
	}
	return readings, nil
}

// MergedRows reads tables only as merges will leave them.
func (s *Stage) MergedRows(ctx context.Context, tables []*schema.Object) (compare.Snapshot, error) {
	return s.snapshot(ctx, tables, func(table *schema.Object) string { return s.merged(table) + limit })
}

func (s *Stage) merged(table *schema.Object) string {
	if table.Folds() {
		return s.unexpired(table, table.Name.SQL()+" FINAL")
	}
	return s.unexpired(table, table.Name.SQL())
}

func (s *Stage) expired(ttl string) string {
	clock := s.Setup.clock()
	return ddl.Expired(adapt.Frozen(ttl, clock), fmt.Sprintf("toDateTime(%d)", clock.Unix()))
}

// unexpired is a subquery for the rows and the values of a table that no TTL has passed.
func (s *Stage) unexpired(table *schema.Object, from string) string {
	var columns []string
	hasTTL := false
	for _, column := range table.Columns {
		name := lex.Ident(column.Name)
		if expired := s.expired(column.TTL); expired != "" {
			name = fmt.Sprintf("if(%s, defaultValueOfTypeName(%s), %s) AS %[3]s", expired, lex.Quote(column.Type), name)
			hasTTL = true
		}
		if column.Stored() {
			columns = append(columns, name)
		}
	}
	if expired := s.expired(table.TTL); expired != "" {
		from += " WHERE NOT (" + expired + ")"
	}
	if !hasTTL {
		return from
	}
	return "(SELECT " + strings.Join(columns, ", ") + " FROM " + from + ")"
}

// Expire deletes the rows that some readings found past their table's TTL, as production's merges do,
// so that no later step finds them.
func (s *Stage) Expire(ctx context.Context, readings []survival.Reading) error {
	for _, r := range readings {
		if len(r.Expired.Rows) == 0 {
			continue
		}
		err := s.Server.Exec(ctx, "ALTER TABLE "+r.Table.Name.SQL()+" DELETE WHERE "+s.expired(r.Table.TTL))
		if refusal.Ignore(err) != nil {
			return err
		}
	}
	return nil
}

// Refresh runs a refreshable view once. The error is a *refusal.Refusal if its query fails.
func (s *Stage) Refresh(ctx context.Context, view ddl.Name) error {
	var err error
	for _, command := range []string{"START", "REFRESH", "WAIT"} {
		if err == nil {
			err = s.Server.Exec(ctx, "SYSTEM "+command+" VIEW "+view.SQL())
		}
	}
	if stopErr := s.Server.Exec(ctx, "SYSTEM STOP VIEW "+view.SQL()); err == nil {
		return stopErr
	}
	return err
}
