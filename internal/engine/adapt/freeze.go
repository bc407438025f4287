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

// freeze stops the clock and loads the dice, so that two runs of one schema store the same rows.
func freeze(tokens lex.Tokens, clock time.Time) []lex.Edit {
	if clock.IsZero() {
		return nil
	}
	var edits []lex.Edit
	for i, token := range tokens {
		if token.Kind != lex.Word || !tokens.At(i+1).Is("(") || tokens.At(i-1).Is(".") || tokens.Close(i+1) == len(tokens) {
			continue
		}
		var constant string
		switch args := tokens.Inside(i + 1); {
		case token.Is("now", "nowInBlock", "current_timestamp", "UTCTimestamp", "UTC_timestamp"):
			constant = "toDateTime(" + strings.TrimSuffix(fmt.Sprintf("%d, %s", clock.Unix(), args), ", ") + ")"
		case token.Is("now64", "nowInBlock64"):
			constant = fmt.Sprintf("toDateTime64(%d, %s)", clock.Unix(), cmp.Or(args.String(), "3"))
		case token.Is("today", "current_date", "curdate"):
			constant = fmt.Sprintf("toDate(%d)", clock.Unix())
		case token.Is("yesterday"):
			constant = fmt.Sprintf("toDate(%d)", clock.AddDate(0, 0, -1).Unix())
		case token.Is("rand", "rand32", "randConstant"):
			constant = "toUInt32(0)"
		case token.Is("rand64"):
			constant = "toUInt64(0)"
		case token.Is("randCanonical"):
			constant = "toFloat64(0)"
		default:
			continue
		}
		edits = append(edits, tokens[i:tokens.Close(i+1)+1].Replace(constant))
	}
	return edits
}

// Thawed is the server's spelling of frozen SQL, with now() and today() back in their places.
func Thawed(sql string, clock time.Time) string {
	at := strconv.FormatInt(clock.Unix(), 10)
	return strings.NewReplacer("toDateTime64("+at+", ", "now64(", "toDateTime("+at+", ", "now(", "toDateTime("+at+")", "now()", "toDate("+at+")", "today()").Replace(sql)
}
