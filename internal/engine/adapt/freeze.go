package adapt

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"chgate/internal/sql/lex"
)

// Frozen is SQL as a run with this Clock has it.
func Frozen(sql string, clock time.Time) string { return lex.Apply(sql, freeze(lex.Code(sql), clock)) }

// WithClockStopped is Frozen, but leaves random numbers as they are, so that a reader of the SQL can still see them.
func WithClockStopped(sql string, clock time.Time) string {
	return lex.Apply(sql, replaceCalls(lex.Code(sql), stoppedAt(clock)))
}

// freeze puts constants in the place of the time and of random numbers, so that two runs of a schema store the same rows.
func freeze(tokens lex.Tokens, clock time.Time) []lex.Edit {
	if clock.IsZero() {
		return nil
	}
	stopped := stoppedAt(clock)
	return replaceCalls(tokens, func(function lex.Token, args lex.Tokens) string {
		return cmp.Or(stopped(function, args), fixedRandom(function))
	})
}

// replacer gives the SQL that takes the place of a call, or "" to leave the call alone.
type replacer func(function lex.Token, args lex.Tokens) string

func replaceCalls(tokens lex.Tokens, replace replacer) []lex.Edit {
	var edits []lex.Edit
	for i, token := range tokens {
		isCall := token.Kind == lex.Word && tokens.At(i+1).Is("(") && !tokens.At(i-1).Is(".")
		if !isCall || tokens.Close(i+1) == len(tokens) {
			continue
		}
		if constant := replace(token, tokens.Inside(i+1)); constant != "" {
			edits = append(edits, tokens[i:tokens.Close(i+1)+1].Replace(constant))
		}
	}
	return edits
}

func stoppedAt(clock time.Time) replacer {
	return func(function lex.Token, args lex.Tokens) string {
		switch {
		case function.Is("now", "nowInBlock", "current_timestamp", "UTCTimestamp", "UTC_timestamp"):
			return "toDateTime(" + strings.TrimSuffix(fmt.Sprintf("%d, %s", clock.Unix(), args), ", ") + ")"
		case function.Is("now64", "nowInBlock64"):
			return fmt.Sprintf("toDateTime64(%d, %s)", clock.Unix(), cmp.Or(args.String(), "3"))
		case function.Is("today", "current_date", "curdate"):
			return fmt.Sprintf("toDate(%d)", clock.Unix())
		case function.Is("yesterday"):
			return fmt.Sprintf("toDate(%d)", clock.AddDate(0, 0, -1).Unix())
		}
		return ""
	}
}

func fixedRandom(function lex.Token) string {
	switch {
	case function.Is("rand", "rand32", "randConstant"):
		return "toUInt32(0)"
	case function.Is("rand64"):
		return "toUInt64(0)"
	case function.Is("randCanonical"):
		return "toFloat64(0)"
	}
	return ""
}

// Thawed is the server's spelling of frozen SQL, with now() and today() back in their places.
func Thawed(sql string, clock time.Time) string {
	at := strconv.FormatInt(clock.Unix(), 10)
	return strings.NewReplacer(
		"toDateTime64("+at+", ", "now64(",
		"toDateTime("+at+", ", "now(",
		"toDateTime("+at+")", "now()",
		"toDate("+at+")", "today()",
	).Replace(sql)
}
