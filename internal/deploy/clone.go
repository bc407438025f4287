package deploy

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/ddl"
	"chgate/internal/refusal"
	"chgate/internal/schema"
	"chgate/internal/source"
)

// Workers bounds the statements that run side by side and wait for the processor.
const Workers = 4

// Clone creates a model's objects, which is quicker than running the history that made them.
// The INSERTs among the statements fill its lookup tables, before any view exists.
// Objects that pipelineOf tells apart are created side by side.
func (d *Deployment) Clone(ctx context.Context, model *schema.Schema, statements []source.Statement, pipelineOf func(ddl.Name) ddl.Name) error {
	var databases, tables, views []*schema.Object
	for _, o := range model.Ordered() {
		switch {
		case o.Kind == ddl.Access:
		case o.Kind == ddl.Database:
			databases = append(databases, o)
		case o.Kind == ddl.MaterializedView || len(views) > 0:
			views = append(views, o)
		default:
			tables = append(tables, o)
		}
	}
	for _, objects := range [][]*schema.Object{databases, tables} {
		if err := d.createAll(ctx, objects, pipelineOf); err != nil {
			return err
		}
	}
	if err := d.fill(ctx, model, statements); err != nil {
		return err
	}
	if err := d.createAll(ctx, views, pipelineOf); err != nil {
		return err
	}
	for _, o := range slices.Backward(slices.Concat(tables, views)) {
		if o.Detached {
			if err := d.Exec(ctx, source.Statement{SQL: "DETACH TABLE " + o.Name.SQL()}, Lenient); err != nil {
				return fmt.Errorf("detach %s in the sandbox: %s", o.Name, err.Error())
			}
		}
	}
	return nil
}

func (d *Deployment) createAll(ctx context.Context, objects []*schema.Object, pipelineOf func(ddl.Name) ddl.Name) error {
	pipelines := map[ddl.Name][]*schema.Object{}
	for _, o := range objects {
		pipelines[pipelineOf(o.Name)] = append(pipelines[pipelineOf(o.Name)], o)
	}
	var group errgroup.Group
	group.SetLimit(Workers)
	for _, pipeline := range pipelines {
		group.Go(func() error {
			for _, o := range pipeline {
				if err := d.create(ctx, o); err != nil {
					// The server has accepted this once, so a refusal is no finding: it must not pass for one.
					return fmt.Errorf("create %s again in the sandbox: %s", o.Name, err.Error())
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (d *Deployment) create(ctx context.Context, o *schema.Object) error {
	definition := o.Object
	definition.Fill = ""
	s := source.Statement{SQL: definition.SQL(), Database: o.Origin.Database, Settings: o.Origin.Settings}
	if o.Kind == ddl.Database {
		s.SQL = "CREATE DATABASE IF NOT EXISTS " + o.Name.SQL()
	}
	return d.Exec(ctx, s, Lenient)
}

func (d *Deployment) fill(ctx context.Context, model *schema.Schema, statements []source.Statement) error {
	for _, s := range statements {
		parsed := ddl.Parse(s.SQL, s.Database)
		if parsed.Verb != ddl.Insert || parsed.Body.Find("FROM") >= 0 || model.Get(parsed.Name()) == nil {
			continue
		}
		d.Filled = true
		// An old INSERT may not fit the table as it is now.
		if err := refusal.Ignore(d.Exec(ctx, s, Lenient)); err != nil {
			return err
		}
	}
	return nil
}
