package check

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
)

// Read applies each side to an empty server, compares them and plans. What the server refuses in the base is tried
// again with its strict checks off, since the base is deployed. The new migrations get no such help.
func Read(ctx context.Context, server *deploy.Host, change *source.Change) (*Model, error) {
	r := &reader{server: server}
	r.same = func(a, b string) bool {
		same, err := server.Same(ctx, a, b)
		r.err = errors.Join(r.err, err)
		return same
	}
	var baseCopy, headCopy build
	r.Change, baseCopy.statements, headCopy.statements = change.SplitCopies()
	baseCopy.side, headCopy.side = &r.Change.Base, &r.Change.Head
	fresh := build{side: &r.Change.Head, statements: r.Change.Head.Statements}
	differs, mayRunLate := r.differsBesideMigrations(), slices.ContainsFunc(r.Change.Misordered, source.Misorder.MayRunLate)
	hasCopies := len(baseCopy.statements)+len(headCopy.statements) > 0

	historyRead := make(chan struct{})
	jobs := []deploy.Job{func(ctx context.Context, host *deploy.Host) error {
		defer close(historyRead)
		return r.readHistory(ctx, host)
	}}
	if differs || mayRunLate {
		jobs = append(jobs, fresh.job(func(fault deploy.Fault) bool {
			<-historyRead
			return r.toleratedInBase(fault)
		}))
	}
	if hasCopies {
		jobs = append(jobs, baseCopy.job(deploy.Deployed), headCopy.job(deploy.Deployed))
	}
	if err := server.SideBySide(ctx, jobs...); err != nil {
		return nil, err
	}

	if differs {
		if err := r.takeHead(ctx, fresh); err != nil {
			return nil, err
		}
	}
	if mayRunLate {
		r.judgeOrder(fresh)
	}
	if hasCopies {
		r.judgeCopies(baseCopy, headCopy)
		r.Change.Head.Statements = change.Head.Statements // the copy may hold allow lines
	}
	r.Changes = r.compare(r.Base, r.Head)
	survey, err := parseSurvey(change.Production)
	if err != nil {
		return nil, err
	}
	r.Plan = plan.For(plan.Request{
		Base: r.migrated, Head: r.Head, Changes: r.compare(r.migrated, r.Head),
		Oldest: imitate.Oldest(change.Policy.ClickHouse), Survey: survey,
	})
	return &r.Model, r.err
}

// reader fills in a Model.
type reader struct {
	Model
	server *deploy.Host
	// migrated is the base once the new migrations have run.
	migrated *schema.Schema
	same     diff.Same
	err      error
}

// compare leaves out the tables that earlier plans made, which no schema declares.
func (r *reader) compare(base, head *schema.Schema) []diff.Change {
	isLeftByPlan := func(c diff.Change) bool { return c.After == nil && plan.IsOwn(c.Before) }
	return slices.DeleteFunc(diff.Compare(base, head, r.same), isLeftByPlan)
}

// readHistory applies the base, and then the new migrations as production will.
func (r *reader) readHistory(ctx context.Context, host *deploy.Host) error {
	d, err := host.Deploy(ctx, &r.Change.Base, adapt.Options{})
	if err != nil {
		return err
	}
	if r.BaseFaults, err = d.Apply(ctx, r.Change.Base.Statements, deploy.Deployed); err != nil {
		return err
	}
	if r.Base, err = d.Schema(ctx); err != nil {
		return err
	}
	r.BaseFaults, r.Head = withoutCopies(r.BaseFaults, r.Base), r.Base
	if r.Migrations = r.Change.Migrations; len(r.Migrations) > 0 {
		if err := d.Begin(ctx, &r.Change.Head); err != nil {
			return err
		}
		if r.HeadFaults, err = d.Apply(ctx, r.Migrations, r.toleratedInBase); err != nil {
			return err
		}
		if r.Head, err = d.Schema(ctx); err != nil {
			return err
		}
		r.Head = r.withRefused(r.Head)
	}
	r.migrated = r.Head
	return nil
}

// toleratedInBase tolerates a fault that the same object has in the base.
func (r *reader) toleratedInBase(fault deploy.Fault) bool {
	return slices.ContainsFunc(r.BaseFaults, func(old deploy.Fault) bool {
		return old.Tolerated && old.Object == fault.Object && old.Code == fault.Code
	})
}

// differsBesideMigrations reports whether the new migrations are not all that changes. The head must then be built from empty.
func (r *reader) differsBesideMigrations() bool {
	rest := *r.Change
	rest.Added, rest.Misordered, rest.NewVersions = nil, nil, nil
	rest.Base.Queries, rest.Base.Dashboards = rest.Head.Queries, rest.Head.Dashboards
	rest.Head.Statements = slices.DeleteFunc(slices.Clone(rest.Head.Statements), r.Change.IsStep)
	return !rest.Unchanged()
}

// build is what some statements make of an empty server.
type build struct {
	side       *source.Side
	statements []source.Statement

	made   *schema.Schema
	faults []deploy.Fault
}

// job fills in made and faults.
func (b *build) job(tolerate deploy.Tolerance) deploy.Job {
	return func(ctx context.Context, host *deploy.Host) error {
		d, err := host.Deploy(ctx, b.side, adapt.Options{})
		if err != nil {
			return err
		}
		faults, err := d.Apply(ctx, b.statements, tolerate)
		if err != nil {
			return err
		}
		if b.made, err = d.Schema(ctx); err != nil {
			return err
		}
		b.faults = withoutCopies(faults, b.made)
		return nil
	}
}

// takeHead goes by the head as it is built from empty.
func (r *reader) takeHead(ctx context.Context, fresh build) error {
	if len(r.Change.Edited) > 0 {
		return r.judgeHistory(ctx, fresh.made, fresh.faults)
	}
	// A new migration's faults are known already, from where it will really run.
	isNew := func(f deploy.Fault) bool { return !r.Change.IsStep(f.Statement) }
	r.HeadFaults = append(r.HeadFaults, lists.Where(fresh.faults, isNew)...)
	r.Head = r.withRefused(r.withPast(fresh.made))
	return nil
}

// withPast gives the objects of a head that was built from empty what they would have on a server that ran the base:
// their former names, and the columns of a view's own storage.
func (r *reader) withPast(fresh *schema.Schema) *schema.Schema {
	for _, o := range fresh.Objects() {
		before := r.migrated.Get(o.Name)
		if before == nil {
			continue
		}
		o.RenamedFrom, o.RenamedColumns = before.RenamedFrom, before.RenamedColumns
		// A view's storage keeps the columns that it was created with, whatever its source becomes.
		derivesStorage := o.OwnsStorage() && before.OwnsStorage() && o.Derived
		if derivesStorage && (o.Query == before.Query || r.same(o.Query, before.Query)) {
			o.Columns = before.Columns
		}
	}
	diff.MarkRenames(r.Base, fresh)
	return fresh
}

// withoutCopies passes over a declaration of what the migrations have made already: some projects keep both.
func withoutCopies(faults []deploy.Fault, model *schema.Schema) []deploy.Fault {
	return slices.DeleteFunc(faults, func(f deploy.Fault) bool {
		o := model.Get(f.Object)
		return f.Exists() && !f.Statement.Migration && o != nil && o.Origin.Migration
	})
}

// withRefused gives the head the base's version of what a refused statement names, so that a typo is not taken for a drop.
func (r *reader) withRefused(head *schema.Schema) *schema.Schema {
	objects := slices.Clone(head.Objects())
	for _, fault := range r.HeadFaults {
		keep := func(name ddl.Name) {
			if before := r.Base.Get(name); before != nil && head.Get(name) == nil && !fault.Tolerated {
				objects = append(objects, before)
			}
		}
		keep(fault.Object)
		// After a missing semicolon, one statement holds two.
		if fault.IsSyntax() {
			ddl.Candidates(fault.Step.Stmt.Tokens, []string{fault.Statement.Database}, keep)
		}
	}
	return schema.New(objects)
}
