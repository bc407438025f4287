package stored

import (
	"context"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/parts"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/survival"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// The seeds of the main run are young: each part stores every column, and no insert is taken for a repeat. Where that
// can hide harm, the steps run once more on parts that lack what production's lack, and with production's
// deduplication. Only what this second run shows beyond the first is kept.

// pastOf reads the applied migrations, but only if a step can meet what they left undone.
func pastOf(c *change.Change) parts.Past {
	for _, s := range c.StepsAt(c.Runs) {
		keepsExpiry := func(e step.Effect) bool { return e.TTL != "" && !s.MaterializesTTL(c.Source.Head.Server) }
		if slices.ContainsFunc(s.Effects, keepsExpiry) || slices.ContainsFunc(s.Effects, mayRecompute) {
			return parts.Before(c)
		}
	}
	return nil
}

// mayRecompute reports whether an effect can change what a column reads as, in parts that do not store it.
func mayRecompute(e step.Effect) bool {
	isUpdate := e.Kind == step.Overwrites && !e.Action.Materializes()
	return isUpdate || e.MovesParts() || e.Kind == step.ModifiesColumn && e.ChangesRows()
}

// exposedColumns lists the columns that a base's table computes for its old rows, and that the steps may compute otherwise.
func exposedColumns(table *timeline.Table, past parts.Past) []parts.Lack {
	if table.Base == nil || !table.Base.IsMergeTree() || past[table.Was] == nil {
		return nil
	}
	isHandedOn := slices.ContainsFunc(table.CopiedBy, timeline.StepEffect.MovesParts)
	renames := len(table.With(step.RenamesColumn)) > 0
	var exposed []parts.Lack
	for _, column := range table.Base.Columns {
		lack, isLacking := past[table.Was].Lack(parts.Column, column.Name)
		reachesIt := func(e timeline.StepEffect) bool {
			return mayRecompute(e.Effect) && (renames || e.Column == column.Name || ddl.Mentions(column.Default, e.Column))
		}
		givesDefault := func(e timeline.StepEffect) bool { return e.Column == column.Name && e.Definition.DefaultKind != "" }
		isExposed := isHandedOn || slices.ContainsFunc(table.Effects, reachesIt)
		if column.Default == "" {
			// Such rows read as their type's own default, until the column gets one.
			isExposed = slices.ContainsFunc(table.With(step.ModifiesColumn), givesDefault)
		}
		if isLacking && isExposed {
			exposed = append(exposed, lack)
		}
	}
	return exposed
}

// mayRepeatInsert reports whether several steps insert into a table that remembers its inserts.
func mayRepeatInsert(c *change.Change, table *timeline.Table) bool {
	inserts := slices.DeleteFunc(table.With(step.Inserts, step.Copies), timeline.StepEffect.MovesParts)
	final := c.Head.Get(table.Name)
	return len(inserts) > 1 && final != nil && final.DeduplicationWindow() > 0
}

// followOld is the second run.
func (f *follower) followOld(ctx context.Context) error {
	var needed []ddl.Name
	for _, table := range f.change.Timeline.Tables() {
		if len(exposedColumns(table, f.past)) > 0 || mayRepeatInsert(f.change, table) {
			needed = append(needed, table.Name)
		}
	}
	if len(needed) == 0 {
		return nil
	}
	c := f.change.Around(needed)
	old, err := f.newWatch(ctx, c, seeds.NoExtremes)
	if err != nil || len(old.plan.Watched) == 0 {
		return err
	}
	old.isOld = true
	f.env.Progress("following rows in old parts")
	run, err := f.play(ctx, old)
	if err != nil {
		return err
	}
	ran := func(name ddl.Name) bool { return !run.Failed(c.Steps, c.Pipelines, c.Pipelines.Of(name)) }
	for _, recomputed := range old.recomputed() {
		isOfColumn := func(loss survival.Loss) bool {
			return loss.Table == recomputed.Table && slices.Contains(loss.Columns, recomputed.Column)
		}
		if ran(recomputed.Table) && !slices.ContainsFunc(f.evidence.Losses, isOfColumn) {
			f.evidence.Recomputed = append(f.evidence.Recomputed, recomputed)
		}
	}
	for _, loss := range old.history.Losses() {
		isKnown := func(other survival.Loss) bool { return other.Table == loss.Table && other.Kind == loss.Kind }
		wentThrough := func(index int) bool { return !slices.Contains(run.Discarded, index) }
		discarded := slices.DeleteFunc(slices.Clone(loss.Copies), wentThrough)
		isNew := loss.Kind == survival.RowsDeleted && !slices.ContainsFunc(f.evidence.Losses, isKnown)
		if isNew && len(discarded) > 0 && ran(loss.Table) {
			f.evidence.Losses = append(f.evidence.Losses, loss)
			f.evidence.Discarded = append(f.evidence.Discarded, discarded...)
		}
	}
	return nil
}

// age takes the exposed columns out of the seeded parts, and reads the tables again. The server refuses that for a
// column of a key, which can only have been added without a default.
func (w *watch) age(ctx context.Context, s *stage.Stage) ([]survival.Reading, error) {
	for _, table := range w.plan.Timeline.Tables() {
		for _, lack := range exposedColumns(table, w.past) {
			err := s.Server.Exec(ctx, "ALTER TABLE "+table.Was.SQL()+" CLEAR COLUMN "+lex.Ident(lack.Name))
			if refusal.Ignore(err) != nil {
				return nil, err
			}
		}
	}
	return s.Readings(ctx, w.plan.Watched)
}

// recomputed compares each exposed column as it was seeded with what it reads as, in every table that got the parts.
func (w *watch) recomputed() []Recomputed {
	var found []Recomputed
	after := parts.After(w.plan.Change, nil)
	for _, holder := range w.plan.Timeline.Tables() {
		for _, origin := range after[holder].Origins {
			for _, lack := range exposedColumns(origin, w.past) {
				r, differs := recomputedIn(w.history.Of(origin), w.history.Of(holder), lack)
				isKnown := func(other Recomputed) bool { return other.Table == r.Table && other.Column == r.Column }
				if differs && !slices.ContainsFunc(found, isKnown) {
					found = append(found, r)
				}
			}
		}
	}
	return found
}

// recomputedIn finds the step since which a table's readings have other values in a column than the seeds had.
func recomputedIn(origin, holder *survival.TableHistory, lack parts.Lack) (found Recomputed, differs bool) {
	if origin == nil || holder == nil || !origin.IsSeeded() {
		return found, false
	}
	seeded := origin.Readings[0].Stored
	column := seeded.Index(lack.Name)
	for _, reading := range holder.Readings {
		if reading.Table == nil || reading.Step == survival.Seeded {
			continue
		}
		counterparts := reading.CounterpartsOf(seeded)
		if counterparts[column] < 0 {
			// A dropped column is a loss in young parts too.
			continue
		}
		pairing := compare.PairByValues(seeded, reading.Stored, counterparts)
		pairing.PairTheRest(compare.Table{})
		now, _ := reading.Table.Column(reading.Stored.Columns[counterparts[column]].Name)
		// A default that reads the row is a way to fill old rows. A constant is meant for new ones.
		fillsFromRow := len(reading.Table.ColumnsIn(now.Default)) > 0
		changed := slices.DeleteFunc(pairing.Values(column), func(v compare.ValuePair) bool {
			return compare.IsEmpty(v.Before) && (fillsFromRow || compare.IsEmpty(v.After)) || compare.Equal(v.Before, v.After)
		})
		if len(changed) > 0 && !differs {
			found = Recomputed{Table: origin.Was, Column: lack.Name, Added: lack.Since, Step: reading.Step, Now: now}
		}
		if differs = len(changed) > 0; differs {
			found.Rows, found.Seeded = len(changed), len(seeded.Rows)
			found.Example = compare.Example{Before: changed[0].Before, After: changed[0].After}
		}
	}
	return found, differs
}
