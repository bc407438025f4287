package ddl

import (
	"strings"

	"chgate/internal/sql/lex"
)

// TTLRule is one rule of a TTL. Its parts are SQL text.
type TTLRule struct {
	// Moment is the time at which the rule acts on a row, and Where the condition, if any, that the row must meet.
	Moment, Where string
	// Deletes is false for a rule that only moves or recompresses. One that folds rows with GROUP BY deletes, and Groups.
	Deletes, Groups bool
}

// TTLRules reads the TTL of a table or of a column.
func TTLRules(ttl string) []TTLRule {
	var rules []TTLRule
	for _, tokens := range splitTTL(lex.Code(ttl)) {
		rule := TTLRule{Deletes: tokens.Find("TO") < 0 && tokens.Find("RECOMPRESS") < 0}
		if i := tokens.Find("GROUP", "BY"); i >= 0 {
			tokens, rule.Groups = tokens[:i], true
		}
		if i := tokens.Find("WHERE"); i >= 0 {
			tokens, rule.Where = tokens[:i], tokens[i+1:].String()
		}
		for _, action := range []string{"DELETE", "TO", "RECOMPRESS"} {
			if i := tokens.Find(action); i > 0 {
				tokens = tokens[:i]
			}
		}
		rule.Moment = tokens.String()
		rules = append(rules, rule)
	}
	return rules
}

// Expired is a condition that holds for the rows which a TTL has deleted, or folded with GROUP BY, by the time now.
// It is empty for a TTL that only moves or recompresses. All three are SQL text, in the server's spelling.
func Expired(ttl, now string) string {
	var conditions []string
	for _, rule := range TTLRules(ttl) {
		if !rule.Deletes {
			continue
		}
		at := "toDateTime64(" + rule.Moment + ", 0)"
		// The server takes the time 0 for "never".
		condition := at + " <= " + now + " AND " + at + " != toDateTime(0)"
		if rule.Where != "" {
			condition += " AND (" + rule.Where + ")"
		}
		conditions = append(conditions, "ifNull("+condition+", 0)")
	}
	return strings.Join(conditions, " OR ")
}

// splitTTL splits a TTL into its rules. The commas of a GROUP BY … SET end no rule.
func splitTTL(ttl lex.Tokens) []lex.Tokens {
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
