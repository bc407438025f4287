package ddl

import "chgate/internal/sql/lex"

// Verb is what a statement does.
type Verb string

// The verbs. Read covers SELECT, SHOW and the other statements that change nothing.
// Any other statement has its first word as its verb.
const (
	Create   Verb = "CREATE"
	Alter    Verb = "ALTER"
	Drop     Verb = "DROP"
	Detach   Verb = "DETACH"
	Attach   Verb = "ATTACH"
	Rename   Verb = "RENAME"
	Exchange Verb = "EXCHANGE"
	Insert   Verb = "INSERT"
	Truncate Verb = "TRUNCATE"
	Delete   Verb = "DELETE"
	Update   Verb = "UPDATE"
	Optimize Verb = "OPTIMIZE"
	System   Verb = "SYSTEM"
	Grant    Verb = "GRANT"
	Read     Verb = "SELECT"
)

// Statement is a statement with its parts found.
type Statement struct {
	SQL    string
	Tokens lex.Tokens
	Verb   Verb
	Kind   Kind
	// Names are the objects acted on. RENAME and EXCHANGE list them in pairs.
	Names []Name
	// OrReplace marks CREATE OR REPLACE, and Guarded marks IF EXISTS or IF NOT EXISTS.
	OrReplace, Guarded bool
	// Body is what follows the name and its ON CLUSTER clause.
	Body lex.Tokens
	// Object is what a CREATE declares, and Like is the table after its AS.
	Object *Object
	Like   Name
	// Clauses are the parts of a CREATE, for rewriting it in place.
	Clauses []Clause
	// OnCluster is the ON CLUSTER clause, and Definer the DEFINER clause before a view's name.
	OnCluster, Definer lex.Tokens
}

// Name is the first object that the statement acts on.
func (s Statement) Name() Name {
	if len(s.Names) == 0 {
		return Name{}
	}
	return s.Names[0]
}

// Cluster is the cluster as written, or empty.
func (s Statement) Cluster() string { return s.OnCluster.From(2).String() }

// Clause is the first clause with this keyword. Its Tokens are empty if there is none.
func (s Statement) Clause(keyword string) Clause {
	for _, c := range s.Clauses {
		if c.Keyword == keyword {
			return c
		}
	}
	return Clause{}
}

// Actions are the comma-separated commands of an ALTER.
func (s Statement) Actions() []lex.Tokens {
	if s.Verb != Alter {
		return nil
	}
	var actions []lex.Tokens
	rest := s.Body
	for _, item := range s.Body.List() {
		// A query runs to the end of the statement, whatever its columns are called.
		inQuery := len(actions) > 0 && actions[len(actions)-1].HasAt(0, "MODIFY", "QUERY")
		if item.At(0).Is("(") && item.Close(0) == len(item)-1 {
			item = item.Inside(0)
		}
		if len(actions) == 0 || !inQuery && item.At(0).Is(actionWords...) && !item.At(1).Is("=") {
			for len(rest) > 0 && len(item) > 0 && rest[0].Pos < item[0].Pos {
				rest = rest[1:]
			}
			actions = append(actions, item)
			continue
		}
		// The comma belongs to the action before it, as in a list of settings.
		n := 0
		for n < len(rest) && len(item) > 0 && rest[n].Pos <= item[len(item)-1].Pos {
			n++
		}
		actions[len(actions)-1] = rest[:n]
	}
	return actions
}

var actionWords = []string{
	"ADD", "DROP", "MODIFY", "RENAME", "CLEAR", "COMMENT", "MATERIALIZE", "RESET", "REMOVE", "DELETE", "UPDATE",
	"ALTER", "ATTACH", "DETACH", "MOVE", "REPLACE", "FETCH", "FREEZE", "UNFREEZE", "APPLY", "FORGET",
}
