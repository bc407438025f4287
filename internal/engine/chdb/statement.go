package chdb

import (
	"errors"
	"os"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// actAsServer removes what chDB has from being a command-line client, so that a statement
// fares the same here and on a server's HTTP port.
func (r *request) actAsServer() error {
	tokens := beforeData(r.sql)
	if format := dataFormat(tokens); format >= 0 && tokens.Find("FROM", "INFILE") < 0 {
		return r.moveDataToFile(tokens, format)
	}
	end := slices.IndexFunc(tokens, func(t lex.Token) bool { return t.Is(";") })
	switch {
	case end == 0, len(tokens) == 0 && scans(r.sql):
		return exception(62, "SYNTAX_ERROR", "Empty query")
	case end >= 0 && slices.ContainsFunc(tokens[end:], func(t lex.Token) bool { return !t.Is(";") }):
		return exception(62, "SYNTAX_ERROR", "Syntax error (Multi-statements are not allowed)")
	case tokens.Find("INTO", "OUTFILE") > 1:
		return exception(358, "INTO_OUTFILE_NOT_ALLOWED", "INTO OUTFILE is not allowed")
	case tokens.At(0).Is("INSERT") && tokens.Find("FROM", "INFILE") >= 0:
		return exception(78, "UNKNOWN_TYPE_OF_QUERY", "Query has infile and was send directly to server")
	}
	r.sql = withoutTestHints(r.sql)
	return nil
}

// beforeData gives a statement's tokens. Those of an INSERT end with the name of its format, since its data is no SQL.
func beforeData(sql string) lex.Tokens {
	var tokens lex.Tokens
	for t, _ := lex.After(sql, 0); t.Kind != lex.None; t, _ = lex.After(sql, t.End()) {
		if t.Kind == lex.Comment {
			continue
		}
		if tokens = append(tokens, t); tokens.At(len(tokens)-2).Is("FORMAT") && dataFormat(tokens) >= 0 {
			break
		}
	}
	return tokens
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

// dataFormat is the index of the keyword in INSERT … FORMAT name, where data follows, or -1.
func dataFormat(tokens lex.Tokens) int {
	if !tokens.At(0).Is("INSERT") {
		return -1
	}
	// From 3 on, since the table itself may be called "format".
	for i := 3; i < len(tokens); i = tokens.Close(i) + 1 {
		switch t := tokens[i]; {
		case tokens[i-1].Is(".", "TABLE"):
		case t.Is("VALUES", "SELECT", "WITH", ";"):
			return -1
		case t.Is("FORMAT") && tokens.At(i+1).Kind == lex.Word:
			return i
		}
	}
	return -1
}

// moveDataToFile keeps an INSERT's data whole. chDB ends inline data at a blank line, and
// runs the rest as SQL.
func (r *request) moveDataToFile(head lex.Tokens, format int) error {
	end := head[format+1].End()
	// The data starts after any spaces and one line break.
	data := strings.TrimLeft(r.sql[end:], " \t\f")
	data = strings.TrimPrefix(strings.TrimPrefix(data, "\r"), "\n")
	file, err := os.CreateTemp("", "insert")
	if err != nil {
		return err
	}
	r.dataFile = file.Name()
	_, err = file.WriteString(data)

	clause := head[format].Pos
	if i := head.From(3).Find("SETTINGS"); i >= 0 && !head[i+2].Is(".") {
		clause = head[i+3].Pos
	}
	r.sql = r.sql[:clause] + " FROM INFILE " + lex.Quote(r.dataFile) + " " + r.sql[clause:end]
	return errors.Join(err, file.Close())
}
