package rerun

import (
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

const (
	ifExists    = " IF EXISTS"
	ifNotExists = " IF NOT EXISTS"
	// maxShown is how much of a guarded statement is spelled out after its last guard.
	maxShown = 60
)

var (
	objectWords = []string{
		"TABLE", "VIEW", "DICTIONARY", "DATABASE", "FUNCTION", "COLLECTION", "USER", "ROLE", "POLICY", "QUOTA", "PROFILE", "INDEX",
	}
	partWords = []string{"COLUMN", "INDEX", "PROJECTION", "CONSTRAINT", "STATISTICS"}
)

// Guarded is a statement with each IF EXISTS and IF NOT EXISTS that it lacks, on one line and without secrets.
// A long statement is cut short after its last guard. It is empty if the statement lacks none.
func Guarded(s step.Step) string {
	text := secret.Hide(s.Stmt.Tokens.String())
	edits := missingGuards(ddl.Parse(text, s.Source.Database))
	if len(edits) == 0 {
		return ""
	}
	if end := edits[len(edits)-1].End; len(text) > end+maxShown {
		name, _, _ := strings.Cut(strings.TrimSpace(text[end:]), " ")
		text = text[:end] + " " + name + " …"
	}
	return lex.Apply(text, edits)
}

// missingGuards are the edits that make a statement do nothing where it has run before.
func missingGuards(s ddl.Statement) []lex.Edit {
	verb := s.Tokens.At(0)
	switch {
	case verb.Is("ALTER"):
		var edits []lex.Edit
		for _, action := range s.Actions() {
			if action.At(1).Is(partWords...) {
				edits = append(edits, guardAfter(action, 1)...)
			}
		}
		return edits
	case s.OrReplace, verb.Is("RENAME") && len(s.Names) > 2:
		// Several renames in one statement are most often a swap, which a guard would not stop.
		return nil
	}
	for i, t := range s.Tokens {
		if t.Is(objectWords...) {
			return guardAfter(s.Tokens, i)
		}
	}
	return nil
}

// guardAfter puts a guard behind the word at i, if the verb that starts words takes one.
func guardAfter(words lex.Tokens, i int) []lex.Edit {
	guard := ""
	switch {
	case words.At(i + 1).Is("IF"):
		return nil
	case words.At(0).Is("CREATE", "ATTACH", "ADD"):
		guard = ifNotExists
	case words.At(0).Is("DROP", "DETACH", "RENAME"):
		guard = ifExists
	default:
		return nil
	}
	return []lex.Edit{{Pos: words[i].End(), End: words[i].End(), Text: guard}}
}

// Guards reports whether a history guards more of its statements than it leaves unguarded.
func Guards(history []step.Step) bool {
	balance := 0
	for _, s := range history {
		switch {
		case len(missingGuards(s.Stmt)) > 0:
			balance--
		case s.Stmt.Guarded || len(s.Effects) > 0 && s.Effects[0].Guarded:
			balance++
		}
	}
	return balance > 0
}
