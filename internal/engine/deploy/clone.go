package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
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

// Resume is Clone for a run whose schema is read back as a model: each object keeps the statements that made it.
func (d *Deployment) Resume(ctx context.Context, model *schema.Schema, side *source.Side, pipelines *scope.Pipelines) error {
	if err := d.Clone(ctx, model, side, pipelines); err != nil {
		return err
	}
	for _, o := range model.Objects() {
		d.Adopt(o)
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
					return notCreatedAgain(o.Name, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// notCreatedAgain keeps only the error's text. The server has accepted the object once, so a refusal must not pass for a finding.
func notCreatedAgain(name ddl.Name, err error) error {
	return fmt.Errorf("create %s again in the sandbox: %s", name, err.Error())
}

func (d *Deployment) create(ctx context.Context, o *schema.Object) error {
	definition := o.Object
	definition.Fill = ""
	s := source.Statement{SQL: definition.SQL(), Database: o.Origin.Database, Settings: o.Origin.Settings}
	if o.Kind == ddl.Database {
		s.SQL = "CREATE DATABASE IF NOT EXISTS " + o.Name.SQL()
	}
	return d.run(ctx, s, manner{checks: Lenient, existed: true})
}

// Refill empties a model's tables, and then fills them as Clone does.
func (d *Deployment) Refill(ctx context.Context, model *schema.Schema, side *source.Side) error {
	// Not every engine counts its rows.
	rows, err := Rows[[]string](ctx, d.Server.Conn, fmt.Sprintf("SELECT [database, name, if(active_parts > %d, 'many', '')] "+
		"FROM system.tables WHERE %s AND ifNull(total_rows, 1) > 0", fewParts, isUsers))
	if err != nil {
		return err
	}
	for _, row := range rows {
		o := model.Get(ddl.Name{Database: row[0], Object: row[1]})
		if o == nil {
			continue
		}
		switch standsInForOutsideTable := o.Kind == ddl.Table && o.StandIn != "" && o.Stream == nil; {
		case !o.Stores() && !standsInForOutsideTable:
		case row[2] != "" && o.Kind == ddl.Table:
			err = errors.Join(err, d.makeAnew(ctx, o))
		default:
			err = errors.Join(err, d.truncate(ctx, o.Name))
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

// fewParts is the number of parts up to which TRUNCATE, which writes an empty part for each, is quicker than a new table.
const fewParts = 3

func (d *Deployment) truncate(ctx context.Context, table ddl.Name) error {
	return refusal.Ignore(d.Server.Exec(ctx, "TRUNCATE TABLE "+table.SQL()))
}

// makeAnew drops a table, and creates it as the server had it. Views know it by its name, and stay attached.
func (d *Deployment) makeAnew(ctx context.Context, table *schema.Object) error {
	definition, err := d.definition(ctx, table.Name)
	if err != nil {
		return err
	}
	if d.Server.Exec(clickhouse.Context(ctx, clickhouse.WithSettings(dropAtOnce)), "DROP TABLE "+table.Name.SQL()) != nil {
		return d.truncate(ctx, table.Name)
	}
	create := func(sql string, checks Checks) error {
		session, err := d.Session(ctx, table.Origin, checks)
		if err != nil {
			return err
		}
		// The definition has the columns as they are, flattened or not.
		session.Settings = session.Settings.With("flatten_nested", "0").With("data_type_default_nullable", "0")
		return session.Exec(ctx, d.Server, sql)
	}
	err = create(definition, Strict)
	if err != nil {
		err = create(definition, Lenient)
	}
	if err != nil {
		err = create(asAttach(definition, ""), Lenient)
	}
	if err != nil {
		return notCreatedAgain(table.Name, err)
	}
	return nil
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
