package scope

import (
	"slices"

	"chgate/internal/project/appquery"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// keepQueried marks the groups that listed queries need: all that a new, edited or removed query
// reads, and all that any query reads beside a changed object.
func (r *reach) keepQueried(changed map[ddl.Name]bool) {
	base, _ := appquery.Of(&r.change.Base)
	head, _ := appquery.Of(&r.change.Head)
	sides := map[string][2]bool{}
	for side, queries := range [][]appquery.Query{base, head} {
		for _, q := range queries {
			listed := sides[q.Key()]
			listed[side] = true
			sides[q.Key()] = listed
		}
	}
	var needed []ddl.Name
	for _, q := range slices.Concat(base, head) {
		listed, pending := sides[q.Key()]
		if delete(sides, q.Key()); !pending {
			continue
		}
		groups := r.groupsRead(q)
		if listed[0] != listed[1] || slices.ContainsFunc(groups, func(group ddl.Name) bool { return changed[group] }) {
			needed = append(needed, groups...)
		}
	}
	for _, group := range needed {
		changed[group] = true
	}
}

func (r *reach) groupsRead(q appquery.Query) []ddl.Name {
	var groups []ddl.Name
	for _, name := range append(q.Mentions(), r.matching(lex.Code(q.SQL))...) {
		if r.known[name] {
			groups = append(groups, r.groups.Of(name))
		}
	}
	return groups
}

// MergePatterns are the patterns by which calls of merge() pick their tables.
func MergePatterns(tokens lex.Tokens) []string {
	var patterns []string
	for i, token := range tokens {
		if token.Is("merge") && tokens.At(i+1).Is("(") {
			if args := tokens.Inside(i + 1).List(); len(args) > 0 {
				patterns = append(patterns, ddl.Literal(args[len(args)-1].String()))
			}
		}
	}
	return patterns
}
