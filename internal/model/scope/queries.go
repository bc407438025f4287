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
	inBase, inHead := keysOf(base), keysOf(head)
	seen := map[string]bool{}
	var needed []ddl.Name
	for _, q := range slices.Concat(base, head) {
		key := q.Key()
		if seen[key] {
			continue
		}
		seen[key] = true
		groups := r.groupsRead(q)
		readsChanged := slices.ContainsFunc(groups, func(group ddl.Name) bool { return changed[group] })
		if inBase[key] != inHead[key] || readsChanged {
			needed = append(needed, groups...)
		}
	}
	for _, group := range needed {
		changed[group] = true
	}
}

func keysOf(queries []appquery.Query) map[string]bool {
	keys := map[string]bool{}
	for _, q := range queries {
		keys[q.Key()] = true
	}
	return keys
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
