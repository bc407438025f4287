package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/rows/survival"
	"chgate/internal/rules"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
	"chgate/internal/sql/lex"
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
	return where(findings, func(f rules.Finding) bool {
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
	return r.keepsVariables()
}

// needsPerson says why a plan cannot simply be run, or gives nil.
func needsPerson(planned []step.Step) error {
	for _, s := range planned {
		switch {
		case s.Origin == step.ByHand:
			return errors.New("it takes a step by hand: " + strings.TrimSuffix(strings.TrimPrefix(s.Stmt.SQL, "-- "), "."))
		case len(s.Stops) > 0:
			return fmt.Errorf("no order of statements is safe while clients write to %s", words.List(s.Stops))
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
		for _, e := range where(t.Effects, func(e timeline.StepEffect) bool { return e.Step == index }) {
			comesOrGoes := slices.Contains([]step.Kind{step.Creates, step.Drops, step.Renames, step.Detaches, step.Attaches}, e.Kind)
			refills := slices.Contains(r.filled, t) && (e.Kind == step.Copies || e.Kind == step.DeletesRows && !e.Partial)
			if refills || isScratch(t) || comesOrGoes && r.takesPart(t) || r.routes(t) && (comesOrGoes || e.Action == step.ModifyQuery) {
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
	var steps []int
	for i, s := range r.Steps {
		mentionsPipeline := slices.ContainsFunc(r.mentioned(i), func(t *timeline.Table) bool { return r.Pipelines.Of(t.Name) == r.id })
		if s.Source.Migration && (r.PipelineOf(i) == r.id || len(s.Objects()) == 0 && mentionsPipeline) {
			steps = append(steps, i)
		}
	}
	moving := where(steps, r.movesRows)
	if len(moving) == 0 {
		return errNotApplicable
	}
	first, last := moving[0], moving[len(moving)-1]
	for _, i := range where(steps, func(i int) bool { return first <= i && i <= last }) {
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
	before, err := r.schemaAfter(ctx, where(r.written(), func(i int) bool { return i < r.first() || slices.Contains(r.kept, i) }), nil)
	if err != nil {
		return plan.Request{}, err
	}
	after, err := r.schemaAfter(ctx, where(r.written(), func(i int) bool { return i <= r.last() }), r.edited)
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

// write lays the plan over the replaced steps. Where a planned step is one of the author's, it has their text.
func (r *reordering) write(planned []step.Step, head *schema.Schema) {
	speller := r.newSpeller(planned)
	o := overlay{own: r.StepsAt(r.replaced), closed: r.closedPlaces(), whyRemoved: "The safe order does not need it."}
	for _, s := range planned {
		l := line{Step: s, text: speller.spell(s), own: -1}
		if text, index := r.ownText(s, head); text != "" {
			l.text, l.own = text, slices.Index(r.replaced, index)
		}
		o.lines = append(o.lines, l)
	}
	o.corresponds = func(l line, i int) bool {
		own := o.own[i]
		copiesLikeIt := l.Stmt.Verb == ddl.Insert && l.Does(step.Copies) && slices.Contains(r.copySteps, r.replaced[i])
		swapsLikeIt := l.Stmt.Verb == ddl.Exchange && own.Does(step.Renames) && slices.ContainsFunc(l.Stmt.Names, own.ActsOn)
		return copiesLikeIt || swapsLikeIt || doesTheSame(l.Step, own)
	}
	r.lay(o)
}

// closedPlaces are the replaced steps in whose place no planned one may stand: those before a step that stays, and
// those outside the file that has the most. A copy's guards against a second run work only within one file.
func (r *reordering) closedPlaces() map[int]bool {
	closed, open, home := map[int]bool{}, map[string]int{}, ""
	for n, i := range r.replaced {
		if closed[n] = len(r.kept) > 0 && i < slices.Max(r.kept); closed[n] {
			continue
		}
		file := r.Steps[i].Source.File
		if open[file]++; open[file] > open[home] {
			home = file
		}
	}
	for n, i := range r.replaced {
		closed[n] = closed[n] || len(r.copies) > 0 && !r.Source.TakesOne(home) && r.Steps[i].Source.File != home
	}
	return closed
}

// ownText is the author's CREATE, and its index, if the planned step makes the very same object or gives a view its query.
func (r *reordering) ownText(planned step.Step, head *schema.Schema) (text string, index int) {
	declared, table := head.Get(planned.Object), r.Timeline.At(planned.Object, r.last()+1)
	if declared == nil || table == nil || !slices.Contains(r.replaced, table.Created) || len(declared.Edits) > len(table.With(step.Renames)) {
		return "", 0
	}
	create, isEdited := r.edited[table.Created]
	if !isEdited {
		create = r.Steps[table.Created]
	}
	sameQuery := func(tokens lex.Tokens) bool { return tokens.Key() == lex.Code(declared.Query).Key() }
	if planned.Is(step.ModifyQuery) {
		if planned.Stmt.Name() == create.Object && sameQuery(planned.Stmt.Body.From(2)) {
			return asModifyQuery(create), table.Created
		}
		return "", 0
	}
	made := planned.Stmt.Object
	if made == nil || planned.Stmt.OrReplace || create.Stmt.OrReplace || create.Does(step.Copies) {
		return "", 0
	}
	isSame := made.Kind == declared.Kind && made.Engine.String() == declared.Engine.String() && made.Comment == declared.Comment &&
		made.Target == create.Stmt.Object.Target && made.Name.Database == create.Object.Database && sameQuery(lex.Code(made.Query))
	isHelper := made.Name != declared.Name && !slices.ContainsFunc(r.copies, func(c plan.Copy) bool { return c.Via == made.Name })
	if !isSame || isHelper {
		return "", 0
	}
	var edits []lex.Edit
	name := nameTokens(create.Stmt)
	if planned.Stmt.Guarded && !create.Stmt.Guarded {
		edits = append(edits, insertAt(name[0].Pos, "IF NOT EXISTS "))
	}
	if made.Name != create.Object {
		edits = append(edits, name[len(name)-1:].Replace(lex.Ident(made.Name.Object)))
	}
	return create.Source.Written(edits...), table.Created
}

func (r *reordering) describe(request plan.Request) {
	for _, c := range request.Copies {
		if c.Via != (ddl.Name{}) {
			r.sayf("%s is rebuilt while it goes on taking rows, and swapped once the copy is whole.", c.Into)
		} else {
			r.sayf("%s is backfilled with exactly the rows that its view has not seen.", c.Into)
		}
	}
	for _, c := range request.Changes {
		switch {
		case c.Before == nil || c.After == nil:
		case c.After.Stream != nil:
			r.sayf("%s stops first and starts last, so that all its views get every message.", c.Name())
		case c.After.Kind == ddl.MaterializedView && c.Has(diff.Query):
			r.sayf("%s gets its new query with no moment in which rows pass it by.", c.Name())
		}
	}
	if len(r.Says) == 0 {
		r.sayf("The statements on %s run in a safe order.", r.Attempt.Object)
	}
}

// keepsVariables refuses a text in which the sandbox's value has taken the place of a variable.
func (r *reordering) keepsVariables() error {
	var text strings.Builder
	for _, replacement := range r.Replacements {
		text.WriteString(strings.Join(slices.Concat(replacement.Before, replacement.After), "\n") + replacement.Instead)
	}
	for _, i := range r.replaced {
		s := r.Steps[i]
		made := r.Timeline.At(s.Object, i+1)
		definesWhatLasts := s.Does(step.Creates) && made != nil && !isScratch(made)
		isLost := func(v source.Substitution) bool {
			isCutOff := moment.MatchString("'" + strings.Trim(s.Stmt.SQL[v.Pos:v.End], "'"))
			return !isCutOff && !strings.Contains(text.String(), v.Template)
		}
		if at := slices.IndexFunc(s.Source.Variables, isLost); at >= 0 && (definesWhatLasts || slices.Contains(r.copySteps, i)) {
			return fmt.Errorf("the safe statements would lose the variable %s of %s", s.Source.Variables[at].Name, s)
		}
	}
	return nil
}
