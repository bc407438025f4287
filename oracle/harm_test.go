package oracle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A harm is one way in which a change leaves users worse off than the control.
type harm struct {
	// object is the harmed table, view or dictionary, by its stem.
	object string
	// history says that rows which were stored before the change are lost or doubled.
	history bool
	// stops says that the server refused one of the statements.
	stops bool
	what  string
}

func (h harm) String() string { return h.object + when(h.history, "'s history") + ": " + h.what }

func harmTo(name, format string, args ...any) harm {
	return harm{object: stem(name), what: fmt.Sprintf(format, args...)}
}

// stem is X for X_something, which is the name of X's view and of whatever takes its place.
func stem(name string) string {
	first, _, _ := strings.Cut(name, "_")
	return first
}

var firstObject = regexp.MustCompile(`(?:@|c\d{4})\.(\w+)`)

// subjectOf is the first object that a statement names.
func subjectOf(statement string) string {
	return firstObject.FindStringSubmatch(statement + " @.nothing")[1]
}

// atRoots leaves out each harm that may only follow from one as grave, in an object that the harmed one reads.
func atRoots(harms []harm, objects catalog) []harm {
	readsItself := func(reader, source string) bool {
		return slices.ContainsFunc(objects, func(t table) bool {
			names := strings.Contains(t.definition, "@."+source) || strings.Contains(t.definition, "TABLE '"+source)
			return stem(t.name) == reader && names
		})
	}
	reads := func(reader, source string) bool {
		return readsItself(reader, source) || slices.ContainsFunc(objects, func(t table) bool {
			return t.engine == "Dictionary" && readsItself(reader, t.name) && readsItself(t.name, source)
		})
	}
	return slices.DeleteFunc(slices.Clone(harms), func(h harm) bool {
		return slices.ContainsFunc(harms, func(above harm) bool {
			return above.object != h.object && (above.history || !h.history) && reads(h.object, above.object)
		})
	})
}

// isQuietDay is a condition on a day: it has stored rows, and gets none once the change begins.
func (e *engine) isQuietDay(day string) string {
	return fmt.Sprintf("%s NOT IN (WITH %s AS subject, toDateTime(%d) AS start SELECT toDate(%s) FROM numbers(%d, %d))",
		day, subject, e.start.Unix(), values["ts"], storedRows, allRows-storedRows)
}

// historySize counts the rows of the quiet days in a table, or those that a rollup has counted.
func (e *engine) historySize(database string, t table) (uint64, error) {
	size, where := "count()", e.isQuietDay("toDate(ts)")
	switch {
	case stem(t.name) == "tenants":
		where = fmt.Sprint("tenant_id < ", storedRows)
	case stem(t.name) != "events" && stem(t.name) != "large":
		size, where = "sum(n)", e.isQuietDay("day")
	}
	counts, err := e.count(fmt.Sprintf("SELECT %s FROM %s.%s WHERE %s", size, database, t.name, where))
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// touchesHistory reports whether a harmed table has lost stored rows, or holds some twice.
// Rows that are still in a table that was set aside are not lost.
func (e *engine) touchesHistory(database string, was table, control string, head catalog, doubled bool) bool {
	want, err := e.historySize(control, was)
	e.must(err)
	now, _ := head.heir(was)
	isKept := false
	for _, t := range head {
		if !t.storesRows() || stem(t.name) != was.name {
			continue
		}
		size, err := e.historySize(database, t)
		if t.name == now.name && size > want && doubled {
			return true
		}
		// Without its time or its count, a table's rows cannot be told apart, and are taken to be there.
		isKept = isKept || size >= want || err != nil
	}
	return !isKept
}

var wholeRowsTTL = regexp.MustCompile(` TTL (.*) SETTINGS `)

// expiringEarly finds the tables with a part that the server will drop before its rows are past the table's TTL.
//
// An insert that overlaps any MODIFY TTL writes the old expiry. Its part lies among the newest, which merges soon renew,
// so where inserts have overlapped, only the parts without new rows count.
func (e *engine) expiringEarly(database string, head catalog, overlapped bool) (harms []harm) {
	for _, t := range head {
		ttl := wholeRowsTTL.FindStringSubmatch(t.definition)
		if ttl == nil || strings.Contains(ttl[1], " WHERE ") {
			continue
		}
		ts, _ := t.heir("ts")
		onlyHistory := when(overlapped, fmt.Sprintf(" HAVING max(%s) < toDateTime(%d)", ts.name, e.endOfHistory()))
		early, err := e.count(in(database, fmt.Sprintf(`SELECT count() FROM system.parts AS p
			JOIN (SELECT _part AS name, min(%s) AS due FROM @.%s GROUP BY name%s) AS r USING (name)
			WHERE database = '@' AND table = '%[2]s' AND delete_ttl_info_min BETWEEN 1 AND due - 1`, ttl[1], t.name, onlyHistory)))
		e.must(err)
		if early[0] > 0 {
			harms = append(harms, harm{object: stem(t.name), history: true, what: "a part keeps an earlier expiry than its TTL gives"})
		}
	}
	return harms
}

// offDefinition holds each total that the change adds to a rollup against its view's own query, day by day.
func (e *engine) offDefinition(c change, control, head catalog) (harms []harm) {
	if events, _ := head.heir(table{name: "events"}); strings.Contains(events.definition, " TTL ") {
		return nil // it has forgotten rows that the views have seen
	}
	for _, view := range head {
		target, exists := head.heir(table{name: strings.TrimSuffix(view.name, "_mv")})
		if view.engine != "MaterializedView" || !exists || target.engine != summing && target.engine != aggregating {
			continue
		}
		was, _ := control.heir(target)
		isBackfilled := slices.ContainsFunc(c.steps, func(step string) bool {
			return strings.HasPrefix(step, "INSERT") && subjectOf(step) == target.name
		})
		for _, total := range target.columns {
			_, isOld := was.heir(total.name)
			_, isComputed := view.heir(total.name)
			if isOld || !isComputed || total.inKey || !strings.Contains(total.kind, "UInt") {
				continue
			}
			fillsIt := isBackfilled && (was.name == "" || slices.ContainsFunc(c.steps, func(step string) bool {
				return strings.HasPrefix(step, "INSERT") && strings.Contains(step, "AS "+total.name)
			}))
			if h, found := e.offTotal(c.database, view, target, total.name, fillsIt); found {
				harms = append(harms, h)
			}
		}
	}
	return harms
}

// endOfHistory is a Unix time before which no row is dated that was inserted during the change.
func (e *engine) endOfHistory() int64 { return e.start.Unix() - 2*3600 }

// offTotal lets a total's history start on any day, and be missing if no statement fills it.
func (e *engine) offTotal(database string, view, target table, total string, isBackfilled bool) (_ harm, found bool) {
	_, query, _ := strings.Cut(view.definition, " AS SELECT ")
	counts, err := e.count(in(database, fmt.Sprintf(`
		SELECT countIf(quiet AND stored > computed), countIf(quiet AND stored < computed AND day > first AND toUInt16(first) > 0),
			toUInt64(sumIf(stored, quiet) = 0 AND sumIf(computed, quiet) > 0),
			countIf(stored > computed), countIf(stored < computed AND day >= toDate(%d))
		FROM (SELECT *, minIf(day, quiet AND stored > 0) OVER () AS first FROM (
			SELECT day, %s AS quiet, sum(s) AS stored, sum(c) AS computed FROM (
				SELECT day, toUInt64(%s) AS s, toUInt64(0) AS c FROM @.%s
				UNION ALL SELECT day, toUInt64(0), toUInt64(%[3]s) FROM (SELECT %[5]s)
			) GROUP BY day))`, e.endOfHistory(), e.isQuietDay("day"), total, target.name, query)))
	if err != nil {
		return harmTo(target.name, "its view's query is refused: %v", err), true
	}
	for i, fault := range []struct {
		what             string
		history, applies bool
	}{
		{"is more than its view computes", true, true},
		{"has a hole after its start", true, true},
		{"is empty, though a statement fills it", true, isBackfilled},
		{"is more than its view computes of the new rows", false, true},
		{"misses new rows", false, isBackfilled},
	} {
		if counts[i] > 0 && fault.applies {
			return harm{object: stem(target.name), history: fault.history, what: total + " " + fault.what}, true
		}
	}
	return harm{}, false
}
