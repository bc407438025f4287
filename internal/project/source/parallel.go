package source

import (
	"strings"

	"chgate/internal/sql/lex"
)

// parallelParts splits `a PARALLEL WITH b` into its statements, so that each is rehearsed and judged.
// The server runs them in any order, and their written order is one of those.
func (st Statement) parallelParts() []Statement {
	if !strings.Contains(strings.ToUpper(st.SQL), "PARALLEL") {
		return []Statement{st}
	}
	var parts []Statement
	tokens := lex.Code(st.SQL)
	first, notesFrom := 0, -1
	for i := 1; i < len(tokens); i = tokens.Close(i) + 1 {
		// After a column that is called "parallel" may come WITH TOTALS, WITH FILL and the like.
		if i > first && tokens.HasAt(i, "PARALLEL", "WITH") && tokens.At(i+2).Is(parallelVerbs...) {
			parts = append(parts, st.part(tokens[first].Pos, tokens[i-1].End(), notesFrom, tokens[i].Pos))
			first, notesFrom = i+2, tokens[i].Pos
		}
	}
	if len(parts) == 0 {
		return []Statement{st}
	}
	return append(parts, st.part(tokens[first].Pos, len(st.SQL), notesFrom, len(st.SQL)+1))
}

// parallelVerbs are the first words of the statements that give no rows, which are all that PARALLEL WITH takes.
var parallelVerbs = []string{
	"CREATE", "REPLACE", "ALTER", "DROP", "UNDROP", "ATTACH", "DETACH", "RENAME", "EXCHANGE", "INSERT", "TRUNCATE",
	"DELETE", "UPDATE", "OPTIMIZE", "SYSTEM", "GRANT", "REVOKE",
}

// part is the statement between two offsets of the SQL. It takes the comments from notesFrom up to notesTo,
// and the allow lines above the whole.
func (st Statement) part(pos, end, notesFrom, notesTo int) Statement {
	part := st
	part.SQL, part.Line = st.SQL[pos:end], st.Line+strings.Count(st.SQL[:pos], "\n")
	part.Variables, part.Directives = nil, nil
	for _, v := range st.Variables {
		if pos <= v.Pos && v.End <= end {
			v.Pos, v.End = v.Pos-pos, v.End-pos
			part.Variables = append(part.Variables, v)
		}
	}
	for _, d := range st.Directives {
		isForAll := d.Offset < 0 && d.Kind == Allow
		if isForAll || notesFrom <= d.Offset && d.Offset < notesTo {
			d.Offset = min(max(d.Offset-pos, -1), len(part.SQL))
			part.Directives = append(part.Directives, d)
		}
	}
	return part
}
