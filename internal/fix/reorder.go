package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/survival"
	"chgate/internal/rules"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
	"chgate/internal/words"
)

// The rules whose findings may come of the order of the steps.
const (
	lostRows       = "messages-lost"
	doubledRows    = "messages-duplicated"
	overlap        = "backfill-overlaps"
	rollupMismatch = "rollup-mismatch"
)

// orderFaults are the findings on rows that are lost or doubled during the steps. Where there are none, they are the
// findings that a safe order removes too: inserts that are refused meanwhile, and a copy that misses the other shards.
func orderFaults(p pipeline, findings []rules.Finding) []rules.Finding {
	if picked := ofRules(findings, lostRows, doubledRows, overlap, rollupMismatch); len(picked) > 0 {
		return picked
	}
	return lists.Where(findings, func(f rules.Finding) bool {
		declared := p.Head.Get(f.Object)
		stallsForAWhile := f.Rule.Name == "ingestion-stalled" && declared != nil && !declared.Detached
		return slices.ContainsFunc(p.written(), func(i int) bool {
			s := p.Steps[i]
			isPartialCopy := s.Does(step.Copies) && (p.missesOtherNode(i) || f.Rule.Name == "on-cluster-missing")
			opensGap := stallsForAWhile && s.Does(step.Drops, step.Renames, step.Detaches)
			return f.Place == s.Source.Place && (isPartialCopy || opensGap)
		})
	})
}

// backfillFaults are the faults of order where a backfill may also compute something else than its view.
func backfillFaults(p pipeline, findings []rules.Finding) []rules.Finding {
	if len(ofRules(findings, rollupMismatch)) == 0 || len(p.filledTables()) == 0 {
		return nil
	}
	return orderFaults(p, findings)
}

func reorder(ctx context.Context, d *draft) error { return (&reordering{draft: d}).run(ctx) }

func reorderByViews(ctx context.Context, d *draft) error {
	return (&reordering{draft: d, byViews: true}).run(ctx)
}

// reordering replaces the steps that move a pipeline's rows by a plan.
type reordering struct {
	*draft
	// byViews fills a rollup with its view's query, in the place of the author's copy.
	byViews bool
	// filled are the tables that take another's place, or that a copy fills beside a view.
	filled []*timeline.Table
	// replaced are the steps that the plan stands for. kept are those between them that stay, and so run before it.
	replaced, kept []int
	// edited has the steps whose text differs from the author's before anything is planned.
	edited map[int]step.Step
	copies []plan.Copy
	// copySteps are the steps that those stand for.
	copySteps []int
}

func (r *reordering) run(ctx context.Context) error {
	r.filled, r.edited = r.filledTables(), map[int]step.Step{}
	if err := r.sortSteps(); err != nil {
		return err
	}
	for _, table := range r.filled {
		if err := r.readCopies(table); err != nil {
			return err
		}
	}
	request, err := r.request(ctx)
	if err != nil {
		return err
	}
	planned := plan.For(request)
	if err := needsPerson(planned); err != nil {
		return err
	}
	doublesStoredRows := slices.ContainsFunc(r.Evidence.Stored.Losses, func(loss survival.Loss) bool {
		return loss.Kind == survival.RowsDoubled && r.Pipelines.Of(loss.Table) == r.id
	})
	r.Copies = len(r.copies) > 0
	r.CorrectsRows = r.CorrectsRows || doublesStoredRows || len(ofRules(r.Solves, rollupMismatch)) > 0
	r.write(planned, request.Head)
	r.describe(request)
	return errors.Join(r.shieldMarks(ctx, planned), r.keepsVariables())
}

// shieldMarks keeps an earlier DROP COLUMN or RENAME COLUMN from leaving a part on which the plan's mutation would fail.
func (r *reordering) shieldMarks(ctx context.Context, planned []step.Step) error {
	speller, written := r.newSpeller(planned), r.written()
	for n, i := range written {
		s, table := r.Steps[i], r.Timeline.At(r.Steps[i].Object, i)
		if i >= r.first() || !s.Does(step.DropsColumn, step.RenamesColumn) || table == nil || !plan.Marks(planned, table.NameAt(r.first())) {
			continue
		}
		then, err := r.schemaAfter(ctx, written[:n], nil)
		if err != nil || then.Get(s.Object) == nil {
			return cmp.Or(err, fmt.Errorf("the sandbox does not hold the table of %s", s))
		}
		before, after := plan.AroundLostColumn(then, then.Get(s.Object))
		for _, guard := range before {
			r.addBefore(s.Source, commented(guard.Why, speller.spell(guard)))
		}
		for _, guard := range after {
			r.addAfter(s.Source, commented(guard.Why, speller.spell(guard)))
		}
	}
	return nil
}

// needsPerson says why a plan cannot simply be run, or gives nil.
func needsPerson(planned []step.Step) error {
	for _, s := range planned {
		switch {
		case s.Origin == step.ByHand:
			return errors.New("it takes a step by hand: " + strings.TrimSuffix(strings.TrimPrefix(s.Stmt.SQL, "-- "), "."))
		case len(s.Stops) > 0:
			return fmt.Errorf("no order of statements is known to be safe while clients write to %s", words.List(s.Stops))
		}
	}
	return nil
}

// takesPart reports whether a table is one of those between which the steps move rows.
func (r *reordering) takesPart(t *timeline.Table) bool {
	isReplaced := slices.ContainsFunc(r.filled, func(filled *timeline.Table) bool { return r.predecessor(filled) == t })
	return isReplaced || isScratch(t) || slices.Contains(r.filled, t) && t.Base == nil
}

// routes reports whether an object passes rows on: a view, a stream table, or a table in front of another.
func (r *reordering) routes(t *timeline.Table) bool {
	isStream := func(side *schema.Schema) bool { return side.Get(t.Name) != nil && side.Get(t.Name).Stream != nil }
	isHop := t.Declared.Kind == ddl.MaterializedView && t.Declared.Refresh == ""
	return isHop || t.IsFront() || isStream(r.Base) || isStream(r.Head)
}

// movesRows reports whether a step is one whose place in the order matters to the rows.
func (r *reordering) movesRows(index int) bool {
	s := r.Steps[index]
	if len(s.Objects()) == 0 {
		// The author's own check of a copy, or a pause of its merges, belongs to their order.
		return slices.ContainsFunc(r.mentioned(index), r.takesPart)
	}
	for _, t := range r.Timeline.Tables() {
		for _, e := range lists.Where(t.Effects, func(e timeline.StepEffect) bool { return e.Step == index }) {
			comesOrGoes := slices.Contains([]step.Kind{step.Creates, step.Drops, step.Renames, step.Detaches, step.Attaches}, e.Kind)
			refills := slices.Contains(r.filled, t) && (e.Kind == step.Copies || e.Kind == step.DeletesRows && !e.Partial)
			reroutes := r.routes(t) && (comesOrGoes || e.Action == step.ModifyQuery)
			if refills || reroutes || isScratch(t) || comesOrGoes && r.takesPart(t) {
				return true
			}
		}
	}
	return false
}

// mentioned are the tables that a step may refer to.
func (r *reordering) mentioned(index int) []*timeline.Table {
	var tables []*timeline.Table
	for _, name := range r.Steps[index].Mentions() {
		if t := r.Timeline.At(name, index); t != nil && name.Object != "" {
			tables = append(tables, t)
		}
	}
	return tables
}

// sortSteps finds the run of steps that move rows, and settles which of those in between can stay.
func (r *reordering) sortSteps() error {
	inPipeline := func(t *timeline.Table) bool { return r.Pipelines.Of(t.Name) == r.id }
	var steps []int
	for i, s := range r.Steps {
		mentionsPipeline := slices.ContainsFunc(r.mentioned(i), inPipeline)
		if s.Source.Migration && (r.PipelineOf(i) == r.id || len(s.Objects()) == 0 && mentionsPipeline) {
			steps = append(steps, i)
		}
	}
	moving := lists.Where(steps, r.movesRows)
	if len(moving) == 0 {
		return errNotApplicable
	}
	first, last := moving[0], moving[len(moving)-1]
	for _, i := range lists.Where(steps, func(i int) bool { return first <= i && i <= last }) {
		s := r.Steps[i]
		isMoving := slices.Contains(moving, i)
		// A table that is to be replaced can still be read under its own name.
		isUnready := func(t *timeline.Table) bool {
			isOnlyRead := t.Base != nil && t.NameAt(i) == t.Was && !s.ActsOn(t.Was)
			return r.takesPart(t) && !isOnlyRead || r.routes(t) && (t.Created >= first || s.ActsOn(t.NameAt(i)) && !t.IsFront())
		}
		narrows := s.Does(step.DropsColumn, step.RenamesColumn, step.Renames, step.Drops)
		editsRows := s.Does(step.Overwrites, step.Inserts) || !isMoving && s.Does(step.DeletesRows, step.Copies)
		switch {
		case !isMoving && !narrows && !slices.ContainsFunc(r.mentioned(i), isUnready):
			r.kept = append(r.kept, i)
		case editsRows:
			return fmt.Errorf("%s changes rows while they are moved, and would miss those that arrive meanwhile", s)
		default:
			r.replaced = append(r.replaced, i)
		}
	}
	return nil
}

func (r *reordering) first() int { return r.replaced[0] }
func (r *reordering) last() int  { return r.replaced[len(r.replaced)-1] }

// request has the pipeline just before and just after the replaced steps. A copy and its original go by one name.
func (r *reordering) request(ctx context.Context) (plan.Request, error) {
	runsBefore := func(i int) bool { return i < r.first() || slices.Contains(r.kept, i) }
	before, err := r.schemaAfter(ctx, lists.Where(r.written(), runsBefore), nil)
	if err != nil {
		return plan.Request{}, err
	}
	after, err := r.schemaAfter(ctx, lists.Where(r.written(), func(i int) bool { return i <= r.last() }), r.edited)
	if err != nil {
		return plan.Request{}, err
	}
	var objects []*schema.Object
	for _, o := range after.Objects() {
		isKept := slices.ContainsFunc(r.copies, func(c plan.Copy) bool { return c.Keep == o.Name })
		plain := *o
		if plain.RenamedFrom = (ddl.Name{}); plain.Fill == "POPULATE" {
			plain.Fill = ""
		}
		if t := r.Timeline.At(o.Name, r.last()+1); t != nil && slices.Contains(r.filled, t) {
			plain.RenamedColumns = nil
		} else if t != nil && t.NameAt(r.first()) != o.Name {
			plain.RenamedFrom = t.NameAt(r.first())
		}
		if !isKept {
			objects = append(objects, &plain)
		}
	}
	request := plan.Request{
		Base: before, Head: schema.New(objects), Copies: r.copies, Oldest: imitate.Oldest(r.Source.Policy.ClickHouse),
	}
	request.Changes = diff.Compare(request.Base, request.Head, r.same(ctx))
	return request, nil
}
