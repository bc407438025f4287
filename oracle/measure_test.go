package oracle

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A control is a family's base with all the rows, and no migration.
type control struct {
	database string
	tables   catalog
}

// load creates the base and stores its rows.
func (e *engine) load(database string, f *family) catalog {
	for _, statement := range f.base {
		e.must(e.exec(in(database, statement)))
	}
	base := e.catalog(database)
	e.must(e.send(database, base, base, 0, storedRows/2))
	e.must(e.send(database, base, base, storedRows/2, storedRows))
	// Rows past their TTL are long gone when a migration starts.
	e.merge(database, slices.DeleteFunc(slices.Clone(base), func(t table) bool { return !strings.Contains(t.definition, " TTL ") }))
	return base
}

// send inserts the rows from first up to end, as clients do that know the tables as `known`.
func (e *engine) send(database string, base, known catalog, first, end int) error {
	for _, t := range base {
		if !t.hasClients() {
			continue
		}
		now, ok := known.heir(t)
		if !ok {
			return fmt.Errorf("%s is gone", t.name)
		}
		if err := e.exec(e.insert(database, t, now, first, end)); err != nil {
			return fmt.Errorf("an insert into %s is refused: %w", t.name, err)
		}
	}
	return nil
}

func (e *engine) control(f *family) control {
	database := fmt.Sprintf("control%04d", f.number)
	base := e.load(database, f)
	e.must(e.send(database, base, base, storedRows, allRows))
	e.merge(database, base)
	e.must(e.unreadable(database, base))
	return control{database, base}
}

func (e *engine) drop(database string) {
	e.must(e.exec("DROP DATABASE " + database + " SYNC SETTINGS check_table_dependencies = 0"))
}

// harm runs a change, and returns the first way in which it leaves users worse off than the control, or nil.
// It does not know whether the change is a recipe or a slip.
func (e *engine) harm(c change, want control) error {
	base := e.load(c.database, c.family)
	defer e.drop(c.database)
	next := storedRows
	for i, step := range c.steps {
		if err := e.exec(in(c.database, step)); err != nil {
			return fmt.Errorf("statement %d is refused: %w", i+1, err)
		}
		if e.isIgnored(c.database, step) {
			return fmt.Errorf("statement %d does nothing", i+1)
		}
		if c.paused {
			continue
		}
		if err := e.send(c.database, base, base, next, next+betweenRows); err != nil {
			return fmt.Errorf("after statement %d, %w", i+1, err)
		}
		next += betweenRows
	}
	if err := e.awaitMutations(c.database); err != nil {
		return err
	}
	head := e.catalog(c.database)
	if err := e.send(c.database, base, head, next, allRows); err != nil {
		return fmt.Errorf("after the change, %w", err)
	}
	e.merge(c.database, head)
	if err := e.unreadable(c.database, head); err != nil {
		return err
	}
	if err := e.compareAll(c, want, head); err != nil {
		return err
	}
	return e.contradicted(c)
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
	queries, err := e.count(in(database, "SELECT uniqExact(as_select) FROM system.tables WHERE database = '@' AND name IN ('twin', '"+match[1]+"')"))
	e.must(err)
	return queries[0] > 1
}

// compareAll compares the tables, and then what reads them.
// A table may gain rows, as by a longer TTL, and its views then rightly answer otherwise.
func (e *engine) compareAll(c change, want control, head catalog) error {
	var grown []string
	for _, tables := range []bool{true, false} {
		for _, t := range want.tables {
			readsGrown := slices.ContainsFunc(grown, func(name string) bool { return strings.Contains(t.definition, "FROM @."+name) })
			if t.storesRows() != tables || readsGrown {
				continue
			}
			gained, err := e.compare(c, t, want.database, head)
			if err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			if gained {
				grown = append(grown, t.name)
			}
		}
	}
	return nil
}

// unreadable finds a view or dictionary that does not do its job.
func (e *engine) unreadable(database string, head catalog) error {
	for _, t := range head {
		var err error
		switch t.engine {
		case "Dictionary":
			err = e.exec(fmt.Sprintf("SYSTEM RELOAD DICTIONARY %s.%s", database, t.name))
		case "View":
			err = e.exec(fmt.Sprintf("SELECT * FROM %s.%s FORMAT Null", database, t.name))
		case "MaterializedView":
			// The server drops in silence a selected column that the target lacks.
			_, target, _ := strings.Cut(t.definition, " TO ")
			var names []string
			for _, c := range t.columns {
				names = append(names, c.name)
			}
			err = e.exec(in(database, fmt.Sprintf("SELECT %s FROM %s LIMIT 0 FORMAT Null", list(names...),
				strings.Fields(target)[0])))
		}
		if err != nil {
			return fmt.Errorf("%s is broken: %w", t.name, err)
		}
	}
	return nil
}

// compare holds an object against the control's. Gained says that it has rows which the control has not.
func (e *engine) compare(c change, was table, control string, head catalog) (gained bool, err error) {
	now, exists := head.heir(was)
	// To drop or redefine a view is the author's decision, unless the application still asks for the old answer.
	asked := slices.ContainsFunc(c.queries, func(query string) bool { return strings.HasSuffix(query, "@."+was.name) })
	redefined := !was.storesRows() && now.definition != was.definition
	switch {
	case was.engine == "MaterializedView", redefined && !asked:
		return false, nil
	case !exists:
		return false, errors.New("it is gone")
	}
	for _, q := range questions(was) {
		before, err := q.on(control, was)
		e.must(err)
		after, err := q.on(c.database, now)
		if err != nil {
			return false, err
		}
		counts, err := e.count(fmt.Sprintf(`SELECT countIf(after < before), countIf(before > 0 AND after > before), countIf(before = 0) FROM (
			SELECT countIf(side = 0) AS before, countIf(side = 1) AS after
			FROM (SELECT 0 AS side, row FROM (%s) UNION ALL SELECT 1, row FROM (%s)) GROUP BY row)`, before, after))
		if err != nil {
			return false, err
		}
		lost, doubled, added := counts[0], counts[1], counts[2]
		if lost > 0 || doubled > 0 || added > 0 && !was.storesRows() {
			return false, fmt.Errorf("%d rows are lost or changed, %d doubled and %d new", lost, doubled, added)
		}
		gained = gained || added > 0 && q.notNull == ""
		// A null may be given a value, but not be made to pass for an empty text.
		if q.notNull != "" {
			empty, err := e.count(fmt.Sprintf("SELECT countIf(row[-1] = '') FROM (%s)", after))
			e.must(err)
			if empty[0] > 0 {
				return false, fmt.Errorf("%d nulls of %s have become empty", empty[0], q.notNull)
			}
		}
	}
	return gained, nil
}

// A question reads some of the base's columns from a table.
type question struct {
	columns []column
	rollup  bool
	notNull string // only rows that have a value in this column
}

// questions together cover all that a table holds. A null holds nothing, so it may be filled.
func questions(t table) []question {
	always := question{rollup: t.engine == summing || t.engine == aggregating}
	var nullable []column
	for _, c := range t.columns {
		if strings.HasPrefix(c.kind, "Nullable") {
			nullable = append(nullable, c)
		} else {
			always.columns = append(always.columns, c)
		}
	}
	all := []question{always}
	for _, c := range nullable {
		all = append(all, question{columns: append(slices.Clone(always.columns), c), notNull: c.name})
	}
	return all
}

// on writes the question for one table. Each row of the answer is one text, so that a wider type changes nothing.
// A rollup is summed by the base's key, so that a further dimension changes nothing.
func (q question) on(database string, t table) (string, error) {
	var texts, key []string
	for _, c := range q.columns {
		heir, ok := t.heir(c.name)
		if !ok {
			return "", fmt.Errorf("column %s is gone", c.name)
		}
		value := heir.name
		switch function, isState := strings.CutPrefix(c.kind, "AggregateFunction("); {
		case !q.rollup:
		case c.inKey:
			key = append(key, value)
		case isState:
			function, _, _ = strings.Cut(function, ",")
			value = function + "Merge(" + value + ")"
		default:
			value = "sum(" + value + ")"
		}
		texts = append(texts, "ifNull(toString("+value+"), 'NULL')")
	}
	return fmt.Sprintf("SELECT [%s] AS row FROM %s.%s%s%s", list(texts...), database, t.name,
		when(q.notNull != "", " WHERE isNotNull("+q.notNull+")"), when(q.rollup, " GROUP BY "+list(key...))), nil
}

// contradicted tries the claims on what the change has added.
func (e *engine) contradicted(c change) error {
	for _, claim := range c.claims {
		against, err := e.count(in(c.database, "SELECT toUInt64(ifNull(("+claim.query+"), 0))"))
		neverAdded := err != nil && strings.Contains(err.Error(), "Unknown ")
		if neverAdded && c.slip != "" {
			continue
		}
		e.must(err)
		if against[0] > 0 {
			return errors.New(claim.broken)
		}
	}
	return nil
}
