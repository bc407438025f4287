package front

import (
	"regexp"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Query is one statement, with all that its client and its session have set for it.
type Query struct {
	// SQL ends with the data of an INSERT, which may be binary.
	SQL      string
	Database string
	// Settings include the values of {name:Type} parameters, as param_name.
	Settings ddl.Settings
	// Format is that of the result, unless the SQL names one.
	Format string
	// Revision is the one of the Native format that an HTTP client asks for, if any.
	Revision string
	// Session names a session that has temporary tables, which the backend must keep for it.
	Session string
}

// Insert is an INSERT … FORMAT name, cut where its data starts.
type Insert struct {
	// Head ends with the keyword FORMAT and the name.
	Head lex.Tokens
	Data string
}

// Format is the name of the data's format.
func (i Insert) Format() string { return i.Head[len(i.Head)-1].Text }

// Code gives the statement's tokens. Those of an INSERT end with the name of its format, since its data is no SQL.
func (q Query) Code() lex.Tokens {
	var tokens lex.Tokens
	for t, _ := lex.After(q.SQL, 0); t.Kind != lex.None; t, _ = lex.After(q.SQL, t.End()) {
		if t.Kind == lex.Comment {
			continue
		}
		if tokens = append(tokens, t); tokens.At(len(tokens)-2).Is("FORMAT") && hasData(tokens) {
			break
		}
	}
	return tokens
}

// Insert cuts a statement, given its Code. It reports false for any but an INSERT whose data follows a FORMAT.
func (q Query) Insert(code lex.Tokens) (Insert, bool) {
	if !hasData(code) || code.Find("FROM", "INFILE") >= 0 {
		return Insert{}, false
	}
	// The data starts after any spaces and one line break.
	data := strings.TrimLeft(q.SQL[code[len(code)-1].End():], " \t\f")
	return Insert{Head: code, Data: strings.TrimPrefix(strings.TrimPrefix(data, "\r"), "\n")}, true
}

func hasData(tokens lex.Tokens) bool {
	source := rowSource(tokens)
	return source >= 0 && tokens.At(source).Is("FORMAT")
}

// rowSource is the index of the word that starts an INSERT's rows, or the number of tokens if it has none.
// For any other statement it is -1.
func rowSource(tokens lex.Tokens) int {
	if !tokens.At(0).Is("INSERT") {
		return -1
	}
	// From 3 on, since the table itself may be called "format".
	for i := 3; i < len(tokens); i = tokens.Close(i) + 1 {
		switch t := tokens[i]; {
		case tokens[i-1].Is(".", "TABLE"):
		case t.Is("VALUES", "SELECT", "WITH", ";"),
			t.Is("(") && tokens.At(i+1).Is("SELECT", "WITH"),
			t.Is("FORMAT") && tokens.At(i+1).Kind == lex.Word:
			return i
		}
	}
	return len(tokens)
}

// Target reads INSERT INTO [TABLE] [FUNCTION] table [(columns)]. A star lists no columns.
func Target(insert lex.Tokens) (table string, columns []string) {
	rest := insert.From(2)
	if rest.At(0).Is("TABLE") && len(rest) > 1 && !rest[1].Is("(", ".") {
		rest = rest[1:]
	}
	last := rest.Close(0)
	if rest.At(0).Is("FUNCTION") && rest.At(2).Is("(") {
		rest = rest[1:]
		last = rest.Close(1)
	}
	for rest.At(last + 1).Is(".") {
		last = rest.Close(last + 2)
	}
	if list := rest.From(last + 1); list.At(0).Is("(") && !list.HasAt(1, "*", ")") {
		for _, item := range list.Inside(0).List() {
			// A Nested column's part is written with a dot.
			var name strings.Builder
			for _, part := range item {
				name.WriteString(part.Value())
			}
			columns = append(columns, name.String())
		}
	}
	return rest[:min(last+1, len(rest))].String(), columns
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// setting is one that a protocol carries as bare text.
func setting(name, value string) ddl.Setting {
	if plainNumber.MatchString(value) {
		return ddl.Setting{Name: name, SQL: value}
	}
	return ddl.Setting{Name: name, SQL: lex.Quote(value)}
}
