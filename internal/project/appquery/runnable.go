package appquery

import "chgate/internal/sql/lex"

// HasData reports whether the statement is an INSERT with rows in a format other than Values.
func (q Query) HasData() bool {
	tokens := lex.Code(q.SQL)
	return dataStart(tokens) < len(tokens)
}

// Runnable is the SQL as a rehearsal runs it. A SELECT loses its FORMAT. An INSERT whose rows a driver
// would send gets none. An UPDATE or DELETE matches no row, so that the other queries still have rows to read.
func (q Query) Runnable() string {
	tokens := lex.Code(q.SQL)
	last := tokens.At(len(tokens) - 1)
	switch format, where := tokens.Find("FORMAT"), tokens.Find("WHERE"); {
	case !q.Writes():
		if isClause := format+2 == len(tokens) || tokens.At(format+2).Is("SETTINGS"); format > 0 && isClause && tokens.At(format+1).Kind == lex.Word {
			return lex.Apply(q.SQL, []lex.Edit{tokens[format : format+2].Replace("")})
		}
	case tokens.At(0).Is("DELETE", "UPDATE", "ALTER") && where > 0 && where+1 < len(tokens):
		condition := tokens.From(where + 1)
		if end := condition.Find("SETTINGS"); end > 0 {
			condition = condition[:end]
		}
		return lex.Apply(q.SQL, []lex.Edit{condition.Replace("0 AND (" + condition.String() + ")")})
	case !tokens.At(0).Is("INSERT") || tokens.Find("SELECT") >= 0 || tokens.Find("WITH") >= 0:
	case last.Is("VALUES") && format < 0:
		return q.SQL[:last.Pos] + "FORMAT JSONEachRow"
	case format < 0 && tokens.Find("VALUES") < 0 && !hasSelectInBrackets(tokens):
		return q.SQL + " FORMAT JSONEachRow"
	case format > 2 && format+2 == len(tokens):
		return q.SQL[:tokens[format].Pos] + "FORMAT JSONEachRow"
	}
	return q.SQL
}

func hasSelectInBrackets(tokens lex.Tokens) bool {
	for i := 0; i < len(tokens); i = tokens.Close(i) + 1 {
		if tokens[i].Is("(") && tokens.At(i+1).Is("SELECT", "WITH") {
			return true
		}
	}
	return false
}
