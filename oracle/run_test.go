package oracle

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A control is a family's base with all the rows, and no migration.
type control struct {
	database string
	tables   catalog
}

// load creates the base and stores its rows. Half of them are older than the base's last statements.
func (e *engine) load(database string, f *family) catalog {
	var base catalog
	for half, statements := range [][]string{f.base, f.later} {
		for _, statement := range statements {
			e.must(e.exec(in(database, statement)))
		}
		if len(statements) > 0 {
			base = e.catalog(database)
		}
		if harms := e.send(database, base, base, half*storedRows/2, (half+1)*storedRows/2); harms != nil {
			e.t.Fatal(harms)
		}
	}
	// Rows past their TTL are long gone when a migration starts.
	e.merge(database, slices.DeleteFunc(slices.Clone(base), func(t table) bool { return !strings.Contains(t.definition, " TTL ") }))
	return base
}

// send inserts the rows from first up to end, as clients do that know the tables as `known`.
// The tenants come first, since a view may join them.
func (e *engine) send(database string, base, known catalog, first, end int) []harm {
	for _, t := range slices.Backward(base) {
		if !t.hasClients() {
			continue
		}
		now, ok := known.heir(t)
		if !ok {
			return []harm{harmTo(t.name, "it is gone")}
		}
		if err := e.exec(e.insert(database, t, now, first, end)); err != nil {
			return []harm{harmTo(t.name, "an insert is refused: %v", err)}
		}
	}
	return nil
}

func (e *engine) control(f *family) control {
	database := fmt.Sprintf("control%04d", f.number)
	base := e.load(database, f)
	harms := e.send(database, base, base, storedRows, allRows)
	e.merge(database, base)
	if harms = append(harms, e.unreadable(database, base)...); harms != nil {
		e.t.Fatal(harms)
	}
	return control{database, base}
}

func (e *engine) drop(database string) {
	e.must(e.exec("DROP DATABASE " + database + " SYNC SETTINGS check_table_dependencies = 0"))
}

// harms runs a change, and lists the ways in which it leaves users worse off than the control.
// It does not know whether the change is a recipe, a slip or a fix.
func (e *engine) harms(c change, want control) []harm {
	base := e.load(c.database, c.family)
	defer e.drop(c.database)
	run, overlaps := e.runBetweenInserts, c.isByChgate && !c.paused
	if overlaps {
		run = e.runDuringInserts
	}
	next, harms := run(c, base)
	if harms != nil {
		return harms
	}
	if name, fails := e.awaitMutations(c.database); fails {
		return []harm{harmTo(name, "a mutation fails")}
	}
	head := e.catalog(c.database)
	// A merge that meets an expired row works the expiry out anew.
	early := e.expiringEarly(c.database, head, overlaps)
	// Several inserts show what merges make of each one's totals.
	for left := lastInserts; left > 0; left-- {
		end := next + (allRows-next)/left
		if harms := e.send(c.database, base, head, next, end); harms != nil {
			return harms
		}
		next = end
	}
	e.merge(c.database, head)
	harms = slices.Concat(early, e.unreadable(c.database, head), e.compareAll(c, want, head), e.contradicted(c),
		e.offDefinition(c, want.tables, head))
	return atRoots(harms, slices.Concat(base, head))
}

// step runs one statement of a change.
func (e *engine) step(c change, i int) []harm {
	if err := e.exec(in(c.database, c.steps[i])); err != nil {
		refusal := harmTo(subjectOf(c.steps[i]), "statement %d is refused: %v", i+1, err)
		refusal.stops = true
		return []harm{refusal}
	}
	if !c.isByChgate && e.isIgnored(c.database, c.steps[i]) {
		return []harm{harmTo(subjectOf(c.steps[i]), "statement %d does nothing", i+1)}
	}
	return nil
}

// runBetweenInserts runs the statements with an insert after each, and returns the number of the next row.
// A migration that cannot run to its end is judged by that alone, since nobody deploys it as it is.
func (e *engine) runBetweenInserts(c change, base catalog) (next int, harms []harm) {
	next = storedRows
	for i := range c.steps {
		if refused := e.step(c, i); refused != nil {
			return next, refused
		}
		if harms == nil && !c.paused {
			harms, next = e.send(c.database, base, base, next, next+betweenRows), next+betweenRows
		}
	}
	return next, harms
}

// runDuringInserts starts an insert before each statement, and does not wait for it. Each sleeps between its start and
// its rows, so that statements begin and end in the middle of it. None starts in the very instant of an EXCHANGE,
// where the server itself may misroute it.
func (e *engine) runDuringInserts(c change, base catalog) (next int, harms []harm) {
	type insert struct {
		table string
		done  chan error
	}
	var inserts []insert
	next = storedRows
	for i := 0; i < len(c.steps) && harms == nil; i++ {
		for _, t := range base {
			if !t.hasClients() || next+overlappingRows > allRows-lastRows {
				continue
			}
			sql := e.insert(c.database, t, t, next, next+overlappingRows) + " WHERE NOT ignore(sleep(0.04))"
			running := insert{t.name, make(chan error, 1)}
			go func() { running.done <- e.box.Conn.Exec(context.Background(), sql) }()
			inserts = append(inserts, running)
			for len(running.done) == 0 && !e.isUnderWay(sql) {
				time.Sleep(time.Millisecond)
			}
		}
		next, harms = min(next+overlappingRows, allRows-lastRows), e.step(c, i)
	}
	for _, running := range inserts {
		if err := e.refusal(<-running.done); err != nil {
			harms = append(harms, harmTo(running.table, "an overlapping insert is refused: %v", err))
		}
	}
	return next, harms
}

// isUnderWay reports whether an insert has found its table and its views, and begun to read.
func (e *engine) isUnderWay(sql string) bool {
	var running uint64
	e.must(e.box.Conn.QueryRow(context.Background(),
		"SELECT count() FROM system.processes WHERE query_kind = 'Insert' AND position(query, ?) > 0 AND read_rows > 0", sql).Scan(&running))
	return running > 0
}

var guardedView = regexp.MustCompile(`VIEW IF NOT EXISTS @\.(\w+)`)

// isIgnored reports whether a CREATE VIEW IF NOT EXISTS has left another view than it gives under a free name.
func (e *engine) isIgnored(database, step string) bool {
	match := guardedView.FindStringSubmatch(step)
	if match == nil {
		return false
	}
	if e.exec(in(database, strings.Replace(step, match[0], "VIEW @.twin", 1))) != nil {
		return true
	}
	defer func() { e.must(e.exec(in(database, "DROP VIEW @.twin SYNC"))) }()
	queries, err := e.count(in(database,
		"SELECT uniqExact(as_select) FROM system.tables WHERE database = '@' AND name IN ('twin', '"+match[1]+"')"))
	e.must(err)
	return queries[0] > 1
}

// declare gives a change the definitions that the server has before and after those of its statements that it takes.
// It returns the harm of a head that cannot be created from nothing.
func (e *engine) declare(c *change) []harm {
	definitions := func(statements []string) (declared []string) {
		for _, statement := range statements {
			_ = e.exec(in(c.database, statement)) // one that is refused leaves the schema as it is
		}
		tables := e.catalog(c.database)
		for _, engine := range []string{"MergeTree", "Dictionary", "View"} {
			for _, t := range tables {
				if strings.HasSuffix(t.engine, engine) {
					declared = append(declared, t.definition)
				}
			}
		}
		return append([]string{"CREATE DATABASE @"}, declared...)
	}
	c.declaredBase = definitions(slices.Concat(c.base, c.later))
	c.declaredHead = definitions(c.steps)
	e.drop(c.database)
	defer e.drop(c.database)
	for _, statement := range c.declaredHead {
		if err := e.exec(in(c.database, statement)); err != nil {
			return []harm{harmTo(subjectOf(statement), "its declaration is refused: %v", err)}
		}
	}
	return nil
}
