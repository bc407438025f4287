package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/ddl"
	"chgate/internal/lex"
	"chgate/internal/refusal"
	"chgate/internal/schema"
	"chgate/internal/scope"
	"chgate/internal/source"
)

// Workers bounds the statements that run side by side and wait for the processor.
const Workers = 4

// Clone creates a model's objects, which is quicker than running the history that made them.
// The side's INSERTs fill its lookup tables, before any view exists.
// Different pipelines are created side by side.
func (d *Deployment) Clone(ctx context.Context, model *schema.Schema, side *source.Side, pipelines *scope.Pipelines) error {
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
		if err := d.createAll(ctx, objects, pipelines); err != nil {
			return err
		}
	}
	if err := d.fill(ctx, model, side); err != nil {
		return err
	}
	if err := d.createAll(ctx, views, pipelines); err != nil {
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

func (d *Deployment) createAll(ctx context.Context, objects []*schema.Object, pipelines *scope.Pipelines) error {
	grouped := map[scope.Pipeline][]*schema.Object{}
	for _, o := range objects {
		grouped[pipelines.Of(o.Name)] = append(grouped[pipelines.Of(o.Name)], o)
	}
	var group errgroup.Group
	group.SetLimit(Workers)
	for _, pipeline := range grouped {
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

// Refill empties a model's tables, and then fills them as Clone does.
func (d *Deployment) Refill(ctx context.Context, model *schema.Schema, side *source.Side) error {
	// Not every engine counts its rows.
	empty, err := Rows[[]string](ctx, d.Server.Conn, "SELECT [database, name] FROM system.tables WHERE database != 'system' AND total_rows = 0")
	if err != nil {
		return err
	}
	for _, o := range model.Objects() {
		isEmpty := slices.ContainsFunc(empty, func(name []string) bool { return o.Name == ddl.Name{Database: name[0], Object: name[1]} })
		if known, unrun := d.Has(o.Name); known && !unrun && !isEmpty && (o.Stores() || o.Kind == ddl.Table && o.StandIn != "" && o.Stream == nil) {
			err = errors.Join(err, refusal.Ignore(d.Server.Exec(ctx, "TRUNCATE TABLE "+o.Name.SQL())))
		}
	}
	if err := errors.Join(err, d.fill(ctx, model, side)); err != nil {
		return err
	}
	for _, o := range model.Objects() {
		if o.Kind == ddl.Dictionary && o.Unrun == "" && o.StandIn == "" {
			err = errors.Join(err, refusal.Ignore(d.Server.Exec(ctx, "SYSTEM RELOAD DICTIONARY "+o.Name.SQL())))
		}
	}
	return err
}

// Fillings are the INSERTs that fill a side's tables before any traffic. An old migration's copy is not among them.
func Fillings(side *source.Side) []source.Statement {
	own := slices.DeleteFunc(slices.Clone(side.Statements), func(s source.Statement) bool {
		first, _ := lex.After(s.SQL, 0)
		return !first.Is("INSERT") || ddl.Parse(s.SQL, s.Database).Body.Find("FROM") >= 0
	})
	return append(own, side.Fixtures...)
}

func (d *Deployment) fill(ctx context.Context, model *schema.Schema, side *source.Side) error {
	for _, s := range Fillings(side) {
		if model.Get(ddl.Parse(s.SQL, s.Database).Name()) == nil {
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
