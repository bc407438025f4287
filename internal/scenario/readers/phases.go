package readers

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/project/appquery"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// phase orders the statements of a round, so that those which change rows do so after the answers
// that are compared. Within a phase they run side by side.
type phase int

const (
	loads phase = iota
	reads
	refreshes
	writes
)

func (r *Reader) phase() phase {
	switch {
	case r.After.Kind == ddl.Dictionary:
		return loads
	case r.After.Refresh != "":
		return refreshes
	}
	return reads
}

func (u *Use) phase() phase {
	if u.Writes() {
		return writes
	}
	return reads
}

// askBase asks the base. Its writes come first, so that both answers are to the same rows.
func (r Round) askBase(ctx context.Context, d *deploy.Deployment) error {
	a := &asker{d: d, side: r.base}
	for _, p := range []phase{writes, refreshes, loads, reads} {
		group := p.group()
		for _, reader := range r.Readers {
			if wasReader := reader.Before != nil && IsReader(reader.Before); wasReader && reader.phase() == p {
				group.Go(func() (err error) {
					reader.Was, err = Object(ctx, d, reader.Before, a.stored(ctx, reader.Behind))
					return err
				})
			}
		}
		for _, u := range r.Queries {
			if u.phase() == p && u.InBase {
				group.Go(func() (err error) {
					u.Was, err = a.ask(ctx, u)
					return err
				})
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// askHead asks again once the steps have run.
func (r Round) askHead(ctx context.Context, d *deploy.Deployment) error {
	a := &asker{d: d, side: r.head}
	for _, p := range []phase{loads, reads, refreshes, writes} {
		group := p.group()
		for _, reader := range r.Readers {
			if reader.phase() == p {
				group.Go(func() (err error) {
					reader.Is, err = Object(ctx, d, reader.After, a.stored(ctx, reader.Behind))
					return err
				})
			}
		}
		for _, u := range r.Queries {
			if u.phase() == p {
				group.Go(func() error {
					if err := a.askAgain(ctx, u); err != nil {
						return err
					}
					return r.sendAsBefore(ctx, d, u)
				})
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// group runs reads side by side, and all else in its order.
func (p phase) group() *errgroup.Group {
	var group errgroup.Group
	if group.SetLimit(1); p == reads {
		group.SetLimit(deploy.Workers)
	}
	return &group
}

// asker asks one side.
type asker struct {
	d    *deploy.Deployment
	side *schema.Schema
	held sync.Map // of schema.ColumnRef to func() []string
}

func (a *asker) ask(ctx context.Context, u *Use) (Answer, error) {
	if u.filled == nil {
		filled := u.Query
		if u.filled = &filled; u.Gap == "" {
			filled.SQL = u.Filled(a.stored(ctx, u.Behind))
		}
	}
	return Query(ctx, a.d, a.side, *u.filled)
}

func (a *asker) askAgain(ctx context.Context, u *Use) (err error) {
	if u.Is, err = a.ask(ctx, u); err != nil || !u.InBase || !u.Was.Works() || !u.Is.Works() {
		return err
	}
	if !u.Is.Since(u.Was).Any() {
		return nil
	}
	again, err := a.ask(ctx, u)
	u.Unstable = again.Since(u.Is).Any()
	return err
}

// stored looks a column up in these objects, the nearest first.
func (a *asker) stored(ctx context.Context, objects []ddl.Name) appquery.Stored {
	return func(name string) (string, *chtype.Type) {
		for _, object := range objects {
			o := a.side.Get(object)
			if o == nil || o.Stream != nil {
				continue
			}
			column, ok := o.Column(name)
			if !ok {
				continue
			}
			read, _ := a.held.LoadOrStore(schema.ColumnRef{Table: object, Column: name}, sync.OnceValue(func() []string {
				// A table that cannot be read gives no value. The query that needs it will then say why.
				const greatest = "SELECT assumeNotNull(toString(%s)) AS chgate_value FROM %s ORDER BY 1 DESC LIMIT 1"
				values, _ := a.d.Server.Strings(ctx, fmt.Sprintf(greatest, lex.Ident(name), object.SQL()))
				return values
			}))
			if values := read.(func() []string)(); len(values) > 0 {
				return values[0], chtype.Parse(column.Type)
			}
		}
		return "", nil
	}
}
