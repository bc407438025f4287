package cluster

import (
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// IsNewName reports whether a side runs on a cluster, and yet neither its statements nor its macros hold this one's
// name. The name is as written after ON CLUSTER.
func IsNewName(written string, side *source.Side) bool {
	name := ddl.Literal(written)
	if tokens := lex.Code(written); len(tokens) == 1 {
		name = tokens[0].Value()
	}
	isMacro := func(m source.Entry) bool { return m.Value == name || "{"+m.Key+"}" == name }
	isName := func(t lex.Token) bool { return t.Value() == name }
	holdsName := func(s source.Statement) bool {
		return strings.Contains(s.SQL, written) && ddl.Parse(s.SQL, s.Database).Cluster() == written ||
			strings.Contains(s.SQL, name) && slices.ContainsFunc(lex.Code(s.SQL), isName)
	}
	runsOnCluster := func(s source.Statement) bool { return ddl.Parse(s.SQL, s.Database).Cluster() != "" }
	isKnown := slices.ContainsFunc(side.Server.Macros, isMacro) || slices.ContainsFunc(side.Statements, holdsName)
	return !isKnown && slices.ContainsFunc(side.Statements, runsOnCluster)
}
