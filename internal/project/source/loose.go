package source

import (
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

var otherStores = []string{"Log", "TinyLog", "StripeLog", "Join", "Set", "EmbeddedRocksDB", "KeeperMap"}

func storesRows(o *ddl.Object) bool {
	return o.IsMergeTree() || slices.Contains(otherStores, o.Engine.Name)
}

// findLoose gives the statements that a change adds to declared files, and that take or change stored rows.
// A plan would pass over them, yet whoever runs the file runs them.
func findLoose(base, head []Statement, rewritesRows func(ddl.Statement) bool) []Statement {
	var candidates []int
	for i, s := range head {
		first, _ := lex.After(s.SQL, 0)
		if s.isDeclared() && first.Is("TRUNCATE", "DELETE", "UPDATE", "OPTIMIZE", "ALTER", "DROP") {
			candidates = append(candidates, i)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	before, inBase, stores := outlineOf(base), map[string]int{}, names{}
	for i, s := range before {
		inBase[base[i].key()]++
		if s.Verb == ddl.Create && s.Object != nil && storesRows(s.Object) {
			stores[s.Name()] = true
		}
	}
	parsed := outlineOf(head)
	existing, created := before.created(), parsed.created()
	var loose []Statement
	for _, i := range candidates {
		s := parsed[i]
		inBase[head[i].key()]--
		isOld, isOnNewTable := inBase[head[i].key()] >= 0, created[s.Name()] && !existing[s.Name()]
		if isOld || isOnNewTable {
			continue
		}
		recreates := func(later ddl.Statement) bool { return later.Verb == ddl.Create && later.Name() == s.Name() }
		if rewritesRows(s) {
			loose = append(loose, head[i])
		} else if n := slices.IndexFunc(parsed[i:], recreates); s.Verb == ddl.Drop && stores[s.Name()] && n > 0 {
			loose = append(loose, head[i], head[i+n])
		}
	}
	return loose
}

func (s Statement) isDeclared() bool { return !s.Migration && !s.Baseline && !s.Copy }

// key is equal for statements that differ only in spacing and comments.
func (s Statement) key() string { return s.Database + "\x00" + lex.Code(s.SQL).Key() }
