package live

import (
	"errors"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// Environment looks a variable up, as os.LookupEnv does.
type Environment func(name string) (string, bool)

// RefuseHidden names each place where a schema holds the server's [HIDDEN] as if it were a value.
func RefuseHidden(statements []source.Statement) error {
	var errs []error
	for _, s := range statements {
		if !strings.Contains(s.SQL, secret.Hidden) {
			continue
		}
		for _, token := range lex.Code(s.SQL) {
			if isHidden(token) {
				errs = append(errs, &source.InputError{
					Place: schema.PlaceIn(s, token.Pos),
					Cause: secret.Hidden + " is what a server shows in the place of a secret, and is not its value; write a ${VARIABLE} there",
				})
			}
		}
	}
	return errors.Join(errs...)
}

func isHidden(t lex.Token) bool {
	return t.Kind == lex.String && strings.Contains(t.Value(), secret.Hidden)
}

// bind gives the variables that the repository leaves open their values from the environment.
func bind(statements []source.Statement, env Environment) []source.Statement {
	bound := slices.Clone(statements)
	for i := range bound {
		s := &bound[i]
		s.Variables, s.Directives = slices.Clone(s.Variables), slices.Clone(s.Directives)
		for n, v := range slices.Backward(s.Variables) {
			if value, ok := env(v.Name); ok && v.Unset {
				fill(s, n, value)
			}
		}
	}
	return bound
}

// fill puts a value in the place of a statement's nth variable, which is inside a string.
func fill(s *source.Statement, n int, value string) {
	v := s.Variables[n]
	if slices.ContainsFunc(lex.Code(s.SQL), func(t lex.Token) bool { return t.Pos <= v.Pos && v.End <= t.End() && t.Text[0] == '$' }) {
		// A heredoc has no escapes, so a value could end it.
		return
	}
	quoted := lex.Quote(value)
	value = quoted[1 : len(quoted)-1]
	s.SQL = s.SQL[:v.Pos] + value + s.SQL[v.End:]
	shift := len(value) - (v.End - v.Pos)
	s.Variables[n].End, s.Variables[n].Unset = v.End+shift, false
	for i := n + 1; i < len(s.Variables); i++ {
		s.Variables[i].Pos, s.Variables[i].End = s.Variables[i].Pos+shift, s.Variables[i].End+shift
	}
	for i, d := range s.Directives {
		if d.Offset >= v.End {
			s.Directives[i].Offset += shift
		}
	}
}

// openVariables are a statement's variables that have no value.
func openVariables(s source.Statement) []source.Substitution {
	return slices.DeleteFunc(slices.Clone(s.Variables), func(v source.Substitution) bool { return !v.Unset })
}
