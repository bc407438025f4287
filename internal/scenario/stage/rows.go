package stage

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Read records the rows of some tables.
func Read(label trace.Label, tables []*schema.Object) Event {
	return func(ctx context.Context, s *Stage) (err error) {
		s.Trace.Readings[label], err = s.Rows(ctx, tables)
		return err
	}
}

// Empty leaves the tables of a schema with only the rows that its own statements insert.
func Empty(model *schema.Schema, side *source.Side) Event {
	return func(ctx context.Context, s *Stage) error { return s.Refill(ctx, model, side) }
}

// tablesPerQuery keeps a query of many wide tables within the server's limit on its size.
const tablesPerQuery = 25

// Rows reads the stored columns of some tables.
func (s *Stage) Rows(ctx context.Context, tables []*schema.Object) (compare.Snapshot, error) {
	return s.snapshot(ctx, tables, func(table *schema.Object) string { return table.Name.SQL() })
}

func (s *Stage) snapshot(ctx context.Context, tables []*schema.Object, from func(*schema.Object) string) (compare.Snapshot, error) {
	selections := make([]selection, len(tables))
	for i, table := range tables {
		selections[i] = selection{table, from(table)}
	}
	read, err := s.readAll(ctx, selections)
	all := compare.Snapshot{}
	for i, rows := range read {
		all[tables[i].Name] = rows
	}
	return all, err
}

// selection is some rows of a table. from is what follows FROM in a query for them.
type selection struct {
	*schema.Object
	from string
}

func (s *Stage) readAll(ctx context.Context, selections []selection) ([]compare.Table, error) {
	read := make([]compare.Table, len(selections))
	for start := 0; start < len(selections); start += tablesPerQuery {
		end := min(start+tablesPerQuery, len(selections))
		if err := s.readInto(ctx, read[start:end], selections[start:end]); err != nil {
			return nil, err
		}
	}
	return read, nil
}

// readInto reads tables with one query, which costs much less than one each. Each row ends with its table's number.
func (s *Stage) readInto(ctx context.Context, read []compare.Table, tables []selection) error {
	spellers := make([][]func(string) string, len(tables))
	selects := make([]string, len(tables))
	for i, table := range tables {
		read[i] = compare.Table{}
		var texts []string
		for _, column := range table.Columns {
			if t := chtype.Parse(column.Type); column.Stored() {
				read[i].Columns = append(read[i].Columns, compare.Column{Name: column.Name, Type: column.Type})
				texts, spellers[i] = append(texts, asText(column.Name, t)), append(spellers[i], speller(t))
			}
		}
		texts = append(texts, lex.Quote(strconv.Itoa(i)))
		selects[i] = fmt.Sprintf("SELECT CAST([%s], 'Array(String)') FROM %s", strings.Join(texts, ", "), table.from)
	}
	query := "SELECT * FROM (" + strings.Join(selects, " UNION ALL ") + ") SETTINGS max_threads = 1, query_plan_enable_optimizations = 0"
	rows, err := deploy.Rows[[]string](ctx, s.Server.Conn, query)
	refused, isRefusal := refusal.Of(err)
	switch half := len(tables) / 2; {
	case isRefusal && half > 0:
		return errors.Join(s.readInto(ctx, read[:half], tables[:half]), s.readInto(ctx, read[half:], tables[half:]))
	case isRefusal:
		read[0].Unread, rows = refused.Reason(), nil
	case err != nil:
		return err
	}
	for _, row := range rows {
		i, _ := strconv.Atoi(row[len(row)-1])
		for n, spell := range spellers[i] {
			row[n] = spell(row[n])
		}
		read[i].Rows = append(read[i].Rows, row[:len(row)-1])
	}
	for i := range tables {
		// The server's order depends on its parts.
		slices.SortFunc(read[i].Rows, compare.Order)
	}
	return nil
}

// asText is the expression that reads a column as a String. The server takes long to plan each function, so it has no needless one.
func asText(column string, t *chtype.Type) string {
	value := lex.Ident(column)
	switch t.Family {
	case chtype.Enum:
		var names, numbers []string
		for _, member := range t.Members {
			names, numbers = append(names, lex.Quote(member.Name)), append(numbers, strconv.Itoa(member.Number))
		}
		value = fmt.Sprintf("if(isNull(%s), NULL, transform(toInt16(assumeNotNull(%[1]s)), [%s]::Array(Int16), [%s], %s))",
			value, strings.Join(numbers, ", "), strings.Join(names, ", "), lex.Quote(compare.NoMember))
	case chtype.AggregateState:
		value = "finalizeAggregation(" + value + ")"
	case chtype.DateTime:
		if t.Timezone != "" && t.Timezone != "UTC" {
			value = "toTimeZone(" + value + ", 'UTC')"
		}
	}
	if !t.IsFreeText() {
		value = "toString(" + value + ")"
	}
	if !t.TakesNull() && !t.Is(chtype.AggregateState, chtype.Unknown) {
		return value
	}
	return "ifNull(" + value + ", " + lex.Quote(compare.Null) + ")"
}

var (
	trailingZeros = regexp.MustCompile(`(\d\d:\d\d:\d\d(?:\.\d*[1-9])?)\.?0*\b`)
	midnight      = regexp.MustCompile(`(\d{4}-\d\d-\d\d) 00:00:00([^.]|$)`)
	truthValues   = strings.NewReplacer("true", "1", "false", "0")
)

// speller gives the function that spells a type's values the same in a narrow type and a wide one.
func speller(t *chtype.Type) func(string) string {
	switch {
	case t.Is(chtype.Bool):
		return truthValues.Replace
	case t.Is(chtype.String):
		// A FixedString pads its value, and a message keeps the padding.
		return func(value string) string { return strings.TrimRight(value, "\x00") }
	case slices.ContainsFunc(t.All(), func(inner *chtype.Type) bool { return inner.Is(chtype.DateTime, chtype.Time) }):
		return func(value string) string {
			return midnight.ReplaceAllString(trailingZeros.ReplaceAllString(value, "$1"), "$1$2")
		}
	}
	return func(value string) string { return value }
}
