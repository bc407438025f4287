package ddl

import (
	"strings"

	"chgate/internal/sql/lex"
)

// Expired is a condition that holds for the rows which a TTL has deleted, or folded with GROUP BY, by the time now.
// It is empty for a TTL that only moves or recompresses. All three are SQL text, in the server's spelling.
func Expired(ttl, now string) string {
	var conditions []string
	for _, rule := range ttlRules(lex.Code(ttl)) {
		if rule.Find("TO") >= 0 || rule.Find("RECOMPRESS") >= 0 {
			continue
		}
		moment, filter := rule, ""
		if i := moment.Find("GROUP", "BY"); i >= 0 {
			moment = moment[:i]
		}
		if i := moment.Find("WHERE"); i >= 0 {
			moment, filter = moment[:i], " AND ("+moment[i+1:].String()+")"
		}
		if moment.At(len(moment) - 1).Is("DELETE") {
			moment = moment[:len(moment)-1]
		}
		// The server takes the time 0 for "never".
		at := "toDateTime64(" + moment.String() + ", 0)"
		conditions = append(conditions, "ifNull("+at+" <= "+now+" AND "+at+" != toDateTime(0)"+filter+", 0)")
	}
	return strings.Join(conditions, " OR ")
}

// ttlRules splits a TTL into its rules. The commas of a GROUP BY … SET end no rule.
func ttlRules(ttl lex.Tokens) []lex.Tokens {
	var rules []lex.Tokens
	grouping := false
	for _, item := range ttl.List() {
		isAssignment := item.At(1).Is("=")
		// A key after GROUP BY and a rule look alike, but only a rule adds an interval.
		addsInterval := item.Find("+") >= 0 && item.Find("SET") < 0 || item.Find("GROUP", "BY") >= 0
		if grouping && (isAssignment || !addsInterval) {
			continue
		}
		rules, grouping = append(rules, item), item.Find("GROUP", "BY") >= 0
	}
	return rules
}
