package step

import (
	"slices"

	"chgate/internal/sql/ddl"
)

// RewritesRows reports whether a statement's own job is to delete, overwrite or move stored rows, which
// no comparison of schemas shows. An INSERT does not count, and neither does a change of a definition.
func RewritesRows(s ddl.Statement) bool {
	return slices.ContainsFunc(effectsOf(s, s.Name().Database), func(e Effect) bool {
		movesParts := e.Kind == Copies && s.Verb == ddl.Alter || e.Action == "MOVE"
		return movesParts || e.Kind == DeletesRows || e.Kind == Overwrites || e.Action == MaterializeTTL
	})
}
