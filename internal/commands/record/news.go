package record

import (
	"maps"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// news are the statements that a reviewer wants to read.
func (t *take) news() []*sent {
	news := t.candidates()
	if t.advanced {
		// A tool with a ledger runs each migration once, so only what it does on every start is a repeat.
		news = filter(news, func(st *sent) bool {
			isOnEveryStart := t.memory.seen[st.digest] && (st.Stmt.Guarded || st.Stmt.OrReplace)
			return !isOnEveryStart || !t.isInert(st)
		})
	} else {
		news = t.withoutRepeats(news)
	}
	if !slices.ContainsFunc(news, func(st *sent) bool { return !st.Does(step.Maintains) }) {
		return nil
	}
	return news
}

// candidates are the writes, less those on the ledger, on probe tables, by the application,
// and on a database that is there.
func (t *take) candidates() []*sent {
	return t.withoutProbes(filter(t.withoutApplication(), func(st *sent) bool {
		findsDatabase := st.Stmt.Kind == ddl.Database && t.isInert(st)
		return !st.isRead && !t.keepsLedger(st) && !findsDatabase
	}))
}

// withoutApplication leaves out, where the command is an application's tests too, the rows
// that it inserts after its migrations, and its emptying of those tables.
func (t *take) withoutApplication() []*sent {
	if !t.listsQueries {
		return t.sent
	}
	migrations, rest := t.sent[:t.lastNote()+1], t.sent[t.lastNote()+1:]
	filled := objectsOf(filter(rest, func(st *sent) bool { return st.Does(step.Inserts) }))
	return slices.Concat(migrations, filter(rest, func(st *sent) bool {
		isOnRows := st.Does(step.Inserts, step.DeletesRows, step.Overwrites, step.Merges) && !st.redefines
		return !isOnRows || !slices.Contains(filled, st.Object)
	}))
}

// withoutProbes leaves out the objects that come and go within the run, with no bearing on one that lasts.
func (t *take) withoutProbes(statements []*sent) []*sent {
	isProbe := map[ddl.Name]bool{}
	for _, st := range filter(statements, (*sent).isOnHeldObject) {
		for _, name := range st.Objects() {
			isProbe[name] = t.before.Get(name) == nil && t.after.Get(name) == nil
		}
	}
	onlyProbes := func(st *sent) bool {
		names := st.Objects()
		if created := st.Stmt.Object; created != nil {
			// A view and a Distributed table pass rows on.
			names = append(names, created.Target, created.Behind())
		}
		lasts := func(name ddl.Name) bool { return name != ddl.Name{} && !isProbe[name] }
		return len(st.Objects()) > 0 && !slices.ContainsFunc(names, lasts)
	}
	// Whatever a kept statement mentions is needed, and so is all that was done to it.
	for needsMore := true; needsMore; {
		needsMore = false
		for _, st := range filter(statements, func(st *sent) bool { return !onlyProbes(st) }) {
			for _, name := range slices.Concat(st.Objects(), st.Mentions()) {
				database := ddl.Name{Database: name.Database}
				needsMore = needsMore || isProbe[name] || isProbe[database]
				isProbe[name], isProbe[database] = false, false
			}
		}
	}
	return filter(statements, func(st *sent) bool { return !onlyProbes(st) })
}

// isInert reports whether a statement about definitions has left the server as it was.
func (t *take) isInert(st *sent) bool {
	replacesTable := st.Stmt.OrReplace && st.Stmt.Kind != ddl.Function && (&schema.Object{Object: *st.Stmt.Object}).Stores()
	replacesColumn := st.Does(step.DropsColumn) && st.Does(step.AddsColumn)
	movesRows := st.Does(step.Renames, step.Unknown, step.Refreshes) || st.Stmt.Verb != ddl.Create && st.Does(step.RowKinds...)
	return mayRedefine(st) && !st.redefines && !replacesTable && !replacesColumn && !movesRows
}

// withoutRepeats is for a command with no ledger, which sends everything on every run.
func (t *take) withoutRepeats(statements []*sent) []*sent {
	active := filter(statements, func(st *sent) bool { return !t.isInert(st) })
	made := objectsOf(filter(active, func(st *sent) bool { return st.redefines && st.Does(step.Creates) }))
	kept := map[*sent]bool{}
	var repeats [][]*sent
	for _, group := range byObject(active) {
		if t.isRepeat(group) {
			repeats = append(repeats, group)
			continue
		}
		for _, st := range group {
			// Of what it has sent before, only the work on rows and the upkeep can go, unless a new table needs them.
			isOnNewTable := slices.ContainsFunc(st.Objects(), func(name ddl.Name) bool { return slices.Contains(made, name) })
			kept[st] = !t.memory.seen[st.digest] || st.redefines || st.Does(step.Renames) || isOnNewTable
		}
	}
	changes := filter(active, func(st *sent) bool { return kept[st] })
	for _, group := range repeats {
		if t.surrounds(group, changes) {
			for _, st := range group {
				kept[st] = true
			}
		}
	}
	return filter(statements, func(st *sent) bool { return kept[st] || t.isInert(st) && t.isIgnoredEdit(st, changes) })
}

// byObject groups the statements that act on the same objects, directly or through others. Each group is in order.
func byObject(statements []*sent) [][]*sent {
	var objects scope.Groups[ddl.Name]
	for _, st := range statements {
		for _, name := range st.Objects() {
			objects.Join(st.Objects()[0], name)
		}
	}
	var alone [][]*sent
	groups := map[ddl.Name][]*sent{}
	for _, st := range statements {
		if names := st.Objects(); len(names) > 0 {
			groups[objects.Of(names[0])] = append(groups[objects.Of(names[0])], st)
		} else {
			alone = append(alone, []*sent{st})
		}
	}
	return slices.AppendSeq(alone, maps.Values(groups))
}

// isRepeat reports whether statements have all been sent before, and together leave their objects defined as they were.
func (t *take) isRepeat(group []*sent) bool {
	return !slices.ContainsFunc(group, func(st *sent) bool {
		was, is := definitionsIn(t.before, st.Objects()), definitionsIn(t.after, st.Objects())
		return !t.memory.seen[st.digest] || !slices.Equal(was, is)
	})
}

// surrounds reports whether a change falls between the statements of a repeat, and in the flow of its objects.
// A view that is dropped and made again around an ALTER of its table is part of how that ALTER runs.
func (t *take) surrounds(repeat, changes []*sent) bool {
	var flow []ddl.Name
	for _, name := range objectsOf(repeat) {
		if o := t.before.Get(name); o != nil {
			connected := slices.Concat(t.before.Upstream(name), t.before.Downstream(name), t.before.Needs(o))
			flow = append(flow, schema.Names(connected)...)
		}
	}
	between := t.sent[slices.Index(t.sent, repeat[0]):slices.Index(t.sent, repeat[len(repeat)-1])]
	changed := objectsOf(filter(between, func(st *sent) bool { return slices.Contains(changes, st) }))
	return slices.ContainsFunc(changed, func(name ddl.Name) bool { return slices.Contains(flow, name) })
}

// isIgnoredEdit finds an IF NOT EXISTS whose author has edited it. The server skips it, which a check must be shown,
// unless other statements bring the table in line.
func (t *take) isIgnoredEdit(st *sent, changes []*sent) bool {
	held := t.after.Get(st.Object)
	if t.memory.seen[st.digest] || held == nil {
		return false
	}
	if declared := st.Stmt.Object; declared != nil && st.Stmt.Guarded {
		lacksColumn := slices.ContainsFunc(declared.Columns, func(c ddl.Column) bool {
			_, has := held.Column(c.Name)
			return !has
		})
		return lacksColumn || !slices.Contains(objectsOf(changes), st.Object)
	}
	return slices.ContainsFunc(st.With(step.AddsColumn), func(e step.Effect) bool {
		column, _ := held.Column(e.Column)
		return lex.Code(column.Type).Key() != lex.Code(e.Definition.Type).Key()
	})
}

// rebuiltTables are those in whose place the run has put a table that it filled from others alone.
func (t *take) rebuiltTables() []ddl.Name {
	var rebuilt []ddl.Name
	for _, group := range byObject(t.candidates()) {
		var sources []ddl.Name
		for _, st := range group {
			for _, copied := range st.With(step.Copies) {
				sources = append(sources, copied.Sources...)
			}
		}
		replaced := objectsOf(filter(group, func(st *sent) bool { return st.Does(step.Drops, step.Renames) }))
		keepsOwnRows := slices.ContainsFunc(replaced, func(name ddl.Name) bool { return slices.Contains(sources, name) })
		if len(sources) > 0 && !keepsOwnRows {
			rebuilt = append(rebuilt, replaced...)
		}
	}
	return slices.DeleteFunc(sortedNames(rebuilt), func(name ddl.Name) bool {
		return t.before.Get(name) == nil || t.after.Get(name) == nil
	})
}
