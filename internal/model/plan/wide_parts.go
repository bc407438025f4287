package plan

import (
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
)

// An insert that overlaps a DROP COLUMN or a RENAME COLUMN stores the column all the same. A compact part with a column
// that its table lacks then fails every mutation, unless the table is replicated, where a part knows its version of the
// table. A wide part comes to no harm, so those inserts are made to write such parts.

// wideFrom are the settings below which a part is compact. Only the first is above 0 by default.
var wideFrom = []string{"min_bytes_for_wide_part", "min_rows_for_wide_part", "min_level_for_wide_part"}

// AroundLostColumn gives the steps to put around a statement that takes a column's name from a table, if a mutation follows.
func AroundLostColumn(side *schema.Schema, table *schema.Object) (before, after []step.Step) {
	p := &planner{head: side, catalog: cluster.Of(side)}
	p.withWideParts(table, func() { before, p.steps = p.steps, nil })
	return before, p.steps
}

func (p *planner) withWideParts(o *schema.Object, takeColumnAway func()) {
	if o.Engine.Replicated() || p.catalog.IsCloud() {
		takeColumnAway()
		return
	}
	held := lists.Where(wideFrom, func(name string) bool { return name == wideFrom[0] || o.Settings.Get(name) != "" })
	p.add(o, "A compact part that kept the old column would fail every later mutation.",
		on("ALTER TABLE", o)+" MODIFY SETTING "+strings.Join(held, " = 0, ")+" = 0")
	p.awaitInserts(o, "An insert that began before may still write one.")
	takeColumnAway()
	p.awaitInserts(o, "An insert that began before still writes the column.")
	for _, name := range held {
		p.restoreSetting(o, "Small parts are compact again.", name)
	}
}
