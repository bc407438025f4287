package step

import (
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// CheckPrefix starts the message of a plan's check, a SELECT that throws. The name of the table that it is for follows.
const CheckPrefix = "chgate: "

// CheckMessage is what a plan's check says if it fails. It is empty for any other step.
func (s Step) CheckMessage() string { return checkMessage(s.Stmt.Tokens) }

func checkMessage(tokens lex.Tokens) string {
	for _, token := range tokens {
		if message, isCheck := strings.CutPrefix(token.Value(), CheckPrefix); isCheck && tokens.Mentions("throwIf") {
			return message
		}
	}
	return ""
}

// checkEffects makes a plan's check a step on its table, so that it is rehearsed. Any other query has no effect.
func checkEffects(tokens lex.Tokens, database string) []Effect {
	message := checkMessage(tokens)
	if message == "" {
		return nil
	}
	return []Effect{{Kind: Maintains, Action: Check, Object: ddl.ParseName(message, database)}}
}
