package plan

import (
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// sourceIsDetached reports whether the table that feeds a view is detached while views change.
func (p *planner) sourceIsDetached(view *schema.Object) bool {
	how := p.queues[view.Trigger()]
	return how == detached || how == renamed
}

// recreatesView reports whether a materialized view that holds no rows is dropped and created.
func (p *planner) recreatesView(c diff.Change) bool {
	if c.Before == nil || c.After == nil || c.Before.Kind != ddl.MaterializedView || c.Before.Stores() {
		return false
	}
	if c.Class == report.Replace || c.Has(diff.ViewColumns) || c.Before.Trigger() != c.After.Trigger() {
		return true
	}
	canBeRenamed := c.Before.Refresh != "" || p.onlyClientsFeed(c.Before)
	canModifyQuery := !p.sourceIsDetached(c.After)
	return c.Has(diff.Renamed) && !canBeRenamed || c.Has(diff.Query) && !canModifyQuery
}

// dropViewFirst drops a view that would be in the way of the steps that follow.
func (p *planner) dropViewFirst(o *schema.Object) {
	c, changed := p.byBaseName[o.Name]
	if !changed {
		return
	}
	goesNow := c.After == nil && !p.canGoLast(o)
	makesRoom := p.recreatesView(c) && !p.overlaps(c)
	if goesNow || makesRoom {
		p.dropView(c)
	}
}

// dropViewLast drops a view once whatever takes over its clients' rows is there.
func (p *planner) dropViewLast(o *schema.Object) {
	if c, changed := p.byBaseName[o.Name]; changed && c.After == nil && p.canGoLast(o) {
		p.dropView(c)
	}
}

func (p *planner) dropView(c diff.Change) {
	o := c.Before
	if o.Kind != ddl.MaterializedView || IsOwn(o) {
		return
	}
	why := ""
	if o.Stores() {
		why = "This deletes the rows that the view stores."
	}
	if o.Detached {
		p.add(c.Object(), "A detached view cannot be dropped.", on("ATTACH TABLE", o))
	}
	p.add(c.Object(), why, dropSQL(o))
}

func (p *planner) buildView(c diff.Change) {
	o := c.After
	if p.overlaps(c) {
		p.succeedView(c)
		return
	}
	if c.Before == nil {
		p.createView(o, definition(o))
		return
	}
	if c.Before.Kind != o.Kind || p.recreatesView(c) {
		p.freeName(c)
		p.createView(o, viewCreatedAgain(o))
		return
	}
	if c.Has(diff.Query) {
		modify := p.modifyQuery(o, "")
		if p.sourceIsDetached(o) {
			p.afterStart = append(p.afterStart, modify)
		} else {
			p.steps = append(p.steps, modify)
		}
	}
	if c.Has(diff.Refresh) {
		p.alter(o, "MODIFY REFRESH "+o.Refresh)
	}
	if c.Has(diff.Security) {
		if o.Security == "" {
			p.alter(o, "MODIFY SQL SECURITY DEFINER DEFINER = CURRENT_USER")
		} else {
			p.alter(o, "MODIFY "+o.Security)
		}
	}
	p.comment(c)
}

// createView creates a view, or a rebuild's copy of it. The server takes a view on a detached table only with
// explicit columns and allow_materialized_view_with_bad_select. A later MODIFY QUERY removes the setting.
func (p *planner) createView(o *schema.Object, view *ddl.Object) {
	if !p.sourceIsDetached(o) {
		p.add(o, "", view.SQL())
		return
	}
	view.Columns, view.Fill = o.Columns, ""
	view.Query = withSettings(view.Query, ddl.Settings{{Name: "allow_materialized_view_with_bad_select", SQL: "1"}})
	p.add(o, "The setting lets the view be created while its source is detached.", view.SQL())
	p.afterStart = append(p.afterStart, p.modifyQuery(o, "The same query, without the setting."))
}

func (p *planner) modifyQuery(o *schema.Object, why string) step.Step {
	return p.statement(o, why, on("ALTER TABLE", o)+" MODIFY QUERY "+o.Query)
}
