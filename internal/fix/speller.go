package fix

import (
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/spelling"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// speller writes a planned step as the author would have. A plan names every database, and the author's files
// may leave theirs to the connection or to a variable. Production's need not be the sandbox's.
type speller struct {
	variables *spelling.Variables
	// isObject has the names that are known to stand for a table, a view or a dictionary.
	isObject map[ddl.Name]bool
	// inStrings has, for each database that the author does not spell out, the SQL that gives its name.
	inStrings map[string]string
	// clusters has the same for each cluster whose name comes from a variable.
	clusters map[string]string
	// bare is the database that the author's statements leave out, if there is one.
	bare string
	// afterName is a template that has no value here and follows the names, as ${ON_CLUSTER} does.
	afterName string
}

const currentDatabase = "currentDatabase()"

func (p pipeline) newSpeller(planned []step.Step) *speller {
	s := &speller{
		variables: spelling.NewVariables(p.Head, p.Base), isObject: map[ddl.Name]bool{},
		inStrings: map[string]string{}, clusters: map[string]string{},
	}
	own := p.StepsAt(p.written())
	if len(own) == 0 {
		own = step.All(p.Source.Migrations)
	}
	for _, o := range slices.Concat(p.Base.Objects(), p.Head.Objects()) {
		s.isObject[o.Name] = true
	}
	for _, st := range slices.Concat(own, planned) {
		for _, name := range st.Objects() {
			s.isObject[name] = true
		}
	}
	for _, st := range own {
		s.variables.Learn([]source.Statement{st.Source})
		s.learn(st)
	}
	return s
}

func (s *speller) learn(own step.Step) {
	tokens, name := own.Stmt.Tokens, own.Stmt.Name()
	at := slices.IndexFunc(tokens, func(t lex.Token) bool { return t.IsName() && t.Value() == name.Object })
	if isBare := at > 0 && !tokens[at-1].Is(".") && !tokens.At(at+1).Is("."); isBare && name.Database != "" {
		s.bare, s.inStrings[name.Database] = name.Database, currentDatabase
	}
	if name := own.Stmt.OnCluster.From(2); len(name) == 1 {
		written := writtenPart(own.Source, name)
		if name[0].Kind != lex.String {
			written = "'" + strings.Trim(written, "`\"") + "'"
		}
		if written != lex.Quote(name[0].Value()) {
			s.clusters[name[0].Value()] = written
		}
	}
	for _, v := range own.Source.Variables {
		value := own.Stmt.SQL[v.Pos:v.End]
		if value != "" && value == name.Database && value != s.bare {
			s.inStrings[value] = "'" + v.Template + "'"
		}
		followsName := v.Pos >= headEnd(own.Stmt) && strings.TrimSpace(own.Stmt.SQL[headEnd(own.Stmt):v.Pos]) == ""
		if value == "" && followsName {
			s.afterName = v.Template
		}
	}
}

// spell gives the step's SQL, without its comment.
func (s *speller) spell(planned step.Step) string {
	tokens := planned.Stmt.Tokens
	var edits []lex.Edit
	for i, t := range tokens {
		name, size := ddl.NameAt(tokens, i, "")
		startsArguments := tokens.At(i-1).Is("(") && tokens.At(i-2).Is("Distributed", "cluster", "clusterAllReplicas")
		holdsNames := strings.HasPrefix(t.Value(), "chgate: ") || qualifiedName.FindString(t.Text) == t.Value()
		switch {
		case t.IsName() && size == 3 && name.Database == s.bare && s.isObject[name] && !tokens.At(i-1).Is("."):
			edits = append(edits, tokens[i:i+2].Replace(""))
		case startsArguments && s.clusters[t.Value()] != "":
			edits = append(edits, tokens[i:i+1].Replace(s.clusters[t.Value()]))
		case s.inStrings[t.Value()] != "" && s.standsForDatabase(tokens, i):
			edits = append(edits, tokens[i:i+1].Replace(s.inStrings[t.Value()]))
		case t.Kind == lex.String && holdsNames:
			edits = append(edits, tokens[i:i+1].Replace(s.withinText(t.Text)))
		}
	}
	isDefinition := planned.Stmt.Verb != ddl.Insert && len(planned.Stmt.Names) > 0
	if s.afterName != "" && isDefinition && planned.Stmt.Cluster() == "" {
		edits = append(edits, insertAt(headEnd(planned.Stmt), " "+s.afterName))
	}
	return s.variables.Restore(lex.Apply(planned.Stmt.SQL, edits), planned.Object, nil)
}

// standsForDatabase reports whether a token is a database's name by itself: one that a system table's column is
// compared with, or the argument before a table's name.
func (s *speller) standsForDatabase(tokens lex.Tokens, i int) bool {
	isCompared := tokens[i].Kind == lex.String && tokens.At(i-1).Is("=") && tokens.At(i-2).Is("database", "current_database")
	isArgument := tokens.At(i-1).Is("(", ",") && tokens.At(i+1).Is(",")
	return isCompared || isArgument && s.isObject[ddl.Name{Database: tokens[i].Value(), Object: tokens.At(i + 2).Value()}]
}

// line is a planned step with its text and its comment respelled.
func (s *speller) line(planned step.Step) line {
	planned.Why = s.withinText(planned.Why)
	return line{Step: planned, text: s.spell(planned), own: -1}
}

var qualifiedName = regexp.MustCompile(`\w+\.\w+`)

// withinText respells the names in a comment, in a check's message, or in the string by which a dictionary is looked up.
func (s *speller) withinText(text string) string {
	return qualifiedName.ReplaceAllStringFunc(text, func(written string) string {
		switch name := ddl.ParseName(written, ""); {
		case !s.isObject[name] || s.inStrings[name.Database] == "":
			return written
		case name.Database == s.bare:
			return name.Object
		default:
			return strings.Trim(s.inStrings[name.Database], "'") + "." + name.Object
		}
	})
}
