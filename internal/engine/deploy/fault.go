package deploy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Fault is a statement that the server refused.
type Fault struct {
	Statement source.Statement
	// Step is the statement, parsed.
	Step   step.Step
	Object ddl.Name
	// Place is the line of the fault itself, where the server's message gives it away.
	Place source.Place
	refusal.Refusal
	// Tolerated marks a statement that ran once the strict checks were off.
	Tolerated bool
	// Lacks are the objects for want of which it is refused, where something else creates those. Production may run it.
	Lacks []ddl.Name
}

var (
	atLine = regexp.MustCompile(`\(line (\d+), col \d+\)`)
	quoted = regexp.MustCompile("['`]([\\w.]+)['`]")
)

// NewFault locates a refusal in its statement.
func NewFault(s source.Statement, refused *refusal.Refusal) Fault {
	fault := Fault{Statement: s, Step: step.Of(s), Place: s.Place, Refusal: *refused}
	fault.Object = fault.Step.Object
	if match := atLine.FindStringSubmatch(refused.Message); match != nil {
		line, _ := strconv.Atoi(match[1])
		fault.Place.Line += min(line-1, strings.Count(s.SQL, "\n"))
		fault.Message = strings.Replace(fault.Message, " "+match[0], "", 1)
	} else if match := quoted.FindStringSubmatch(refused.Message); match != nil && !refused.IsSyntax() {
		body := fault.Step.Stmt.Body
		if i := slices.IndexFunc(body, func(t lex.Token) bool { return t.IsName() && t.Value() == match[1] }); i >= 0 {
			fault.Place = schema.PlaceIn(s, body[i].Pos)
		}
	}
	return fault
}
