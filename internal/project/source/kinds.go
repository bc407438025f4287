package source

import (
	"slices"

	"chgate/internal/project/migration"
	"chgate/internal/sql/lex"
)

// holdsStatement reports whether a file's way up has a statement of some kind.
func holdsStatement(text string, isKind func(lex.Tokens) bool) bool {
	pieces, _ := split("", migration.ByAnyMarks(text, migration.Up)) // those before a fault are enough
	return slices.ContainsFunc(pieces, func(p piece) bool { return isKind(lex.Code(p.text)) })
}

// defines reports whether a statement makes, changes or removes an object that outlasts the session.
func defines(code lex.Tokens) bool {
	isDDL := code.At(0).Is("CREATE", "ATTACH", "REPLACE", "ALTER", "DROP", "DETACH", "RENAME", "EXCHANGE", "TRUNCATE")
	return isDDL && !code.At(1).Is("TEMPORARY") && !isMutation(code)
}

// isMutation reports whether a statement is ALTER TABLE … UPDATE or DELETE.
func isMutation(code lex.Tokens) bool {
	has := func(word string) bool { return code.Find(word) >= 0 }
	return code.At(0).Is("ALTER") && has("WHERE") && !has("MODIFY") && (has("UPDATE") || has("DELETE"))
}

// writesOrDefines reports whether a statement does more than read.
func writesOrDefines(code lex.Tokens) bool {
	return !code.At(0).Is("SELECT", "WITH", "(", "FROM", "SET", "USE", "SHOW", "EXPLAIN", "DESCRIBE", "EXISTS")
}
