package diff

import (
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// MarkRenames notes on the head's objects what their chgate:renamed-from lines say.
// A line whose rename has been deployed has no effect, since the base then has the new name.
func MarkRenames(base, head *schema.Schema) {
	for _, o := range head.Objects() {
		for _, directive := range o.Origin.Directives {
			if directive.Kind != source.RenamedFrom || o.Origin.Migration {
				continue
			}
			if column := markedColumn(o.Origin, directive); column != "" {
				o.RenamedColumns = append(o.RenamedColumns, schema.ColumnRename{From: ddl.Literal(directive.Argument), To: column})
				continue
			}
			if o.RenamedFrom = ddl.ParseName(directive.Argument, o.Name.Database); base.Get(o.RenamedFrom) == nil {
				o.RenamedFrom = ddl.ParseName(directive.Argument, o.Origin.Database)
			}
		}
	}
}

// markedColumn is the column that a line stands above, or at the end of. It is empty for a line about the table.
func markedColumn(s source.Statement, directive source.Directive) string {
	list := ddl.Parse(s.SQL, s.Database).Clause(ddl.ColumnList).Body
	if len(list) == 0 || directive.Offset < list[0].Pos {
		return ""
	}
	items := list.Inside(0).List()
	next := slices.IndexFunc(items, func(item lex.Tokens) bool { return item[0].Pos > directive.Offset })
	if next < 0 {
		next = len(items)
	}
	if next > 0 && schema.PlaceIn(s, items[next-1][0].Pos).Line == directive.Line {
		next--
	}
	if next == len(items) {
		return ""
	}
	name, _ := ddl.NameAt(items[next], 0, "")
	return name.String()
}
