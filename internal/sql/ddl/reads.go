package ddl

import (
	"strings"

	"chgate/internal/sql/lex"
)

// Trigger is the table whose inserts run a materialized view: the leftmost one of its query. It is read from the
// text, for a statement that has not run or a view that the server cannot explain. A model has the server's answer.
func (o *Object) Trigger() Name {
	if o.Kind != MaterializedView || o.Refresh != "" {
		return Name{}
	}
	tokens := lex.Code(o.Query)
	return leftmost(tokens, tokens, o.Name.Database, 0)
}

// maxDepth ends the search in a query whose WITH clauses refer to each other.
const maxDepth = 64

func leftmost(query, whole lex.Tokens, database string, depth int) Name {
	query = Unwrap(query)
	from := fromClause(query)
	switch {
	case query.At(0).Is("(") && depth <= maxDepth:
		return leftmost(query.Inside(0), whole, database, depth+1) // the first part of a UNION
	case from == 0 || depth > maxDepth || query.At(from).IsName() && query.At(from+1).Is("("):
		return Name{}
	case query.At(from).Is("("):
		return leftmost(query.Inside(from), whole, database, depth+1)
	}
	name, size := NameAt(query, from, database)
	for i := 0; size == 1 && i < len(whole); i++ {
		if whole[i].IsName() && whole[i].Value() == name.Object && whole.HasAt(i+1, "AS", "(") {
			return leftmost(whole.Inside(i+2), whole, database, depth+1)
		}
	}
	return name
}

// fromClause is the index of what follows the FROM of a SELECT, or 0. The word also ends an operator, and may name a column.
func fromClause(query lex.Tokens) int {
	for i := 0; i < len(query); i = query.Close(i) + 1 {
		isOperator := query.At(i-1).Is("DISTINCT") && query.At(i-2).Is("IS", "NOT")
		isColumn := query.At(i-1).Is("AS", "SELECT", ".") || query.At(i+1).Is(",", "AS", "FROM")
		if query[i].Is("FROM") && !isOperator && !isColumn {
			return i + 1
		}
	}
	return 0
}

// Behind is the table that a Distributed, Buffer or Alias table passes its rows to.
func (o *Object) Behind() Name {
	args := o.Engine.Args
	switch {
	case o.Engine.Name == "Distributed" && len(args) > 2:
		args = args[1:]
	case o.Engine.Name == "Alias" && len(args) == 1:
		return ParseName(Literal(args[0]), o.Name.Database)
	case (o.Engine.Name == "Buffer" || o.Engine.Name == "Alias") && len(args) > 1:
	default:
		return Name{}
	}
	name := Name{Database: Literal(args[0]), Object: Literal(args[1])}
	if name.Database == "" || strings.HasPrefix(strings.ToLower(name.Database), "currentdatabase(") {
		name.Database = o.Name.Database
	}
	return name
}

// DictionaryTable is the table that a dictionary with a CLICKHOUSE source loads from.
func (o *Object) DictionaryTable() Name {
	name := Name{Database: o.Name.Database}
	tokens := lex.Code(o.Source)
	for i, token := range tokens {
		switch {
		case !tokens[0].Is("CLICKHOUSE"):
		case token.Is("DB", "DATABASE"):
			name.Database = tokens.At(i + 1).Value()
		case token.Is("TABLE") && name.Object == "":
			name.Object = tokens.At(i + 1).Value()
		}
	}
	return name
}

// Candidates calls yield with every name that the tokens might refer to, in identifiers
// and in strings. It errs on the side of too many: the caller knows which names exist.
func Candidates(tokens lex.Tokens, databases []string, yield func(Name)) {
	databases = append(sourceDatabases(tokens), databases...)
	for i, token := range tokens {
		switch {
		case token.Kind == lex.String:
			if value := token.Value(); len(value) < len(token.Text) {
				Candidates(lex.Code(value), databases, yield)
				for _, database := range databases {
					yield(Name{Database: database, Object: value})
				}
			}
		case !token.IsName():
		case tokens.At(i-1).Is(".") && tokens.At(i-2).IsName():
			yield(Name{Database: tokens[i-2].Value(), Object: token.Value()})
			continue
		default:
			yield(Name{Object: token.Value()})
			for _, database := range databases {
				yield(Name{Database: database, Object: token.Value()})
			}
		}
		// Engines and table functions take a database and a table as two arguments.
		if before := tokens.At(i - 2); tokens.At(i-1).Is(",") && before.Kind != lex.Symbol && token.Kind != lex.Symbol {
			yield(Name{Database: before.Value(), Object: token.Value()})
		}
	}
}

// sourceDatabases lists what follows DB in a dictionary's CLICKHOUSE source. Its table's name stands apart from that.
func sourceDatabases(tokens lex.Tokens) []string {
	var databases []string
	for i, token := range tokens {
		if token.Is("CLICKHOUSE") && tokens.At(i+1).Is("(") {
			if source := tokens.Inside(i + 1); source.Find("DB") >= 0 {
				databases = append(databases, source.At(source.Find("DB")+1).Value())
			}
		}
	}
	return databases
}

// Reads reports whether a view's query names a column. A name such as _headers.name counts by its first part.
func (o *Object) Reads(column string) bool {
	first, _, _ := strings.Cut(column, ".")
	return Mentions(o.Query, column) || Mentions(o.Query, first)
}
