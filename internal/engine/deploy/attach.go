package deploy

import (
	"slices"

	"github.com/google/uuid"

	"chgate/internal/engine/adapt"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// canOnlyAttach reports whether a view that the server refuses may be one that production holds all the same.
// Before 24.9 no setting turns off the check of its query, but ATTACH does not make that check.
func (s *Host) canOnlyAttach(p *adapt.Prepared) bool {
	isWhole := p.Verb == ddl.Create && p.Kind == ddl.MaterializedView && p.Object.Target != ddl.Name{} && len(p.Object.Columns) > 0
	return isWhole && !p.SyntaxOnly && !p.OrReplace && !slices.Contains(s.lenient, "allow_materialized_view_with_bad_select")
}

func attachView(p *adapt.Prepared) string {
	definition := ddl.Parse(p.Run, p.Source.Database).Body.String()
	return "ATTACH MATERIALIZED VIEW " + p.Name().SQL() + " UUID " + lex.Quote(uuid.NewString()) + " " + definition
}
