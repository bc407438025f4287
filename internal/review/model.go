package review

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/adapt"
	"chgate/internal/ddl"
	"chgate/internal/deploy"
	"chgate/internal/diff"
	"chgate/internal/plan"
	"chgate/internal/schema"
	"chgate/internal/source"
	"chgate/internal/step"
)

// Model is both sides of a change as one server understands them.
type Model struct {
	Base, Head *schema.Schema
	// Changes lead from Base to Head.
	Changes                []diff.Change
	BaseFaults, HeadFaults []deploy.Fault
	// Migrations are the change's own steps, and Plan is what chgate adds to reach the head.
	Migrations []source.Statement
	Plan       []step.Step

	// squashed says that an edited history reaches the same schema.
	squashed bool
}

// Read applies each side to an empty server, compares them and plans. It leaves the server empty.
func Read(ctx context.Context, server *deploy.Server, change *source.Change) (*Model, error) {
	r := &reader{server: server, change: change, Model: Model{Migrations: change.Migrations}}
	r.same = func(a, b string) bool {
		same, err := server.Same(ctx, a, b)
		r.err = errors.Join(r.err, err)
		return same
	}
	if err := r.readHistory(ctx); err != nil {
		return nil, err
	}
	migrated := r.Head
	if r.differsBesideMigrations() {
		if err := r.readHead(ctx); err != nil {
			return nil, err
		}
	}
	if len(change.Edited) > 0 || len(r.Migrations) == 0 && r.squashed {
		migrated = r.Head
	}
	r.Changes = r.compare(r.Base, r.Head)
	r.Plan = plan.Make(migrated, r.Head, r.compare(migrated, r.Head))
	return &r.Model, r.err
}

type reader struct {
	Model
	server *deploy.Server
	change *source.Change
	same   diff.Same
	err    error
}

// compare leaves out the tables that earlier plans made, which no schema declares.
func (r *reader) compare(base, head *schema.Schema) []diff.Change {
	return slices.DeleteFunc(diff.Compare(base, head, r.same), func(c diff.Change) bool { return c.After == nil && plan.IsOwn(c.Before) })
}

// readHistory applies the base, and then the new migrations as production will.
func (r *reader) readHistory(ctx context.Context) error {
	d, err := r.server.Deploy(ctx, &r.change.Base, adapt.Options{})
	if err != nil {
		return err
	}
	if r.BaseFaults, err = d.Apply(ctx, r.change.Base.Statements, deploy.Deployed); err != nil {
		return err
	}
	if r.Base, err = d.Schema(ctx); err != nil {
		return err
	}
	r.BaseFaults, r.Head = withoutCopies(r.BaseFaults, r.Base), r.Base
	if len(r.Migrations) > 0 {
		if err := d.Begin(ctx, &r.change.Head); err != nil {
			return err
		}
		if r.HeadFaults, err = d.Apply(ctx, r.Migrations, r.asInBase); err != nil {
			return err
		}
		if r.Head, err = d.Schema(ctx); err != nil {
			return err
		}
		r.Head = r.withRefused(r.Head)
	}
	return d.Wipe(ctx)
}

// asInBase tolerates a fault that the same object has in the base.
func (r *reader) asInBase(fault deploy.Fault) bool {
	return slices.ContainsFunc(r.BaseFaults, func(old deploy.Fault) bool {
		return old.Tolerated && old.Object == fault.Object && old.Code == fault.Code
	})
}

func (r *reader) differsBesideMigrations() bool {
	rest := *r.change
	rest.Added, rest.Misordered = nil, nil
	rest.Head.Statements = slices.DeleteFunc(slices.Clone(rest.Head.Statements), func(s source.Statement) bool {
		return s.Migration && slices.Contains(r.change.Added, s.File)
	})
	return !rest.Unchanged()
}

// readHead applies the head to an empty server.
func (r *reader) readHead(ctx context.Context) error {
	d, err := r.server.Deploy(ctx, &r.change.Head, adapt.Options{})
	if err != nil {
		return err
	}
	faults, err := d.Apply(ctx, r.change.Head.Statements, r.asInBase)
	if err != nil {
		return err
	}
	fresh, err := d.Schema(ctx)
	if err != nil {
		return err
	}
	if len(r.change.Edited) > 0 {
		r.judgeHistory(fresh)
		return d.Wipe(ctx)
	}
	migrated := r.Head
	// A new migration's faults are known already, from where it will really run.
	r.HeadFaults = append(r.HeadFaults, slices.DeleteFunc(withoutCopies(faults, fresh), func(f deploy.Fault) bool {
		return slices.Contains(r.change.Added, f.Statement.File)
	})...)
	for _, o := range fresh.Objects() {
		before := migrated.Get(o.Name)
		if before == nil {
			continue
		}
		o.RenamedFrom, o.RenamedColumns = before.RenamedFrom, before.RenamedColumns
		// A view's storage keeps the columns that it was created with, whatever its source becomes.
		if o.OwnsStorage() && before.OwnsStorage() && o.Derived && (o.Query == before.Query || r.same(o.Query, before.Query)) {
			o.Columns = before.Columns
		}
	}
	diff.MarkRenames(r.Base, fresh)
	r.Head = r.withRefused(fresh)
	return d.Wipe(ctx)
}

// judgeHistory decides whether an edited history is a squash. Production never runs the edit,
// so the head stays what the new migrations make of the base.
func (r *reader) judgeHistory(fresh *schema.Schema) {
	switch {
	case len(r.compare(r.Base, fresh)) == 0 && slices.ContainsFunc(r.change.Edited, func(e source.Edit) bool { return e.Removed }):
		r.squashed, r.Head, r.Migrations, r.HeadFaults = true, r.Base, nil, nil
	case len(r.compare(r.Head, fresh)) == 0:
		r.squashed = true
		// The file that takes the place of the old ones is not run where they have been.
		squash := func(file string) bool {
			return slices.ContainsFunc(r.change.Misordered, func(m source.Misorder) bool { return m.File == file })
		}
		r.Migrations = slices.DeleteFunc(slices.Clone(r.Migrations), func(s source.Statement) bool { return squash(s.File) })
		r.HeadFaults = slices.DeleteFunc(r.HeadFaults, func(f deploy.Fault) bool { return squash(f.Statement.File) })
	}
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
