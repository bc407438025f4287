package indexes

import (
	"slices"
	"strings"

	"chgate/internal/model/change"
	"chgate/internal/model/parts"
	"chgate/internal/model/schema"
	"chgate/internal/model/timeline"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// suspectsOf picks the tables to compare. Most changes have none.
func suspectsOf(c *change.Change) []suspect {
	var suspects []suspect
	held := parts.After(c, nil)
	for _, followed := range c.Timeline.Tables() {
		table := c.Head.Get(followed.Name)
		isKept := table != nil && followed.Dropped == timeline.Never
		if !isKept || table.Kind != ddl.Table || table.Detached || table.Unrun != "" {
			continue
		}
		if unmerged := ignoredByMerges(table, followed.Base); len(unmerged) > 0 {
			suspects = append(suspects, suspect{table: table, shortcuts: unmerged})
		}
		for _, origin := range held[followed].Origins {
			one := suspect{origin: origin.Base, table: table}
			// An element that the parts lack has no say on them.
			one.shortcuts = slices.DeleteFunc(shortcutsOf(table, one.changedColumns()), func(s Shortcut) bool {
				kind := map[Kind]parts.Kind{Index: parts.Index, Projection: parts.Projection}[s.Kind]
				_, isLacking := held[followed].Lack(kind, s.Name)
				return isLacking
			})
			if len(one.shortcuts) > 0 && origin.Base.IsMergeTree() && origin.MayStore() {
				suspects = append(suspects, one)
			}
		}
	}
	return suspects
}

// MergeMode is the table setting that says what a merge which folds rows does with projections.
const MergeMode = "deduplicate_merge_projection_mode"

// ignoredByMerges lists the projections that a table's merges leave as they were, where the base's table did not.
func ignoredByMerges(table, before *schema.Object) []Shortcut {
	ignores := func(o *schema.Object) bool { return o != nil && o.Folds() && o.Settings.Get(MergeMode) == "ignore" }
	var shortcuts []Shortcut
	for _, projection := range table.Projections {
		isOld := ignores(before) && slices.Contains(before.Projections, projection)
		if query := queryOf(projection); ignores(table) && !isOld && query != "" {
			shortcuts = append(shortcuts, Shortcut{Kind: Projection, Name: projection.Name, SQL: query})
		}
	}
	return shortcuts
}

// queryOf is a projection's SELECT. It is empty for one that is declared as an index.
func queryOf(projection ddl.Element) string {
	if tokens := lex.Code(projection.Definition); tokens.At(0).Is("(") {
		return tokens.Inside(0).String()
	}
	return ""
}

// changedColumns are those that the same stored bytes may give another meaning: by their type, or by their ALIAS.
func (one suspect) changedColumns() []string {
	var changed []string
	for _, column := range one.table.Columns {
		old, existed := one.origin.Column(column.Name)
		isComputed := !old.Stored() || !column.Stored()
		hasOtherAlias := isComputed && (old.Default != column.Default || old.Stored() != column.Stored())
		if existed && (old.Type != column.Type || hasOtherAlias) {
			changed = append(changed, column.Name)
		}
	}
	return changed
}

// shortcutsOf lists a table's shortcuts that read any of some columns, directly or through an ALIAS.
func shortcutsOf(table *schema.Object, columns []string) []Shortcut {
	if len(columns) == 0 {
		return nil
	}
	var shortcuts []Shortcut
	add := func(kind Kind, name, sql string) {
		read := columnsBehind(table, sql)
		if i := slices.IndexFunc(columns, func(column string) bool { return slices.Contains(read, column) }); i >= 0 {
			shortcuts = append(shortcuts, Shortcut{Kind: kind, Name: name, SQL: sql, Column: columns[i]})
		}
	}
	for _, part := range ddl.KeyParts(table.PartitionBy) {
		add(PartitionKey, part, part)
	}
	for _, part := range ddl.KeyParts(table.OrderBy) {
		part = strings.TrimSuffix(part, " DESC")
		add(SortingKey, part, part)
	}
	for _, index := range table.Indexes {
		for _, part := range ddl.KeyParts(index.Indexed()) {
			add(Index, index.Name, part)
		}
	}
	for _, projection := range table.Projections {
		add(Projection, projection.Name, queryOf(projection))
	}
	return shortcuts
}

// columnsBehind lists the columns that SQL names, and those that their ALIAS expressions do.
func columnsBehind(table *schema.Object, sql string) []string {
	names := table.ColumnsIn(sql)
	for i := 0; i < len(names); i++ {
		column, _ := table.Column(names[i])
		for _, source := range table.ColumnsIn(column.Default) {
			if !column.Stored() && !slices.Contains(names, source) {
				names = append(names, source)
			}
		}
	}
	return names
}
