package readers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Misreading is what the head makes of rows that were encoded for the base: it refuses them, or reads another value.
type Misreading struct {
	Table   ddl.Name
	Format  string
	Refusal *refusal.Refusal
	// Column is the first that is misread, or else the first that differs. Sent and Read are one of its values.
	Column, Sent, Read string
}

// batchRows are enough for a shift by a few bytes to show.
const batchRows = 3

// sendAsBefore has the server encode rows in a listed INSERT's format with the base's columns, and parse them with the
// head's. Formats such as RowBinary and CSV carry no types or no names, so a running client notices no change.
func (r Round) sendAsBefore(ctx context.Context, d *deploy.Deployment, u *Use) error {
	batch, isBatch := u.Batch()
	before, after := r.base.Get(batch.Table), r.head.Get(batch.Table)
	if !isBatch || !u.InBase || !u.Was.Works() || !u.Is.Works() || before == nil || after == nil {
		return nil
	}
	sent, taken := columnsOf(before, batch.Columns), columnsOf(after, batch.Columns)
	if len(sent) == 0 || len(taken) == 0 || structure(sent) == structure(taken) {
		return nil
	}
	s := u.Statement
	// Misread bytes may pass for the length of a string that would fill the memory.
	s.Settings = append(slices.Clone(s.Settings),
		"format_binary_max_string_size = 1000000", "format_binary_max_array_size = 10000")
	for _, setting := range batch.Settings {
		s.Settings = append(s.Settings, ddl.Settings{setting}.String())
	}
	data, err := encode(ctx, d, s, sent, batch.Format)
	if err != nil || data == "" {
		// The server cannot write every format that it reads.
		return refusal.Ignore(err)
	}
	var names, meant []string
	for _, column := range taken {
		former := after.FormerColumn(column.Name)
		if slices.ContainsFunc(sent, func(c ddl.Column) bool { return c.Name == former }) {
			names = append(names, lex.Ident(column.Name))
			meant = append(meant, fmt.Sprintf("CAST(%s, %s)", lex.Ident(former), lex.Quote(column.Type)))
		}
	}
	parse := func(list []string, columns []ddl.Column) (Answer, error) {
		s.SQL = fmt.Sprintf("SELECT %s FROM format(%s, %s, unhex('%x'))",
			strings.Join(list, ", "), lex.Ident(batch.Format), lex.Quote(structure(columns)), data)
		return rowsOf(ctx, d, s)
	}
	want, err := parse(meant, sent)
	if err != nil || !want.Works() {
		// A value that the new type cannot hold is refused in any format, and the traffic shows that.
		return err
	}
	got, err := parse(names, taken)
	if misread := misreading(want, got); misread != nil {
		misread.Table, misread.Format = batch.Table, batch.Format
		differs := func(c ddl.Column) bool { return !slices.Contains(sent, c) }
		if i := slices.IndexFunc(taken, differs); misread.Column == "" && i >= 0 {
			misread.Column = taken[i].Name
		}
		u.Misread = misread
	}
	return err
}

// columnsOf are those that an INSERT fills, with only their names and types. It gives none if a listed one is missing.
func columnsOf(table *schema.Object, listed []string) []ddl.Column {
	var columns []ddl.Column
	for _, c := range table.Columns {
		if len(listed) == 0 && (c.DefaultKind == "" || c.DefaultKind == "DEFAULT") {
			columns = append(columns, ddl.Column{Name: c.Name, Type: c.Type})
		}
	}
	for _, name := range listed {
		c, has := table.Column(name)
		if !has {
			return nil
		}
		columns = append(columns, ddl.Column{Name: c.Name, Type: c.Type})
	}
	return columns
}

func structure(columns []ddl.Column) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = lex.Ident(c.Name) + " " + c.Type
	}
	return strings.Join(items, ", ")
}

// encode gives a few everyday rows with these columns, in a format.
func encode(
	ctx context.Context, d *deploy.Deployment, s source.Statement, columns []ddl.Column, format string,
) (_ string, err error) {
	table := &ddl.Object{Kind: ddl.Table, Name: ddl.Name{Database: "default", Object: "chgate_batch"}, Columns: columns}
	if err := d.ExecOwn(ctx, "CREATE TABLE "+table.Name.SQL()+" ("+structure(columns)+") ENGINE = Memory"); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, d.Server.Exec(ctx, "DROP TABLE "+table.Name.SQL())) }()
	rows := generate.Seeding{Table: table, Clock: generate.Now, Ordinary: batchRows}
	if _, err := generate.Store(ctx, d.Server.Sandbox, rows); err != nil {
		return "", err
	}
	s.SQL = "SELECT * FROM " + table.Name.SQL()
	return send(ctx, d, s, format)
}

// misreading compares the rows that were meant with those that were read, and gives nil if they agree.
func misreading(want, got Answer) *Misreading {
	if got.Refusal != nil {
		return &Misreading{Refusal: got.Refusal}
	}
	meant, read := want.Rows.Rounded().Rows, got.Rows.Rounded().Rows
	for i, row := range meant[:min(len(meant), len(read))] {
		for n, value := range row {
			if read[i][n] != value {
				return &Misreading{Column: got.Rows.Columns[n].Name, Sent: value, Read: strings.ToValidUTF8(read[i][n], "?")}
			}
		}
	}
	return nil
}
