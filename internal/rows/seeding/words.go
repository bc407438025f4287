package seeding

import (
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// groupings are the names after each GROUP BY, LIMIT BY, DEDUPLICATE BY, PARTITION BY and DISTINCT ON, at any depth.
// Rows that share those may become one.
func groupings(words lex.Tokens) [][]string {
	var keys [][]string
	for i, word := range words {
		switch {
		case word.Is("ON") && words.At(i-1).Is("DISTINCT"):
			keys = append(keys, namesIn(words.Inside(i+1)))
		case word.Is("BY") && !words.At(i-1).Is("ORDER"):
			end := i + 1
			for end < len(words) && !words[end].Is(")", "ORDER", "HAVING", "LIMIT", "SETTINGS", "UNION", "AS") {
				end = words.Close(end) + 1
			}
			keys = append(keys, namesIn(words[i+1:min(end, len(words))]))
		}
	}
	return keys
}

func namesIn(tokens lex.Tokens) []string {
	var names []string
	for _, token := range tokens {
		if token.IsName() {
			names = append(names, token.Value())
		}
	}
	return names
}

// partitionCondition writes the partition that a statement names as a comparison with the table's key. It is empty if there is none.
func partitionCondition(table *ddl.Object, words lex.Tokens) string {
	i := words.Find("PARTITION")
	if i < 0 || table.PartitionBy == "" {
		return ""
	}
	value := words.From(i + 1)
	for _, end := range []string{"FROM", "TO", "WHERE", "FINAL", "SETTINGS"} {
		if n := value.Find(end); n >= 0 {
			value = value[:n]
		}
	}
	return "(" + table.PartitionBy + ") = (" + value.String() + ")"
}

// keyNames are the names in a table's keys. A CREATE TABLE … AS lists no columns to check them against.
func keyNames(table *ddl.Object) []string {
	return append(table.KeyColumns(), namesIn(lex.Code(table.OrderBy+", "+table.PartitionBy))...)
}
