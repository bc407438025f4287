package appquery

import (
	"fmt"
	"strings"
	"time"

	"chgate/internal/sql/lex"
)

// interval is the width of a panel's time buckets. It is long, so that WITH FILL makes few rows over the period.
const interval = 24 * time.Hour

// macro is what the plug-in puts in the place of $__name(…). In its SQL, $1 and $2 are the arguments.
type macro struct {
	arguments int
	sql       string
}

var macros = func() map[string]macro {
	from, to := fmt.Sprintf("toDateTime(%d)", periodStart.Unix()), fmt.Sprintf("toDateTime(%d)", periodEnd.Unix())
	fromMs := fmt.Sprintf("fromUnixTimestamp64Milli(%d)", periodStart.UnixMilli())
	toMs := fmt.Sprintf("fromUnixTimestamp64Milli(%d)", periodEnd.UnixMilli())
	between := func(column, from, to string) string {
		return column + " >= " + from + " AND " + column + " <= " + to
	}
	days := between("$1", "toDate('"+periodStart.Format(time.DateOnly)+"')", "toDate('"+periodEnd.Format(time.DateOnly)+"')")
	both := macro{2, "(" + days + ") AND (" + between("$2", from, to) + ")"}
	bucket := fmt.Sprintf("toStartOfInterval(toDateTime($1), INTERVAL %.0f second)", interval.Seconds())
	return map[string]macro{
		"fromTime": {0, from}, "toTime": {0, to}, "fromTime_ms": {0, fromMs}, "toTime_ms": {0, toMs},
		"timeFrom": {1, "$1 >= " + from}, "timeTo": {1, "$1 <= " + to},
		"timeFilter": {1, between("$1", from, to)}, "timeFilter_ms": {1, between("$1", fromMs, toMs)},
		"dateFilter": {1, days}, "dateTimeFilter": both, "dt": both,
		"interval_s":   {0, fmt.Sprint(interval.Seconds())},
		"timeInterval": {1, bucket}, "timeGroup": {2, bucket},
		"timeInterval_ms": {1, fmt.Sprintf("toStartOfInterval(toDateTime64($1, 3), INTERVAL %d millisecond)", interval.Milliseconds())},
		// With "All" selected the plug-in drops the condition. Here it stays, so that its columns are checked too.
		"conditionalAll": {2, "(1 = 1 OR ($1))"},
		"adHocFilters":   {1, "additional_table_filters = {}"},
	}
}()

// isVariadic holds the macros whose last argument may be a list.
var isVariadic = map[string]bool{"conditionalAll": true, "adHocFilters": true}

// maxMacroDepth bounds macros inside the arguments of macros.
const maxMacroDepth = 8

func expandMacros(q *Query) {
	for range maxMacroDepth {
		edits, size := []lex.Edit{}, len(q.SQL)
		tokens := lex.Code(q.SQL)
		for i := 0; i < len(tokens); i++ {
			if tokens[i].Kind != lex.Word || !strings.HasPrefix(tokens[i].Text, "$__") {
				continue
			}
			call := tokens[i : i+1]
			if tokens.At(i+1).Is("(") && tokens[i].End() == tokens[i+1].Pos {
				call = tokens[i:min(tokens.Close(i+1)+1, len(tokens))]
			}
			sql, ok := expansion(call)
			if !ok {
				q.Gap, q.Help = "its macro "+call[0].Text+" is not one that chgate can expand", listAsSQL
				q.AnyTable = namesTable(tokens, i)
				return
			}
			if size += len(sql); size > maxExpandedSize {
				q.Gap, q.Help = tooLarge, listAsSQL
				return
			}
			edits, i = append(edits, call.Replace(sql)), i+len(call)-1
		}
		if len(edits) == 0 {
			return
		}
		q.SQL = lex.Apply(q.SQL, edits)
	}
	q.Gap, q.Help = fmt.Sprintf("its macros nest deeper than the limit of %d", maxMacroDepth-1), listAsSQL
}

func expansion(call lex.Tokens) (string, bool) {
	name := strings.TrimPrefix(call[0].Text, "$__")
	m, known := macros[name]
	arguments := call.Inside(1).List()
	fits := len(arguments) == m.arguments || len(arguments) > m.arguments && isVariadic[name]
	if !known || !fits {
		return "", false
	}
	var pairs []string
	for i, argument := range arguments[:m.arguments] {
		pairs = append(pairs, fmt.Sprintf("$%d", i+1), argument.String())
	}
	return strings.NewReplacer(pairs...).Replace(m.sql), true
}
