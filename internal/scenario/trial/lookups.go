package trial

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// filled names the tables that a side's fixtures and INSERTs fill, the rows that were built for look-ups among them.
func (t *trial) filled(on side) []ddl.Name {
	var names []ddl.Name
	for _, s := range deploy.Fillings(pick(on, &t.Change.Base, &t.Change.Head)) {
		names = append(names, ddl.Parse(s.SQL, s.Database).Name())
	}
	return names
}

// writtenBySteps names the tables that only the head has, and that the steps put rows into.
func (t *trial) writtenBySteps() []ddl.Name {
	return schema.Names(schema.Filter(t.Head.Objects(), func(o *schema.Object) bool {
		return diff.Predecessor(t.Base, t.Head, o) == nil && slices.ContainsFunc(t.Steps, func(st step.Step) bool {
			return st.Does(step.Copies, step.Inserts) && st.ActsOn(o.Name)
		})
	}))
}

// hasNewLookup reports whether a view below a table of the head looks up one that has no rows for the traffic yet.
func (t *trial) hasNewLookup(table *schema.Object) bool {
	isNew := func(name ddl.Name) bool {
		storage := generate.Storage(t.Head, name)
		return storage != nil && !slices.Contains(t.filled(headSide), storage.Name)
	}
	return slices.ContainsFunc(t.Head.Downstream(table.Name), func(o *schema.Object) bool { return o.View.Known() && slices.ContainsFunc(o.View.Lookups, isNew) })
}

// keepLookups makes fixtures of the rows that were built on a side, so that every later run starts with them.
func (t *trial) keepLookups(on side, lookups []generate.Lookup) {
	for _, l := range lookups {
		before, after := t.Base.Get(l.Table), t.Head.Get(l.Table)
		if on == baseSide {
			after = diff.Successor(t.Base, t.Head, before)
		} else {
			before = diff.Predecessor(t.Base, t.Head, after)
		}
		rows := slices.Collect(bytes.Lines(l.Rows))
		if before != nil {
			t.Change.Base.Fixtures = append(slices.Clip(t.Change.Base.Fixtures), insertOf(before, rows))
		}
		if after == nil {
			continue
		}
		if on == baseSide {
			rows = renameFields(rows, before, after)
		}
		t.Change.Head.Fixtures = append(slices.Clip(t.Change.Head.Fixtures), insertOf(after, rows))
		if before == nil {
			t.newLookups = append(t.newLookups, insertOf(after, rows))
		}
		if on == headSide {
			t.revised = append(t.revised, t.Pipelines.Of(l.Table))
		}
	}
}

func insertOf(table *schema.Object, rows [][]byte) source.Statement {
	sql := fmt.Sprintf("INSERT INTO %s SETTINGS input_format_skip_unknown_fields = 1 FORMAT JSONEachRow\n%s", table.Name.SQL(), bytes.Join(rows, []byte("\n")))
	return source.Statement{SQL: sql, Database: table.Name.Database}
}

// fillNewLookups gives an event to play after each round. It fills a look-up table as soon as a step has created it.
func (t *trial) fillNewLookups() stage.Event {
	pending := slices.Clone(t.newLookups)
	return func(ctx context.Context, s *stage.Stage) error {
		var later []source.Statement
		for _, insert := range pending {
			if !s.Holds(ddl.Parse(insert.SQL, insert.Database).Name()) {
				later = append(later, insert)
			} else if err := refusal.Ignore(s.Exec(ctx, insert, deploy.Lenient)); err != nil {
				return err
			}
		}
		pending = later
		return nil
	}
}

// emptyLookup names a table that a view above a sink of the head looks up, and that may lack the rows that the messages ask for.
func (t *trial) emptyLookup(sink ddl.Name) (ddl.Name, bool) {
	route := append(t.Head.Upstream(sink), t.Head.Get(sink))
	// Built messages are made to pass the head's filters, so where none does, the rows to look up are in doubt.
	var matched []ddl.Name
	if slices.ContainsFunc(t.feeds, func(f *feed) bool { return f.sampled && f.pipeline == t.Pipelines.Of(sink) }) {
		matched = t.filled(headSide)
	}
	for _, view := range route {
		if !view.View.Known() {
			continue
		}
		for _, name := range view.View.Lookups {
			table := generate.Storage(t.Head, name)
			if table == nil || !slices.Contains(route, table) && !slices.Contains(matched, table.Name) {
				return name, true
			}
		}
	}
	return ddl.Name{}, false
}

// excuse takes out of what was counted the effects of the rehearsal's own messages and rows.
func (t *trial) excuse(counted *tally.Evidence) {
	counted.Filters = slices.DeleteFunc(counted.Filters, func(filter tally.Filter) bool {
		table, isEmpty := t.emptyLookup(filter.Sink)
		if isEmpty && filter.After == 0 {
			t.Gaps = append(t.Gaps, Gap{
				Object: filter.Sink, Consequence: fmt.Sprintf("no row reached %s after the change, so the change was not tried for it", filter.Sink),
				Cause: fmt.Sprintf("A view looks rows up in %s, and none could be built that match.", table),
				Fix:   fmt.Sprintf("Put INSERTs of a few real rows in a file, and list it under fixtures: in %s, with messages for them under samples:.", t.Change.ConfigFile),
			})
		}
		broken, stopped := t.defaultsStopped[filter.Sink]
		return isEmpty && filter.After == 0 || stopped && filter.After > 0 && filter.Before-filter.After <= broken
	})
	// The server's words about a broken message change with the table's columns.
	counted.Values = slices.DeleteFunc(counted.Values, func(v tally.ValueChange) bool { return !v.Lost && t.holdsErrorText(v.Sink, v.Column) })
}

func (t *trial) holdsErrorText(sink ddl.Name, column string) bool {
	for _, view := range append(t.Head.Upstream(sink), t.Head.Get(sink)) {
		if !view.View.Known() {
			continue
		}
		for _, output := range view.View.Outputs {
			if output.Name == column && slices.Contains(output.From, schema.ColumnRef{Table: view.View.Source, Column: "_error"}) {
				return true
			}
		}
	}
	return false
}
