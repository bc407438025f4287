package step

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
	"chgate/report"
)

// Text is the step's SQL without its author's comments, which may hold old secrets. It still holds its own secrets.
func (s Step) Text() string {
	if !s.IsWritten() {
		return s.Stmt.SQL
	}
	tokens, _ := lex.Scan(s.Stmt.SQL)
	var edits []lex.Edit
	for i, token := range tokens {
		if token.Kind == lex.Comment {
			edits = append(edits, tokens[i:i+1].Replace(" "))
		}
	}
	if len(edits) == 0 {
		return s.Stmt.SQL
	}
	lines := strings.Split(lex.Apply(s.Stmt.SQL, edits), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// Show is the step as a report has it, without secrets.
func (s Step) Show() report.Step {
	return report.Step{SQL: secret.Hide(s.Text()), Why: s.Why, Manual: s.Origin == ByHand, File: s.Source.File, Line: s.Source.Line}
}

// Shown lists the steps that production gets, as a report has them.
func Shown(steps []Step) []report.Step {
	var shown []report.Step
	for _, s := range steps {
		if s.Origin != Simulated {
			shown = append(shown, s.Show())
		}
	}
	return shown
}

// String names the step in a sentence, as in "ALTER TABLE events DROP COLUMN kind (db/2.sql:1)".
func (s Step) String() string {
	words := strings.Fields(secret.Hide(s.Stmt.Tokens[:len(s.Stmt.Tokens)-len(s.Stmt.Body)].String()))
	words = words[:min(len(words), 8)]
	// An ALTER is known by its first action.
	for _, token := range s.Stmt.Body[:min(len(s.Stmt.Body), 3)] {
		startsDetail := token.Kind != lex.Word || token.Is("WHERE", "SELECT", "WITH", "IF") || words[len(words)-1] == "TTL"
		if s.Stmt.Verb != ddl.Alter || startsDetail {
			break
		}
		words = append(words, token.Text)
	}
	text := strings.Join(words, " ")
	if s.IsWritten() {
		return fmt.Sprintf("%s (%s:%d)", text, s.Source.File, s.Source.Line)
	}
	return text
}
