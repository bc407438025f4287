package cluster

import (
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// SubquerySettings decide what the shards do with a Distributed table under an IN or a JOIN that is not GLOBAL.
var SubquerySettings = []string{"distributed_product_mode", "prefer_global_in_and_join"}

// NestedDistributed finds a SELECT from a Distributed table that reads one again under an IN or a JOIN without GLOBAL,
// and names the inner table. With several shards and stock settings the server refuses that. One node runs it.
func NestedDistributed(s *schema.Schema, query, database string) (inner ddl.Name, found bool) {
	tokens := lex.Code(query)
	if slices.ContainsFunc(tokens, func(t lex.Token) bool { return t.Is(SubquerySettings...) }) {
		return inner, false
	}
	return subqueryFinder{s, database}.inQuery(tokens)
}

type subqueryFinder struct {
	schema   *schema.Schema
	database string
}

// inQuery goes through the SELECTs of one level of brackets, and through those inside them.
func (f subqueryFinder) inQuery(tokens lex.Tokens) (ddl.Name, bool) {
	fromDistributed, isGlobal := false, false
	for i := 0; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.Is("SELECT"):
			fromDistributed = false
		case t.Is("FROM"):
			_, fromDistributed = f.distributedAt(tokens, i+1)
		case t.Is("GLOBAL"):
			isGlobal = true
		case t.Is("IN", "JOIN"):
			if name, found := f.inOperand(tokens, i+1); found && fromDistributed && !isGlobal {
				return name, true
			}
			isGlobal = false
		case t.Is("(") && tokens.At(i+1).Is("SELECT", "WITH"):
			if name, found := f.inQuery(tokens.Inside(i)); found {
				return name, true
			}
			i = tokens.Close(i)
		}
	}
	return ddl.Name{}, false
}

// inOperand finds a Distributed table in the right side of an IN or a JOIN, which starts at i.
func (f subqueryFinder) inOperand(tokens lex.Tokens, i int) (ddl.Name, bool) {
	if !tokens.At(i).Is("(") {
		return f.distributedAt(tokens, i)
	}
	subquery := tokens.Inside(i)
	for at, t := range subquery {
		if name, found := f.distributedAt(subquery, at+1); found && t.Is("FROM") {
			return name, true
		}
	}
	return ddl.Name{}, false
}

func (f subqueryFinder) distributedAt(tokens lex.Tokens, i int) (ddl.Name, bool) {
	name, _ := ddl.NameAt(tokens, i, f.database)
	table := f.schema.Get(name)
	if table == nil || !tokens.At(i).IsName() {
		return name, false
	}
	_, found := table.Distributed()
	return name, found
}
