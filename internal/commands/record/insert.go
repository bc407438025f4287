package record

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/engine/deploy"
	"chgate/internal/engine/front"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// insertedRows is the data of an INSERT … FORMAT.
type insertedRows struct {
	// statement is the whole INSERT, as a file can hold it.
	statement string
	// unwritable, if set, says why no file can.
	unwritable error
	// named are the columns that the data names itself, in a format that does.
	named []string
}

// insert runs an INSERT … FORMAT. The adapter sees all of it but the data.
func (r *recorder) insert(ctx context.Context, st *sent, insert front.Insert) error {
	session, err := r.deployment.Session(ctx, st.Source, deploy.Strict)
	if err != nil {
		return err
	}
	run := func(sql, format string) ([]byte, error) {
		result, err := r.server(ctx, front.Query{SQL: sql, Database: st.Source.Database, Settings: session.Settings, Format: format})
		return result, asRefusal(err)
	}
	if prepared := r.deployment.Prepare(st.Source); !prepared.SyntaxOnly {
		if _, err := run(prepared.Run+"\n"+insert.Data, "Null"); err != nil {
			return err
		}
	}
	if insert.Data == "" {
		return nil
	}
	data := insertedData{Insert: insert, table: st.Object, listed: listedColumns(st), run: run}
	st.rows = &insertedRows{statement: st.Source.SQL + "\n" + strings.TrimSuffix(insert.Data, "\n")}
	if err = data.readColumns(); err == nil && !fitsInFile(insert) {
		st.rows.statement, err = data.asValues()
	}
	r.sent, st.rows.named, st.rows.unwritable = append(r.sent, st), data.named, err
	return nil
}

// asRefusal turns the text of a server's exception into the error that a deployment gives.
func asRefusal(err error) error {
	if err == nil {
		return nil
	}
	code, message := front.Code(err)
	if code == 0 {
		return err
	}
	return refusal.Classify(&clickhouse.Exception{Code: int32(code), Message: strings.TrimPrefix(message, "DB::Exception: ")})
}

func listedColumns(st *sent) []string {
	var names []string
	if body := st.Stmt.Body; body.At(0).Is("(") {
		for _, item := range body.Inside(0).List() {
			names = append(names, ddl.Literal(item.String()))
		}
	}
	return names
}

var (
	textFormat = regexp.MustCompile(`(?i)^(JSON|NDJSON|CSV|TSV|TabSeparated|TSKV)`)
	// misread matches what would end inline data early in a file, or be taken for a variable.
	misread = regexp.MustCompile(`(?m)[\x00\r]|^[ \t]*$|;[ \t]*$|\$\{|\{\{`)
	// selfNaming matches the formats that name each value's column.
	selfNaming = regexp.MustCompile(`(?i)^(Native|Parquet|Arrow.*|ORC|Avro|TSKV|NDJSON|JSON(Lines|Columns|(Strings|Object)?EachRow)?|.*WithNamesAndTypes|(CSV|TSV|TabSeparated|JSONCompactEachRow)WithNames)$`)
)

func fitsInFile(insert front.Insert) bool {
	return textFormat.MatchString(insert.Format()) && utf8.ValidString(insert.Data) && !misread.MatchString(strings.TrimSuffix(insert.Data, "\n"))
}

// insertedData has the server read the data of an INSERT again.
type insertedData struct {
	front.Insert
	table  ddl.Name
	listed []string
	run    func(sql, format string) ([]byte, error)

	// columns are those that the data fills, and named their names if the data has them.
	columns []describedColumn
	named   []string
}

type describedColumn struct {
	Name, Type  string
	DefaultKind string `json:"default_type"`
}

func (d *insertedData) describe(what string) (columns []describedColumn, err error) {
	result, err := d.run("DESCRIBE TABLE "+what, "JSONEachRow")
	for line := range strings.Lines(string(result)) {
		var column describedColumn
		if err := json.Unmarshal([]byte(line), &column); err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, err
}

// source is a table function that gives the rows. Structure is empty, or the columns as a string literal.
func (d *insertedData) source(structure ...string) string {
	arguments := slices.Concat([]string{lex.Quote(d.Format())}, structure, []string{"unhex('" + hex.EncodeToString([]byte(d.Data)) + "')"})
	return "format(" + strings.Join(arguments, ", ") + ")"
}

func (d *insertedData) readColumns() error {
	all, err := d.describe(d.table.SQL())
	if err != nil {
		return err
	}
	names := d.listed
	if len(names) == 0 && selfNaming.MatchString(d.Format()) {
		// Where the server cannot guess the data's structure, it counts as filling every column.
		own, _ := d.describe(d.source())
		for _, column := range own {
			if slices.ContainsFunc(all, func(c describedColumn) bool { return c.Name == column.Name }) {
				d.named = append(d.named, column.Name)
			}
		}
		names = d.named
	}
	if len(names) == 0 {
		d.columns = slices.DeleteFunc(all, func(c describedColumn) bool { return c.DefaultKind != "" && c.DefaultKind != "DEFAULT" })
	}
	for _, name := range names {
		if i := slices.IndexFunc(all, func(c describedColumn) bool { return c.Name == name }); i >= 0 {
			d.columns = append(d.columns, all[i])
		}
	}
	return nil
}

// asValues is the INSERT with its rows as SQL.
func (d *insertedData) asValues() (string, error) {
	var names, structure []string
	for _, column := range d.columns {
		names, structure = append(names, lex.Ident(column.Name)), append(structure, lex.Ident(column.Name)+" "+column.Type)
	}
	values, err := d.run("SELECT * FROM "+d.source(lex.Quote(strings.Join(structure, ", "))), "Values")
	if err != nil {
		return "", err
	}
	var rows []string
	for _, row := range lex.Code(string(values)).List() {
		rows = append(rows, escapeBinary(row.String()))
	}
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES\n    %s", d.table.SQL(), strings.Join(names, ", "), strings.Join(rows, ",\n    ")), nil
}

// escapeBinary is for SQL that has such bytes only inside its strings.
func escapeBinary(sql string) string {
	var out strings.Builder
	for len(sql) > 0 {
		char, size := utf8.DecodeRuneInString(sql)
		if char < ' ' || char == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02X`, sql[0])
		} else {
			out.WriteString(sql[:size])
		}
		sql = sql[size:]
	}
	return out.String()
}
