package query

import "slices"

// CutsRows reports whether a LIMIT keeps only a fixed number of the first table's rows. LIMIT BY keeps some of each key, and does not count.
func (q *Query) CutsRows() bool {
	return slices.ContainsFunc(q.Selects(), func(s *Query) bool {
		source := s.From[0].Query
		byKey := slices.ContainsFunc(Inputs(s.Limit...), func(e *Expr) bool { return e.Kind == Column })
		return len(s.Limit) > 0 && !byKey || source != nil && source.CutsRows()
	})
}
