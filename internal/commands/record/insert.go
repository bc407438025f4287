package record

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/engine/deploy"
	"chgate/internal/engine/front"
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
	q := front.Query{Database: st.Source.Database, Settings: session.Settings}
	if prepared := r.deployment.Prepare(st.Source); !prepared.SyntaxOnly {
		q.SQL, q.Format = prepared.Run+"\n"+insert.Data, "Null"
		if _, err := r.server(ctx, q); err != nil {
			return asRefusal(err)
		}
	}
	if insert.Data == "" {
		return nil
	}
	r.sent, st.rows = append(r.sent, st), &insertedRows{}
	st.rows.unwritable = st.rows.read(ctx, r.server, q, st, insert)
	return nil
}

// asRefusal turns the text of a server's exception into the error that a deployment gives.
func asRefusal(err error) error {
	code, message := front.Code(err)
	if code == 0 {
		return err
	}
	return refusal.Classify(&clickhouse.Exception{Code: int32(code), Message: strings.TrimPrefix(message, "DB::Exception: ")})
}

var (
	textFormat = regexp.MustCompile(`(?i)^(JSON|NDJSON|CSV|TSV|TabSeparated|TSKV)`)
	// misread matches what would end inline data early in a file, or be taken for a variable.
	misread = regexp.MustCompile(`(?m)[\x00\r]|^[ \t]*$|;[ \t]*$|\$\{|\{\{`)
	// selfNaming matches the formats that name each value's column.
	selfNaming = regexp.MustCompile(`(?i)^(Native|Parquet|Arrow.*|ORC|Avro|TSKV|NDJSON|.*WithNamesAndTypes|` +
		`JSON(Lines|Columns|(Strings|Object)?EachRow)?|(CSV|TSV|TabSeparated|JSONCompactEachRow)WithNames)$`)
)

// read has the server read the data again: for the columns that it names, and to spell it as SQL if it is no plain text.
func (rows *insertedRows) read(ctx context.Context, server front.Backend, q front.Query, st *sent, insert front.Insert) error {
	text := strings.TrimSuffix(insert.Data, "\n")
	rows.statement = st.Source.SQL + "\n" + text
	isPlainText := textFormat.MatchString(insert.Format()) && utf8.ValidString(text) && !misread.MatchString(text)
	format, data := lex.Quote(insert.Format()), "unhex('"+hex.EncodeToString([]byte(insert.Data))+"')"
	all, err := front.Describe(ctx, server, q, st.Object.SQL())
	_, listed := front.Target(st.Stmt.Tokens)
	if len(listed) == 0 && selfNaming.MatchString(insert.Format()) {
		// Where the server cannot guess the data's structure, it counts as filling every column.
		own, _ := front.Describe(ctx, server, q, fmt.Sprintf("format(%s, %s)", format, data))
		for _, column := range own {
			if slices.ContainsFunc(all, func(c front.Described) bool { return c.Name == column.Name }) {
				rows.named = append(rows.named, column.Name)
			}
		}
		listed = rows.named
	}
	if isPlainText {
		return nil
	}
	columns, unknown := front.Inserted(all, listed)
	if err := cmp.Or(err, unknown); err != nil {
		return err
	}
	var names, structure []string
	for _, column := range columns {
		names = append(names, lex.Ident(column.Name))
		structure = append(structure, lex.Ident(column.Name)+" "+column.Type)
	}
	q.SQL = fmt.Sprintf("SELECT * FROM format(%s, %s, %s)", format, lex.Quote(strings.Join(structure, ", ")), data)
	values, err := asValues(ctx, server, q)
	rows.statement = fmt.Sprintf("INSERT INTO %s (%s) VALUES\n    %s",
		st.Object.SQL(), strings.Join(names, ", "), strings.Join(values, ",\n    "))
	return err
}

// asValues gives each row of a query as it would stand after VALUES.
func asValues(ctx context.Context, server front.Backend, q front.Query) ([]string, error) {
	q.Format = "Values"
	result, err := server(ctx, q)
	var rows []string
	for _, row := range lex.Code(string(result)).List() {
		rows = append(rows, escapeBinary(row.String()))
	}
	return rows, err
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
