package chdb

import (
	"errors"
	"os"
	"slices"
	"strings"

	"chgate/internal/engine/front"
	"chgate/internal/sql/lex"
)

// actAsServer removes what chDB has from being a command-line client, so that a statement
// fares the same here and on a server's HTTP port.
func (r *request) actAsServer(q front.Query) error {
	tokens := q.Code()
	if insert, hasData := q.Insert(tokens); hasData {
		return r.moveDataToFile(insert)
	}
	end := slices.IndexFunc(tokens, func(t lex.Token) bool { return t.Is(";") })
	switch {
	case end == 0, len(tokens) == 0 && scans(r.sql):
		return front.Exception(62, "SYNTAX_ERROR", "Empty query")
	case end >= 0 && slices.ContainsFunc(tokens[end:], func(t lex.Token) bool { return !t.Is(";") }):
		return front.Exception(62, "SYNTAX_ERROR", "Syntax error (Multi-statements are not allowed)")
	case tokens.Find("INTO", "OUTFILE") > 1:
		return front.Exception(358, "INTO_OUTFILE_NOT_ALLOWED", "INTO OUTFILE is not allowed")
	case tokens.At(0).Is("INSERT") && tokens.Find("FROM", "INFILE") >= 0:
		return front.Exception(78, "UNKNOWN_TYPE_OF_QUERY", "Query has infile and was send directly to server")
	}
	r.sql = withoutTestHints(r.sql)
	return nil
}

func scans(sql string) bool {
	_, err := lex.Scan(sql)
	return err == nil
}

// withoutTestHints disarms comments such as "-- { serverError 60 }", on which chDB hides the error.
func withoutTestHints(sql string) string {
	tokens, _ := lex.Scan(sql) // the engine reports any fault
	var edits []lex.Edit
	for _, t := range tokens {
		if t.Kind == lex.Comment {
			edits = append(edits, lex.Edit{Pos: t.Pos, End: t.End(), Text: strings.ReplaceAll(t.Text, "{", "(")})
		}
	}
	return lex.Apply(sql, edits)
}

// moveDataToFile keeps an INSERT's data whole. chDB ends inline data at a blank line, and
// runs the rest as SQL.
func (r *request) moveDataToFile(insert front.Insert) error {
	head, format := insert.Head, len(insert.Head)-2
	file, err := os.CreateTemp("", "insert")
	if err != nil {
		return err
	}
	r.dataFile = file.Name()
	_, err = file.WriteString(insert.Data)

	clause := head[format].Pos
	if i := head.From(3).Find("SETTINGS"); i >= 0 && !head[i+2].Is(".") {
		clause = head[i+3].Pos
	}
	r.sql = r.sql[:clause] + " FROM INFILE " + lex.Quote(r.dataFile) + " " + r.sql[clause:head[format+1].End()]
	return errors.Join(err, file.Close())
}
