package fix

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// schemaAfter is the pipeline once some of its steps have run, a few of them with another text.
// The server is asked only if that is neither the base nor the head.
func (p pipeline) schemaAfter(ctx context.Context, steps []int, edited map[int]step.Step) (*schema.Schema, error) {
	isPlanned := func(s step.Step) bool { return !s.Source.Migration }
	switch {
	case len(steps) == 0:
		return p.cut(p.Base), nil
	case slices.Equal(steps, p.written()) && len(edited) == 0 && !slices.ContainsFunc(p.StepsIn(p.id), isPlanned):
		return p.cut(p.Head), nil
	}
	var statements []source.Statement
	for _, i := range p.Runs {
		if s, isEdited := edited[i]; isEdited {
			statements = append(statements, s.Source)
		} else if slices.Contains(steps, i) || p.PipelineOf(i) == scope.Every && i < slices.Max(steps) {
			statements = append(statements, p.Steps[i].Source)
		}
	}
	d, err := p.host.Deploy(ctx, &p.Source.Base, adapt.Options{})
	if err != nil {
		return nil, err
	}
	if err := d.Resume(ctx, p.Base.Only(p.holds), &p.Source.Base, p.Pipelines); err != nil {
		return nil, err
	}
	if err := d.Begin(ctx, &p.Source.Head); err != nil {
		return nil, err
	}
	faults, err := d.Apply(ctx, statements, deploy.Deployed)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(faults, func(f deploy.Fault) bool { return !f.Tolerated }); at >= 0 {
		return nil, fmt.Errorf("%s cannot run before the rows are moved", faults[at].Step)
	}
	made, err := d.Schema(ctx)
	if err != nil {
		return nil, err
	}
	return p.cut(made), nil
}

// cut is what the server holds of the pipeline. The databases are the head's, since the steps on those stay.
func (p pipeline) cut(side *schema.Schema) *schema.Schema {
	isDatabase := func(o *schema.Object) bool { return o.Kind == ddl.Database }
	return schema.New(slices.Concat(lists.Where(p.Head.Objects(), isDatabase), lists.Where(side.Objects(), p.holds)))
}

// holds reports whether an object is one of the pipeline's that the server takes.
func (p pipeline) holds(o *schema.Object) bool {
	return o.Kind != ddl.Database && !o.Refused && p.Pipelines.Of(o.Name) == p.id
}

// same asks the server whether two spellings mean the same. If it cannot say they differ, which at worst adds a step.
func (p pipeline) same(ctx context.Context) diff.Same {
	return func(a, b string) bool {
		same, err := p.host.Same(ctx, a, b)
		return same && err == nil
	}
}

// viewsInto are the head's views that write to a table, straight or through the tables in front of it.
func (p pipeline) viewsInto(table *schema.Object) []*schema.Object {
	if table.OwnsStorage() && table.Refresh == "" {
		return []*schema.Object{table}
	}
	var views []*schema.Object
	for _, o := range p.Head.Prev(table.Name) {
		if o.Kind == ddl.MaterializedView {
			views = append(views, o)
		} else if o.Behind() == table.Name && table.Behind() == (ddl.Name{}) {
			views = append(views, p.viewsInto(o)...)
		}
	}
	return views
}
