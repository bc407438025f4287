package fix

import (
	"regexp"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// selection is a SELECT, with the conditions of its WHERE found.
type selection struct {
	sql    string
	tokens lex.Tokens
	// where and end are the indexes of WHERE and of what follows its clause. They are equal if there is none.
	where, end int
	conditions []lex.Tokens
}

// afterWhere are the words that may follow a WHERE clause.
var afterWhere = []string{
	"GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT", "SETTINGS", "UNION", "INTERSECT", "FORMAT",
}

func newSelection(sql string) selection {
	tokens := lex.Code(sql)
	s := selection{sql: sql, tokens: tokens, end: max(tokens.Find("FROM"), 0)}
	for s.end < len(tokens) && (!tokens[s.end].Is(afterWhere...) || tokens.At(s.end+1).Is("(", "=", ".")) {
		s.end = min(tokens.Close(s.end)+1, len(tokens))
	}
	if s.where = tokens[:s.end].Find("WHERE"); s.where < 0 {
		s.where = s.end
		return s
	}
	clause := tokens[s.where+1 : s.end]
	if clause.Find("OR") >= 0 || clause.Find("CASE") >= 0 {
		s.conditions = []lex.Tokens{clause}
		return s
	}
	start, inBetween := 0, false
	for i := 0; i < len(clause); i = clause.Close(i) + 1 {
		if clause[i].Is("AND") && !inBetween {
			s.conditions, start = append(s.conditions, clause[start:i]), i+1
		}
		inBetween = clause[i].Is("BETWEEN") || inBetween && !clause[i].Is("AND")
	}
	s.conditions = append(s.conditions, clause[start:])
	return s
}

func (s selection) key() string { return s.tokens.Key() }

// cuts are the edits that take some conditions out, and with the last one the word WHERE.
func (s selection) cuts(goes func(lex.Tokens) bool) []lex.Edit {
	var edits []lex.Edit
	anyStays := false
	for i, condition := range s.conditions {
		cut := condition.Replace("")
		switch {
		case !goes(condition):
			anyStays = true
			continue
		case anyStays:
			cut.Pos = s.conditions[i-1].Replace("").End
		case i+1 < len(s.conditions):
			cut.End = s.conditions[i+1][0].Pos
		default:
			return []lex.Edit{{Pos: s.tokens[s.where-1].End(), End: cut.End}}
		}
		edits = append(edits, cut)
	}
	return edits
}

func (s selection) without(goes func(lex.Tokens) bool) selection {
	return newSelection(source.Statement{SQL: s.sql}.Written(s.cuts(goes)...))
}

// and is the SELECT with one more condition, unless that is empty.
func (s selection) and(condition string) string {
	if condition == "" {
		return s.sql
	}
	end := s.tokens[s.end-1].End()
	if s.where == s.end {
		return s.sql[:end] + " WHERE " + condition + s.sql[end:]
	}
	start := s.tokens[s.where+1].Pos
	return s.sql[:start] + condition + " AND (" + s.sql[start:end] + ")" + s.sql[end:]
}

// bound is a condition that compares a row's time with a moment.
type bound struct {
	// subject is the key of the row's time.
	subject string
	// isEnd says that it leaves out later rows. start is the part that leaves out earlier ones, if it has one.
	isEnd bool
	start string
}

// moment matches a date in a string, and a month or a day as toYYYYMM and toYYYYMMDD give them.
var moment = regexp.MustCompile(`^'\d{4}-\d\d-\d\d|^20\d\d[01]\d([0-3]\d)?$`)

func namesMoment(tokens lex.Tokens) bool {
	return slices.ContainsFunc(tokens, func(t lex.Token) bool {
		return moment.MatchString(t.Text) || t.Is("now", "now64", "today", "yesterday")
	})
}

func boundOf(condition lex.Tokens) (b bound, isBound bool) {
	condition = ddl.Unwrap(condition)
	if condition.Find("OR") >= 0 || condition.Find("NOT") >= 0 {
		return bound{}, false
	}
	for _, operator := range []string{"BETWEEN", "<", "<=", ">", ">=", "="} {
		at := condition.Find(operator)
		if at <= 0 {
			continue
		}
		subject, limit := condition[:at], condition.From(at+1)
		if namesMoment(subject) {
			subject, limit, operator = limit, subject, strings.NewReplacer("<", ">", ">", "<").Replace(operator)
		}
		if and := limit.Find("AND"); and > 0 {
			limit = limit[:and]
		}
		b = bound{subject: subject.Key(), isEnd: operator[0] != '>'}
		if operator[0] == '>' {
			b.start = subject.String() + " " + operator + " " + limit.String()
		} else if operator[0] != '<' {
			b.start = subject.String() + " >= " + limit.String()
		}
		return b, namesMoment(limit) && !namesMoment(subject)
	}
	return bound{}, false
}

// startOfHistory is the condition by which all the pieces leave out older rows, or empty if one of them takes those.
func startOfHistory(pieces []piece) string {
	var starts []string
	for _, p := range pieces {
		var own []string
		for _, b := range lists.Where(p.bounds, func(b bound) bool { return b.start != "" }) {
			own = append(own, b.start)
		}
		if len(own) == 0 {
			return ""
		}
		starts = append(starts, strings.Join(own, " AND "))
	}
	slices.Sort(starts)
	if starts = slices.Compact(starts); len(starts) == 1 {
		return starts[0]
	}
	return "(" + strings.Join(starts, " OR ") + ")"
}
