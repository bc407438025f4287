package ddl

import (
	"strings"

	"chgate/internal/sql/lex"
)

// Parse finds the parts of one statement. Bare names belong to database.
func Parse(sql, database string) Statement {
	tokens := lex.Code(sql)
	p := parser{database: database, Statement: Statement{SQL: sql, Tokens: tokens, Verb: Verb(strings.ToUpper(tokens.At(0).Text))}}
	p.at = 1
	switch p.Verb {
	case "REPLACE":
		p.Verb, p.OrReplace = Create, true
		p.create()
	case Create:
		p.OrReplace = p.take("OR", "REPLACE")
		p.create()
	case Attach:
		p.target()
		// With a definition, ATTACH creates the table.
		if len(p.Body) > 0 {
			p.Verb = Create
			p.define()
		}
	case Truncate:
		// TRUNCATE ALL TABLES FROM db empties a database, as TRUNCATE DATABASE does.
		if p.take("ALL", "TABLES", "FROM") || p.take("TABLES", "FROM") {
			p.Kind = Database
		}
		p.target()
	case Alter, Drop, Detach, Optimize, Update, "UNDROP":
		p.target()
	case Insert, Delete:
		p.at++
		p.target()
	case Rename, Exchange:
		p.pairs()
	case Grant, "REVOKE":
		p.Kind, p.Names = Access, []Name{{Object: tokens.String()}}
		p.findCluster()
	case "WITH", "(", "SHOW", "DESCRIBE", "DESC", "EXISTS", "EXPLAIN", "CHECK":
		p.Verb = Read
	default:
		p.findCluster()
	}
	return p.Statement
}

type parser struct {
	Statement
	database string
	at       int
}

func (p *parser) take(phrase ...string) bool {
	found := p.Tokens.HasAt(p.at, phrase...)
	if found {
		p.at += len(phrase)
	}
	return found
}

func (p *parser) create() {
	p.take("TEMPORARY")
	if start := p.at; p.Tokens.At(start).Is("DEFINER", "SQL") {
		for p.at < len(p.Tokens) && !p.Tokens.At(p.at).Is("VIEW", "MATERIALIZED") {
			p.at++
		}
		p.Definer = p.Tokens[start:p.at]
	}
	p.target()
	if p.Verb == Create {
		p.define()
	}
}

var kindWords = []struct {
	phrase string
	kind   Kind
}{
	{"TABLE", Table}, {"TABLES", Table}, {"VIEW", View}, {"MATERIALIZED VIEW", MaterializedView},
	{"LIVE VIEW", View}, {"WINDOW VIEW", View}, {"DICTIONARY", Dictionary}, {"DICTIONARIES", Dictionary},
	{"DATABASE", Database}, {"FUNCTION", Function}, {"NAMED COLLECTION", NamedCollection},
	{"USER", Access}, {"ROLE", Access}, {"ROW POLICY", Access}, {"POLICY", Access}, {"QUOTA", Access},
	{"SETTINGS PROFILE", Access}, {"PROFILE", Access}, {"WORKLOAD", Access}, {"RESOURCE", Access},
}

// kind reads the kind of object, and returns the words that named it.
func (p *parser) kind() string {
	if p.Kind != "" {
		return ""
	}
	p.Kind = Table
	// These verbs may be followed straight by a table that is called "user" or "role".
	optional := p.Verb == Insert || p.Verb == Delete || p.Verb == Update || p.Verb == Truncate
	for _, k := range kindWords {
		if optional && k.kind != Table && (p.Verb != Truncate || k.kind != Database) {
			continue
		}
		if !p.Tokens.At(p.at+1).Is(".") && p.take(strings.Fields(k.phrase)...) {
			p.Kind = k.kind
			return k.phrase
		}
	}
	return ""
}

func (p *parser) target() {
	if p.Tokens.At(p.at).Is("INDEX", "UNIQUE") && (p.Verb == Create || p.Verb == Drop) {
		// CREATE INDEX i ON t and DROP INDEX i ON t are ALTERs of t.
		p.Verb, p.at = Alter, p.Tokens.Find("ON")+1
	}
	words := p.kind()
	p.Guarded = p.take("IF", "NOT", "EXISTS") || p.take("IF", "EXISTS")
	if p.Kind == Access {
		p.access(words)
		return
	}
	p.take("IF", "EMPTY")
	if p.Verb == Insert && p.take("FUNCTION") {
		p.Body = p.Tokens.From(p.at)
		return
	}
	for more := true; more; more = p.Verb == Drop && p.take(",") {
		p.Names = append(p.Names, p.name())
	}
	if p.take("UUID") {
		p.at++
	}
	if p.Tokens.HasAt(p.at, "ON", "CLUSTER") {
		p.clusterAt(p.at)
		p.at += len(p.OnCluster)
	}
	p.Body = p.Tokens.From(p.at)
}

// An access entity is named with its kind, since a user and a role may share a name.
func (p *parser) access(words string) {
	p.OrReplace = p.take("OR", "REPLACE") || p.OrReplace
	p.findCluster()
	if words == "POLICY" {
		words = "ROW POLICY"
	}
	name := []string{words, lex.Ident(p.Tokens.At(p.at).Value())}
	for p.at++; words == "ROW POLICY" && p.take("ON"); {
		if p.take("CLUSTER") {
			p.at++
			continue
		}
		name = append(name, "ON", p.name().SQL())
	}
	p.Names, p.Body = []Name{{Object: strings.Join(name, " ")}}, p.Tokens.From(p.at)
}

func (p *parser) pairs() {
	p.kind()
	for more := true; more; more = p.take(",") {
		p.Guarded = p.take("IF", "EXISTS") || p.Guarded
		p.Names = append(p.Names, p.name())
		p.at++ // TO, or AND
		p.Names = append(p.Names, p.name())
	}
	p.findCluster()
}

func (p *parser) findCluster() {
	if i := p.Tokens.Find("ON", "CLUSTER"); i >= 0 {
		p.clusterAt(i)
	}
}

func (p *parser) clusterAt(i int) {
	p.OnCluster = p.Tokens[i:min(p.Tokens.Close(i+2)+1, len(p.Tokens))]
}

func (p *parser) name() Name {
	name, size := NameAt(p.Tokens, p.at, p.database)
	p.at += size
	switch p.Kind {
	case Database:
		return Name{Database: name.Object}
	case Function, NamedCollection:
		return Name{Object: name.Object}
	}
	return name
}

// NameAt reads `name` or `database.name` at i, and returns how many tokens it takes.
func NameAt(tokens lex.Tokens, i int, database string) (Name, int) {
	if tokens.At(i+1).Is(".") && tokens.At(i+2).IsName() {
		return Name{Database: tokens.At(i).Value(), Object: tokens.At(i + 2).Value()}, 3
	}
	return Name{Database: database, Object: tokens.At(i).Value()}, 1
}

// ParseName reads a table's name from text, such as a string argument.
func ParseName(text, database string) Name {
	name, _ := NameAt(lex.Code(text), 0, database)
	return name
}
