package plan

import (
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/report"
)

func (p *planner) alter(o *schema.Object, actions ...string) {
	if len(actions) > 0 {
		p.add(o, "", on("ALTER TABLE", o)+" "+strings.Join(actions, ", "))
	}
}

// alterBeforeViews makes the ALTERs that the changed views may need, such as new columns.
func (p *planner) alterBeforeViews(c diff.Change) {
	o := c.After
	for _, e := range touchedElements(c, c.Before) {
		p.alter(o, "DROP "+e.keyword+" "+lex.Ident(e.Name))
	}
	for _, d := range c.Of(diff.ColumnRenamed) {
		p.alter(o, "RENAME COLUMN "+lex.Ident(d.Before)+" TO "+lex.Ident(d.After))
	}
	p.addColumns(c)
	for _, column := range o.Columns {
		if old, ok := c.Former(column.Name); ok && old.Stored() == column.Stored() {
			p.modifyColumn(c, old, column)
		}
	}
	if c.Has(diff.ColumnOrder) {
		p.reorder(c)
	}
	p.settings(c)
	for _, d := range c.Of(diff.TTL, diff.SamplingKey) {
		keyword := map[diff.Part]string{diff.TTL: "TTL", diff.SamplingKey: "SAMPLE BY"}[d.Part]
		if d.After == "" {
			p.alter(o, "REMOVE "+keyword)
		} else {
			p.alter(o, "MODIFY "+keyword+" "+d.After)
		}
	}
	p.comment(c)
}

// alterAfterViews drops the columns that views read until they changed, and adds the indexes, projections and constraints.
func (p *planner) alterAfterViews(o *schema.Object) {
	c, changed := p.byHeadName[o.Name]
	if !changed || c.Before == nil || o.Kind != ddl.Table || diff.Heavier(c.Class, report.Rewrite) {
		return
	}
	p.dropColumns(o, c.Of(diff.ColumnDropped))
	for _, e := range touchedElements(c, o) {
		p.alter(o, "ADD "+e.keyword+" "+e.SQL())
	}
}

// dropColumns first takes the columns out of each view's *, since the server will not drop a column that a view reads.
func (p *planner) dropColumns(o *schema.Object, dropped []diff.Difference) {
	var names []string
	for _, d := range dropped {
		// The first steps drop a marker that an interrupted plan left.
		if d.Name != Marker {
			names = append(names, lex.Ident(d.Name))
		}
	}
	var restore []step.Step
	for _, view := range p.head.Next(o.Name) {
		var edits []lex.Edit
		tokens := lex.Code(view.Query)
		for i, token := range tokens {
			if token.Is("*") && tokens.At(i-1).Is("SELECT", "DISTINCT", ",", ".") && len(names) > 0 {
				edits = append(edits, tokens[i:i+1].Replace("* EXCEPT ("+strings.Join(names, ", ")+")"))
			}
		}
		if len(edits) > 0 {
			p.add(view, "The server will not drop a column that a view's * stands for.",
				on("ALTER TABLE", view)+" MODIFY QUERY "+lex.Apply(view.Query, edits))
			restore = append(restore, p.modifyQuery(view, ""))
		}
	}
	// A default may read another column that goes, so the later columns go first.
	for _, name := range slices.Backward(names) {
		p.alter(o, "DROP COLUMN "+name)
	}
	p.steps = append(p.steps, restore...)
}

type element struct {
	ddl.Element
	keyword string
}

// touchedElements are a side's indexes, projections and constraints that differ. They include each index and
// projection on a column whose type changes, since the server will not alter that column under them.
func touchedElements(c diff.Change, side *schema.Object) []element {
	var touched []element
	for _, group := range side.Elements() {
		for _, e := range group.List {
			isThis := func(d diff.Difference) bool { return d.Keyword == group.Keyword && d.Name == e.Name }
			isOnColumn := func(d diff.Difference) bool { return ddl.Mentions(e.Definition, d.Name) }
			blocksAlter := group.Keyword != "CONSTRAINT" && slices.ContainsFunc(c.Of(diff.ColumnType), isOnColumn)
			holdsOldAlias := group.Keyword != "CONSTRAINT" && slices.ContainsFunc(c.Of(diff.ColumnDefault), func(d diff.Difference) bool {
				column, _ := c.After.Column(d.Name)
				return !column.Stored() && isOnColumn(d)
			})
			if blocksAlter || holdsOldAlias || slices.ContainsFunc(c.Of(diff.Element), isThis) {
				touched = append(touched, element{e, group.Keyword})
			}
		}
	}
	return touched
}

// addColumns adds them in one ALTER, since defaults may read each other and a longer sorting key must come with its columns.
func (p *planner) addColumns(c diff.Change) {
	var actions []string
	position := " FIRST"
	for _, column := range c.After.Columns {
		old, ok := c.Former(column.Name)
		if ok && old.Stored() != column.Stored() {
			p.alter(c.After, "DROP COLUMN "+lex.Ident(column.Name))
		}
		if !ok || old.Stored() != column.Stored() {
			actions = append(actions, "ADD COLUMN "+column.SQL()+position)
		}
		position = " AFTER " + lex.Ident(column.Name)
	}
	if c.Has(diff.SortingKey) {
		actions = append(actions, "MODIFY ORDER BY "+c.After.OrderBy)
	}
	p.alter(c.After, actions...)
}

func (p *planner) modifyColumn(c diff.Change, before, after ddl.Column) {
	o, modify := c.After, "MODIFY COLUMN "+lex.Ident(after.Name)
	differs := func(part diff.Part) bool {
		return slices.ContainsFunc(c.Of(part), func(d diff.Difference) bool { return d.Name == after.Name })
	}
	if differs(diff.ColumnDefault) && after.DefaultKind == "" {
		p.alter(o, modify+" REMOVE "+before.DefaultKind)
	}
	if differs(diff.ColumnCodec) && after.Codec == "" {
		p.alter(o, modify+" REMOVE CODEC")
	}
	if differs(diff.ColumnTTL) && after.TTL == "" {
		p.alter(o, modify+" REMOVE TTL")
	}
	if differs(diff.ColumnStatistics) && after.Statistics == "" {
		p.alter(o, "DROP STATISTICS "+lex.Ident(after.Name))
	}
	if differs(diff.ColumnSettings) && before.Settings != "" {
		p.alter(o, modify+" REMOVE SETTINGS")
	}
	column := after
	column.Comment = ""
	// The server takes Nullable away only from a column with a default, which is what a stored NULL becomes.
	losesNullable := strings.Contains(before.Type, "Nullable(") && !strings.Contains(after.Type, "Nullable(")
	fillsNulls := losesNullable && after.DefaultKind == ""
	if fillsNulls {
		column.DefaultKind, column.Default = "DEFAULT", "defaultValueOfTypeName("+lex.Quote(after.Type)+")"
	}
	sets := func(part diff.Part, value string) bool { return differs(part) && value != "" }
	if differs(diff.ColumnType) || sets(diff.ColumnDefault, after.DefaultKind) || sets(diff.ColumnCodec, after.Codec) ||
		sets(diff.ColumnTTL, after.TTL) || sets(diff.ColumnStatistics, after.Statistics) ||
		sets(diff.ColumnSettings, after.Settings) {
		p.alter(o, "MODIFY COLUMN "+column.SQL())
	}
	if fillsNulls {
		p.alter(o, modify+" REMOVE DEFAULT")
	}
	if differs(diff.ColumnComment) {
		p.alter(o, "COMMENT COLUMN "+lex.Ident(after.Name)+" "+lex.Quote(after.Comment))
	}
}

// reorder puts each column after its predecessor, from the first that may be out of place.
func (p *planner) reorder(c diff.Change) {
	var actions []string
	position := " FIRST"
	for i, column := range c.After.Columns {
		if len(actions) > 0 || i >= len(c.Before.Columns) || c.Before.Columns[i].Name != column.Name {
			actions = append(actions, "MODIFY COLUMN "+lex.Ident(column.Name)+" "+column.Type+position)
		}
		position = " AFTER " + lex.Ident(column.Name)
	}
	p.alter(c.After, actions...)
}

func (p *planner) settings(c diff.Change) {
	var modified ddl.Settings
	var reset []string
	for _, d := range c.Of(diff.Setting, diff.Argument) {
		// An object queue's setting is altered under the name that it was declared with.
		named := func(s ddl.Setting) bool { return strings.TrimPrefix(s.Name, "s3queue_") == d.Name }
		if i := slices.IndexFunc(c.After.Settings, named); i >= 0 {
			modified = append(modified, c.After.Settings[i])
		} else if i := slices.IndexFunc(c.Before.Settings, named); i >= 0 {
			reset = append(reset, lex.Ident(c.Before.Settings[i].Name))
		}
	}
	if len(modified) > 0 {
		p.alter(c.After, "MODIFY SETTING "+modified.String())
	}
	if len(reset) > 0 {
		p.alter(c.After, "RESET SETTING "+strings.Join(reset, ", "))
	}
}

func (p *planner) comment(c diff.Change) {
	if c.Has(diff.Comment) {
		p.alter(c.After, "MODIFY COMMENT "+lex.Quote(c.After.Comment))
	}
}
