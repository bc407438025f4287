package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// compareAll compares the tables, and then what reads them.
// A table may gain rows, as by a longer TTL, and its views then rightly answer otherwise.
func (e *engine) compareAll(c change, want control, head catalog) (harms []harm) {
	var grown []string
	for _, tables := range []bool{true, false} {
		for _, t := range want.tables {
			readsGrown := slices.ContainsFunc(grown, func(name string) bool { return strings.Contains(t.definition, "FROM @."+name) })
			if t.storesRows() != tables || readsGrown {
				continue
			}
			d := e.compare(c, t, want.database, head)
			if d.fault != "" {
				history := t.storesRows() && e.touchesHistory(c.database, t, want.database, head, d.doubled)
				harms = append(harms, harm{object: t.name, history: history, what: d.fault})
			} else if d.gained {
				grown = append(grown, t.name)
			}
		}
	}
	return harms
}

// unreadable finds the views and dictionaries that do not do their job.
func (e *engine) unreadable(database string, head catalog) (harms []harm) {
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
			harms = append(harms, harmTo(t.name, "it is broken: %v", err))
		}
	}
	return harms
}

// A difference is how an object differs from the control's.
type difference struct {
	// fault is empty if it does no harm.
	fault string
	// gained says that the object has rows which the control has not, and doubled that it has some of those more often.
	gained, doubled bool
}

func (e *engine) compare(c change, was table, control string, head catalog) (d difference) {
	now, exists := head.heir(was)
	// To drop or redefine a view is the author's decision, unless the application still asks for the old answer.
	asked := slices.ContainsFunc(c.queries, func(query string) bool { return strings.HasSuffix(query, "@."+was.name) })
	redefined := !was.storesRows() && now.definition != was.definition
	switch {
	case was.engine == "MaterializedView", redefined && !asked:
		return difference{}
	case !exists:
		return difference{fault: "it is gone"}
	}
	for _, q := range questions(was) {
		before, err := q.on(control, was)
		e.must(err)
		after, err := q.on(c.database, now)
		if err != nil {
			return difference{fault: err.Error()}
		}
		counts, err := e.count(fmt.Sprintf(`SELECT countIf(after < before), countIf(before > 0 AND after > before), countIf(before = 0) FROM (
			SELECT countIf(side = 0) AS before, countIf(side = 1) AS after
			FROM (SELECT 0 AS side, row FROM (%s) UNION ALL SELECT 1, row FROM (%s)) GROUP BY row)`, before, after))
		if err != nil {
			return difference{fault: err.Error()}
		}
		lost, doubled, added := counts[0], counts[1], counts[2]
		if lost > 0 || doubled > 0 || added > 0 && !was.storesRows() {
			fault := fmt.Sprintf("%d rows are lost or changed, %d doubled and %d new", lost, doubled, added)
			// A rollup's doubled row is another row.
			return difference{fault: fault, doubled: doubled > 0 || q.rollup}
		}
		d.gained = d.gained || added > 0 && q.notNull == ""
		// A null may be given a value, but not be made to pass for an empty text.
		if q.notNull != "" {
			empty, err := e.count(fmt.Sprintf("SELECT countIf(row[-1] = '') FROM (%s)", after))
			e.must(err)
			if empty[0] > 0 {
				return difference{fault: fmt.Sprintf("%d nulls of %s have become empty", empty[0], q.notNull)}
			}
		}
	}
	return d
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
func (e *engine) contradicted(c change) (harms []harm) {
	for _, claim := range c.claims {
		against, err := e.count(in(c.database, "SELECT toUInt64(ifNull(("+claim.query+"), 0))"))
		neverAdded := err != nil && strings.Contains(err.Error(), "Unknown ")
		if neverAdded && (c.slip != "" || c.isCombined) {
			continue
		}
		e.must(err)
		if against[0] > 0 {
			harms = append(harms, harm{object: claim.object, what: claim.broken})
		}
	}
	return harms
}
