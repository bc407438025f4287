package rollups

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/rows/totals"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// outcome is how a table differs from what its views compute, once each column's history may start at any moment.
type outcome struct {
	input input
	// right is what the views compute from all rows.
	right  totals.Sheet
	faults []fault
}

// fault is a column that agrees with no start. Its Difference is that from the start which fits it best.
type fault struct {
	totals.Difference
	// start is the place of that start among the moments.
	start int
	// endsEarly says that the column is right from there up to some moment, and has nothing after it.
	endsEarly bool
}

// isNearerThan prefers the outcome that accounts for more of what the table holds, and then the one that misses less.
func (o outcome) isNearerThan(other outcome) bool {
	count := func(o outcome) (over, wrong int) {
		for _, f := range o.faults {
			over, wrong = over+f.Over, wrong+f.Wrong()
		}
		return over, wrong
	}
	over, wrong := count(o)
	otherOver, otherWrong := count(other)
	return over < otherOver || over == otherOver && wrong < otherWrong
}

// solve compares the table with all of the source. Where it holds too little, it leaves out the source's oldest rows,
// one moment after the other.
func (e equation) solve(ctx context.Context) (outcome, error) {
	differences, right, err := e.differences(ctx, e.input)
	found := outcome{input: e.input, right: right}
	for _, d := range differences {
		found.faults = append(found.faults, fault{Difference: d})
	}
	lacksRows := func(d totals.Difference) bool { return d.Under > 0 && d.Over == 0 && !e.stored.IsEmpty(d.Column) }
	mayStartLater := func(d totals.Difference) bool { return lacksRows(d) || d.Other > 0 && d.Over == 0 }
	if err != nil || !slices.ContainsFunc(differences, mayStartLater) {
		return found, err
	}
	line, err := e.timeAxis(ctx)
	if err != nil {
		return found, err
	}
	for start := 1; start < len(line.moments) && slices.ContainsFunc(differences, mayStartLater); start++ {
		if differences, _, err = e.differences(ctx, line.between(e.input, start, len(line.moments))); err != nil {
			return found, err
		}
		// An empty column would agree with a start that is late enough.
		isOpen := func(f fault) bool { return !e.stored.IsEmpty(f.Column) }
		found.faults = slices.DeleteFunc(found.faults, func(f fault) bool { return isOpen(f) && find(differences, f.Column) == nil })
		for i, f := range found.faults {
			if d := find(differences, f.Column); isOpen(f) && d.Over == 0 && d.Wrong() <= f.Wrong() {
				found.faults[i] = fault{Difference: *d, start: start}
			}
		}
		differences = slices.DeleteFunc(differences, func(d totals.Difference) bool {
			return !slices.ContainsFunc(found.faults, func(f fault) bool { return f.Column == d.Column })
		})
	}
	if first := slices.IndexFunc(found.faults, func(f fault) bool { return lacksRows(f.Difference) }); first >= 0 {
		err = e.findEnd(ctx, line, found.faults, found.faults[first])
	}
	return found, err
}

// findEnd marks the faults that are right from the start of one of them up to some moment.
func (e equation) findEnd(ctx context.Context, line axis, faults []fault, leading fault) error {
	for end := leading.start + 1; end < len(line.moments); end++ {
		differences, _, err := e.differences(ctx, line.between(e.input, leading.start, end))
		if err != nil {
			return err
		}
		d := find(differences, leading.Column)
		if d == nil {
			for i, f := range faults {
				faults[i].endsEarly = find(differences, f.Column) == nil
			}
		}
		if d == nil || d.Under > 0 {
			break
		}
	}
	return nil
}

func find(differences []totals.Difference, column string) *totals.Difference {
	if i := slices.IndexFunc(differences, func(d totals.Difference) bool { return d.Column == column }); i >= 0 {
		return &differences[i]
	}
	return nil
}

// axis is the time of a source's rows.
type axis struct {
	source ddl.Name
	// time is the expression that gives it as a number, and moments are its values in order.
	time    string
	moments []float64
}

// between narrows an input to the rows from one moment up to another, which may be one past the last.
func (a axis) between(in input, start, end int) input {
	in.within, in.where = a.source, fmt.Sprintf("%s >= %v", a.time, a.moments[start])
	if end < len(a.moments) {
		in.where += fmt.Sprintf(" AND %s < %v", a.time, a.moments[end])
	}
	return in
}

// year1990 is the least that a number which counts seconds, or smaller ticks, is taken to hold.
const year1990 = 631152000

// timeAxis finds the column that tells the age of the backfilled rows: one that a backfill picks them by, or else one
// that the view reads. The axis has no moments if the source has no such column.
func (e equation) timeAxis(ctx context.Context) (axis, error) {
	view := e.views[0]
	for _, other := range e.views {
		if slices.ContainsFunc(e.backfills, func(b backfill) bool { return slices.Contains(b.reads, e.sourceOf(other)) }) {
			view = other
		}
	}
	source := e.Head.Get(view.View.Source)
	if source == nil {
		return axis{}, nil
	}
	rank := func(c ddl.Column) int {
		switch isDated := chtype.Parse(c.Type).IsDated(); {
		case slices.ContainsFunc(e.backfills, func(b backfill) bool { return b.Condition.Mentions(c.Name) }):
			return 0
		case view.View.MayRead(source.Name, c.Name) && isDated:
			return 1
		case isDated:
			return 2
		}
		return 3
	}
	for _, c := range slices.SortedStableFunc(slices.Values(source.Columns), func(a, b ddl.Column) int { return rank(a) - rank(b) }) {
		t := chtype.Parse(c.Type)
		mayCountTicks := t.IsNumber() && (rank(c) == 0 || view.View.MayRead(source.Name, c.Name))
		if !t.IsDated() && !mayCountTicks || c.DefaultKind == "EPHEMERAL" {
			continue
		}
		line := axis{source: source.Name, time: "ifNull(toFloat64(" + lex.Ident(c.Name) + "), 0)"}
		query := fmt.Sprintf("SELECT DISTINCT %s FROM %s ORDER BY 1", line.time, e.bench.rowsOf(source.Name).SQL())
		var err error
		if line.moments, err = deploy.Rows[float64](ctx, e.bench.Server.Conn, query); err != nil {
			return axis{}, err
		}
		if len(line.moments) > 1 && (t.IsDated() || slices.Max(line.moments) >= year1990) {
			return line, nil
		}
	}
	return axis{}, nil
}
