package ddl

import (
	"strings"

	"chgate/internal/sql/lex"
)

// Security says with whose rights a view's query runs.
type Security struct {
	// Mode is DEFINER, INVOKER or NONE.
	Mode string
	// Definer is empty for whoever creates the view.
	Definer string
}

// RunsAs reads a view's DEFINER and SQL SECURITY clauses. What they leave out has ClickHouse's default.
func (o *Object) RunsAs() Security {
	s := Security{Mode: "DEFINER"}
	if o.Kind == View {
		s.Mode = "INVOKER"
	}
	tokens := lex.Code(o.Security)
	for i, token := range tokens {
		if token.Is("DEFINER") && !tokens.At(i-1).Is("SECURITY") {
			user := tokens.At(i + 1)
			if user.Is("=") {
				user = tokens.At(i + 2)
			}
			if s.Mode = "DEFINER"; !user.Is("CURRENT_USER") {
				s.Definer = user.Value()
			}
		}
	}
	if i := tokens.Find("SQL", "SECURITY"); i >= 0 {
		s.Mode = strings.ToUpper(tokens.At(i + 2).Text)
	}
	return s
}
