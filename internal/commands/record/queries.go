package record

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

const queriesHeader = "-- The reads and inserts that chgate record saw, one for each shape.\n"

// listQueries gives the change to the file of queries, if it lists other shapes than the command sent.
// A shape that it has already keeps its values, so that the file does not change with each run's.
func (s *studio) listQueries(t *take) ([]Change, error) {
	queries := map[string]*sent{}
	for _, st := range t.sent {
		if sql := t.asListed(st); sql != "" {
			query := &sent{Step: st.Step}
			query.rewrite(sql)
			if key := shape(query); queries[key] == nil {
				queries[key] = query
			}
		}
	}
	data, err := os.ReadFile(s.Queries)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	_, listed, parseErr := s.project.Parse(s.Queries, data)
	if parseErr != nil {
		return nil, parseErr
	}
	isCurrent := err == nil && len(listed) == len(queries)
	for _, statement := range listed {
		old := &sent{Step: step.Of(statement)}
		if key := shape(old); queries[key] != nil {
			queries[key] = old
		} else {
			isCurrent = false
		}
	}
	if isCurrent {
		return nil, nil
	}
	var out strings.Builder
	out.WriteString(queriesHeader)
	session := step.Session{Database: s.project.Database}
	for _, key := range slices.Sorted(maps.Keys(queries)) {
		out.WriteString("\n" + enter(&session, queries[key]) + queries[key].Source.SQL + ";\n")
	}
	return []Change{{Path: s.Queries, Text: out.String()}}, nil
}

// asListed is a statement in the form that queries: takes. It is empty unless the statement
// reads or fills the schema's own tables, and no other that the command has made.
func (t *take) asListed(st *sent) string {
	names := st.sources()
	if st.Stmt.Verb == ddl.Insert && st.Does(step.Inserts) {
		names = st.Objects()
	}
	isInSchema := func(name ddl.Name) bool { return t.after.Get(name) != nil && !slices.Contains(t.ledger, name) }
	isOutOfSchema := func(name ddl.Name) bool {
		isMade := func(other *sent) bool { return other.redefines && slices.Contains(other.Objects(), name) }
		return !isInSchema(name) && (t.before.Get(name) != nil || slices.ContainsFunc(t.sent, isMade))
	}
	switch {
	case st.refused || !slices.ContainsFunc(names, isInSchema) || slices.ContainsFunc(names, isOutOfSchema):
		return ""
	case st.isRead:
		return st.asQuery
	}
	return withoutRows(st)
}

// withoutRows is an INSERT up to where its rows start, with its columns where the statement or its data names them.
func withoutRows(st *sent) string {
	sql, body := st.Source.SQL, st.Stmt.Body
	if values := body.Find("VALUES"); values >= 0 {
		return sql[:body[values].End()]
	}
	if st.rows == nil || len(st.rows.named) == 0 {
		return sql
	}
	columns := make([]string, len(st.rows.named))
	for i, name := range st.rows.named {
		columns[i] = lex.Ident(name)
	}
	return sql[:body[0].Pos] + "(" + strings.Join(columns, ", ") + ") " + sql[body[0].Pos:]
}

// valueList matches the values of an IN or an array, once each is a question mark.
var valueList = regexp.MustCompile(`\?( , \?)+|\( \? \)( , \( \? \))+`)

// beforeSign are the symbols after which a minus is no subtraction.
var beforeSign = []string{"(", "[", ",", "=", "<", ">", "<=", ">=", "!="}

// shape is equal for statements that differ only in spacing and in their values.
func shape(st *sent) string {
	var words []string
	tokens := st.Stmt.Tokens
	for i, token := range tokens {
		// A look-up names its dictionary and its attribute in strings.
		namesObject := isLookup(tokens.At(i-2)) || isLookup(tokens.At(i-4))
		switch {
		case token.Kind == lex.Number, token.Kind == lex.String && !namesObject:
			words = append(words, "?")
		case token.Is("-") && tokens.At(i+1).Kind == lex.Number && tokens.At(i-1).Is(beforeSign...):
			// The sign is part of the value.
		default:
			words = append(words, token.Value())
		}
	}
	key := strings.Join(words, " ")
	for valueList.MatchString(key) {
		key = valueList.ReplaceAllStringFunc(key, func(list string) string {
			first, _, _ := strings.Cut(list, " , ")
			return first
		})
	}
	return st.Source.Database + " " + key
}
