package check

import (
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// scrubber is the last guard against a secret in prose. The server is never given one, so it should find none.
type scrubber struct{ values []string }

// shortestScrubbed keeps a password such as "a" from eating the words around it.
const shortestScrubbed = 6

func newScrubber(change *source.Change) scrubber {
	var s scrubber
	var public strings.Builder
	for _, side := range []*source.Side{&change.Base, &change.Head} {
		for _, statement := range side.Statements {
			secrets := secret.Find(lex.Code(statement.SQL))
			public.WriteString(lex.Apply(statement.SQL, secret.Edits(secrets, "")))
			for _, found := range secrets {
				s.values = append(s.values, found.Value)
			}
		}
		for _, collection := range side.Server.Collections {
			for _, entry := range collection.Entries {
				if secret.IsName(entry.Key) {
					s.values = append(s.values, entry.Value)
				}
			}
		}
	}
	// A password that is also a table's name would be given away by hiding the name.
	s.values = slices.DeleteFunc(s.values, func(value string) bool {
		return len(value) < shortestScrubbed || strings.Contains(public.String(), value)
	})
	slices.SortFunc(s.values, func(a, b string) int { return len(b) - len(a) })
	return s
}

func (s scrubber) text(text string) string {
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, secret.Hidden)
	}
	return secret.HideInText(text)
}

// scrubbed is an error whose text has been scrubbed. It keeps its chain, for errors.Is.
type scrubbed struct {
	text  string
	cause error
}

func (e *scrubbed) Error() string { return e.text }
func (e *scrubbed) Unwrap() error { return e.cause }

func (s scrubber) error(err error) error { return &scrubbed{s.text(err.Error()), err} }
