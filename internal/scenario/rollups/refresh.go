package rollups

import (
	"context"
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/totals"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// refreshed lists the tables of a side that a refreshable view writes to, once for each such view.
func refreshed(side *schema.Schema) []rollup {
	var found []rollup
	for _, view := range side.Objects() {
		if view.Refresh != "" && view.View.Known() && !view.Detached && isComparable(storageOf(side, view)) {
			found = append(found, rollup{storageOf(side, view), []*schema.Object{view}})
		}
	}
	return found
}

// columnsSQL is what gives the table's columns their values: the view's query up to its FROM, and the defaults.
func (r rollup) columnsSQL() []string {
	query := r.views[0].Query
	if tokens := lex.Code(query); tokens.Find("FROM") > 0 {
		query = tokens[:tokens.Find("FROM")].String()
	}
	texts := []string{query}
	for _, column := range r.Columns {
		texts = append(texts, column.Default)
	}
	return texts
}

func readsClock(sql string) bool { return adapt.WithClockStopped(sql, generate.Now) != sql }

// takesSnapshots reports whether each refresh's rows hold its very moment, which keeps them apart from any other's.
func (r rollup) takesSnapshots() bool {
	for _, sql := range r.columnsSQL() {
		tokens := lex.Code(sql)
		for i, token := range tokens {
			startsColumn := i == 0 || tokens[i-1].Is("SELECT", "WITH", ",")
			if startsColumn && token.Is("now", "now64") && tokens.At(i+1).Is("(") {
				if end := tokens.Close(i+1) + 1; end == len(tokens) || tokens.At(end).Is("AS") {
					return true
				}
			}
		}
	}
	return false
}

// gains is how a table's rows after a refresh exceed those before it, or nil.
func (r rollup) gains(before, after survival.Reading) *totals.Difference {
	layout := r.layout().Only(func(column string) bool { return column != totals.Rows && before.Merged.Index(column) >= 0 })
	layout.Measures = append(layout.Measures, totals.Measure{Column: totals.Rows, Adds: true})
	sheet := func(r survival.Reading) totals.Sheet { return layout.Sheet(r.Merged, compare.Table{}) }
	for _, d := range sheet(after).Compare(sheet(before), nil) {
		if d.Over > 0 && d.Right != "" {
			return &d
		}
	}
	return nil
}

// refresh runs a view, after the refreshable views that it needs, and reads its table.
func refresh(ctx context.Context, s *stage.Stage, side *schema.Schema, r rollup) (survival.Reading, error) {
	for _, other := range refreshed(side) {
		fillsSource := other.Object != r.Object && other.Object == behind(side, r.views[0].View.Source)
		if fillsSource && other.views[0].Replaces() == other.Name {
			if err := s.Refresh(ctx, other.views[0].Name); err != nil {
				return survival.Reading{}, err
			}
		}
	}
	if err := s.Refresh(ctx, r.views[0].Name); err != nil {
		return survival.Reading{}, err
	}
	return read(ctx, s, r.Object, r.Name)
}

// repeater is a table to which each refresh may add the same rows again.
type repeater struct{ rollup }

// newlyRepeating lists the head's refreshable views that keep what their table holds, with nothing to tell one
// refresh from the next. It leaves out those that did so in the base.
func newlyRepeating(c *change.Change) []repeater {
	keepsRows := func(r rollup) bool { return r.views[0].Replaces() != r.Name }
	var found []repeater
	for _, r := range refreshed(c.Head) {
		view := r.views[0]
		former := diff.Predecessor(c.Base, c.Head, view)
		if followed := c.Timeline.At(view.Name, c.Timeline.End()); former == nil && followed != nil {
			former = followed.Base
		}
		keptRows, hadSameQuery := false, former != nil && former.Query == view.Query
		for _, old := range refreshed(c.Base) {
			keptRows = keptRows || old.views[0] == former && keepsRows(old) && (hadSameQuery || !readsClock(former.Query))
		}
		// A view means to append if it dates its rows, or picks them by the clock with a query that was not written to replace.
		datesRows := slices.ContainsFunc(r.columnsSQL(), readsClock)
		meansTo := diff.Appends(view.Refresh) && (datesRows || readsClock(view.Query) && !hadSameQuery)
		if keepsRows(r) && !keptRows && !meansTo {
			found = append(found, repeater{r})
		}
	}
	return found
}

// compare refreshes the view twice. A view that cannot refresh is for the scenario on readers to report.
func (r repeater) compare(ctx context.Context, b *bench, t *trial) error {
	first, err := refresh(ctx, b.Stage, b.head, r.rollup)
	if err != nil {
		return refusal.Ignore(err)
	}
	second, err := refresh(ctx, b.Stage, b.head, r.rollup)
	if err != nil {
		return err
	}
	if gained := r.gains(first, second); gained != nil {
		t.evidence.Mismatches = append(t.evidence.Mismatches, r.mismatch(PilesUp, *gained))
	}
	return nil
}

// restart is a view that appends, and that a step creates in the place of another. It refreshes at once.
type restart struct {
	rollup
	created int
	// former is the view that it replaces, and before what that one's last refresh left.
	former *schema.Object
	before survival.Reading
}

func restarted(c *change.Change) []*restart {
	var found []*restart
	for _, r := range refreshed(c.Head) {
		view := c.Timeline.At(r.views[0].Name, c.Timeline.End())
		startsAtOnce := view != nil && view.Base == nil && view.Declared.Fill != "EMPTY"
		if !startsAtOnce || !diff.Appends(r.views[0].Refresh) || r.takesSnapshots() {
			continue
		}
		for _, old := range refreshed(c.Base) {
			former := old.views[0]
			isReplaced := c.Timeline.At(former.Name, 0).Dropped != timeline.Never
			if old.Name == r.Name && old.Kind == ddl.Table && isReplaced && diff.Appends(former.Refresh) {
				found = append(found, &restart{rollup: r, created: view.Created, former: former})
				break
			}
		}
	}
	return found
}

func (r *restart) refreshFormer(ctx context.Context, s *stage.Stage) (err error) {
	base := s.Setup.Start
	r.before, err = refresh(ctx, s, base, rollup{base.Get(r.Name), []*schema.Object{r.former}})
	return refusal.Ignore(err)
}

// compare runs the first refresh, which the sandbox has held back.
func (r *restart) compare(ctx context.Context, b *bench, t *trial) error {
	after, err := refresh(ctx, b.Stage, b.head, r.rollup)
	if err != nil {
		return refusal.Ignore(err)
	}
	if gained := r.gains(r.before, after); gained != nil {
		m := r.mismatch(AppendedAgain, *gained)
		m.Steps = []int{r.created}
		t.evidence.Mismatches = append(t.evidence.Mismatches, m)
	}
	return nil
}
