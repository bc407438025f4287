package readers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/project/appquery"
	"chgate/internal/project/source"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

// The limits on one statement. It runs on a few rows, so only one that makes rows of its own can meet them.
const (
	mostSeconds = 10
	mostRows    = 100_000
)

// overLimitCodes are the server's errors for time, memory and the size of a result.
var overLimitCodes = []int32{159, 160, 241, 396}

// Object reads a view, loads a dictionary or refreshes a refreshable view.
func Object(ctx context.Context, d *deploy.Deployment, o *schema.Object, stored appquery.Stored) (_ Answer, err error) {
	if o.Unrun != "" {
		return Answer{Gap: o.Unrun}, nil
	}
	if o.Refresh != "" {
		defer func() { err = errors.Join(err, refusal.Ignore(d.Server.Exec(ctx, "SYSTEM STOP VIEW "+o.Name.SQL()))) }()
	}
	statements, gap := readingOf(o, stored)
	for _, sql := range statements {
		_, err := send(ctx, d, source.Statement{SQL: sql, Database: "default"}, "")
		if answer, err := answerOf(err); err != nil || !answer.Works() {
			return answer, err
		}
	}
	return Answer{Gap: gap}, nil
}

func readingOf(o *schema.Object, stored appquery.Stored) (statements []string, gap string) {
	name := o.Name.SQL()
	switch {
	case o.Kind == ddl.Dictionary:
		// A loaded dictionary answers from memory, whatever has become of its source.
		statements = []string{"SYSTEM RELOAD DICTIONARY " + name}
		if layout := strings.ToUpper(o.Rest); strings.Contains(layout, "CACHE") || strings.Contains(layout, "DIRECT") {
			statements = append(statements, "SELECT dictHas("+lex.Quote(o.Name.String())+", "+anyKey(o)+")")
		}
		return statements, ""
	case o.Refresh != "":
		return []string{"SYSTEM START VIEW " + name, "SYSTEM REFRESH VIEW " + name, "SYSTEM WAIT VIEW " + name}, ""
	case o.Kind == ddl.View:
		from, gap := From(o, stored)
		if gap != "" {
			return nil, gap
		}
		return []string{"SELECT * FROM " + from}, ""
	}
	// * leaves out the MATERIALIZED and ALIAS columns.
	columns := []string{"*"}
	for _, c := range o.Columns {
		if c.DefaultKind == "MATERIALIZED" || c.DefaultKind == "ALIAS" {
			columns = append(columns, lex.Ident(c.Name))
		}
	}
	return []string{"SELECT " + strings.Join(columns, ", ") + " FROM " + name}, ""
}

// From is what follows FROM in a query that reads an object: its name, with values for a view's parameters.
// The gap says why no such values can be chosen.
func From(o *schema.Object, stored appquery.Stored) (from, gap string) {
	if o.Kind != ddl.View {
		return o.Name.SQL(), ""
	}
	q := appquery.Listed(source.Statement{SQL: o.Query, Database: o.Name.Database})
	if q.Gap != "" {
		return "", q.Gap
	}
	var arguments []string
	for _, argument := range q.Arguments(stored) {
		arguments = append(arguments, lex.Ident(argument.Name)+" = "+argument.Value)
	}
	if len(arguments) == 0 {
		return o.Name.SQL(), ""
	}
	return o.Name.SQL() + "(" + strings.Join(arguments, ", ") + ")", ""
}

// Select runs a query of chgate's own, within the limits of a listed one.
func Select(ctx context.Context, d *deploy.Deployment, sql string) (Answer, error) {
	return rowsOf(ctx, d, source.Statement{SQL: sql, Database: "default"})
}

func rowsOf(ctx context.Context, d *deploy.Deployment, s source.Statement) (Answer, error) {
	rows, err := send(ctx, d, s, "TabSeparatedWithNames")
	answer, err := answerOf(err)
	answer.Rows = compare.ParseTSV(rows)
	return answer, err
}

// anyKey is a key for a dictionary that asks its source only when a key is looked up.
func anyKey(dictionary *schema.Object) string {
	var parts []string
	for _, key := range ddl.KeyParts(dictionary.PrimaryKey) {
		column, _ := dictionary.Column(ddl.Literal(key))
		parts = append(parts, "defaultValueOfTypeName("+lex.Quote(column.Type)+")")
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Query runs an application's statement, whose parameters have been filled in, on a server that holds this side.
func Query(ctx context.Context, d *deploy.Deployment, side *schema.Schema, q appquery.Query) (Answer, error) {
	s := q.Statement
	if s.SQL = q.Runnable(); q.Gap != "" {
		return Answer{Gap: q.Gap}, nil
	}
	var unrun string
	if s.SQL, unrun = d.Query(s); unrun != "" {
		return Answer{Gap: unrun}, nil
	}
	if q.Writes() {
		return write(ctx, d, s, q)
	}
	// The plan needs no rows, so a refusal here is not the fault of the rehearsal's.
	explain := s
	explain.SQL = "EXPLAIN json = 1, indexes = 1, projections = 1 " + s.SQL
	plan, err := send(ctx, d, explain, "TabSeparatedRaw")
	if refused, ok := refusal.Of(err); ok && refused.Code == refusal.UnknownSetting {
		explain.SQL = "EXPLAIN json = 1, indexes = 1 " + s.SQL // a server that is too old to list projections
		plan, err = send(ctx, d, explain, "TabSeparatedRaw")
	}
	planned := err == nil
	// A refusal is taken from the statement itself, which the server then quotes as it was written.
	answer, err := rowsOf(ctx, d, s)
	failsWithoutRows := answer.Refusal != nil && !planned && !q.Guessed
	answer.Unsound = answer.Unsound || failsWithoutRows
	if planned && err == nil {
		answer.Served, err = shortcuts(plan, side)
	}
	return answer, err
}

func write(ctx context.Context, d *deploy.Deployment, s source.Statement, q appquery.Query) (Answer, error) {
	var skipped *refusal.Refusal
	if q.HasData() {
		strict := s
		strict.Settings = append(slices.Clone(s.Settings), "input_format_skip_unknown_fields = 0")
		_, err := send(ctx, d, strict, "")
		if skipped, _ = refusal.Of(err); skipped == nil {
			return answerOf(err)
		}
	}
	_, err := send(ctx, d, s, "")
	answer, err := answerOf(err)
	readsRows := slices.ContainsFunc(lex.Code(s.SQL), func(t lex.Token) bool { return t.Is("SELECT") })
	failsWithoutRows := answer.Refusal != nil && !q.Guessed && !readsRows
	answer.Unsound = answer.Unsound || failsWithoutRows
	answer.Skipped = skipped
	return answer, err
}

// send runs SQL that is fit for the sandbox, in its statement's session. With a format, it gives the result in that.
func send(ctx context.Context, d *deploy.Deployment, s source.Statement, format string) (string, error) {
	session, err := d.Session(ctx, s, deploy.Strict)
	if err != nil {
		return "", err
	}
	settings := clickhouse.Settings{}
	for _, setting := range session.Settings {
		settings[setting.Name] = setting.Value()
	}
	// One thread reads the same rows in the same order each time.
	settings["max_threads"], settings["max_execution_time"], settings["max_result_rows"] = 1, mostSeconds, mostRows
	ctx = clickhouse.Context(sandbox.WithDatabase(ctx, session.Database), clickhouse.WithSettings(settings))
	if format == "" {
		return "", d.Server.Conn.Exec(ctx, s.SQL)
	}
	result, err := d.Server.Conn.QueryFormat(ctx, format, s.SQL)
	if err != nil {
		return "", err
	}
	defer result.Close()
	text, err := io.ReadAll(result)
	return string(text), err
}

// answerOf tells the server's verdict from a failure to ask it.
func answerOf(err error) (Answer, error) {
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok && slices.Contains(overLimitCodes, exception.Code) {
		const why = "it runs past the sandbox's limits on memory, time (%d s) or rows (%d)"
		return Answer{Gap: fmt.Sprintf(why, mostSeconds, mostRows)}, nil
	}
	if refused, ok := refusal.Of(err); ok {
		return Answer{Refusal: refused, Unsound: isUnsound(refused)}, nil
	}
	return Answer{}, err
}
