package rights

import (
	"context"
	"maps"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/access"
	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/generate"
	"chgate/internal/scenario/readers"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// use is one thing that a principal does with an object.
type use struct {
	who     string
	object  ddl.Name
	inserts bool
}

// watch follows what the principals can do through the steps, and compares it with the base.
type watch struct {
	*change.Change
	moments moments
	users   *users
	// base has the outcomes before the first step, and baseLeaks what could be seen past a restriction even then.
	base      map[use]outcome
	baseLeaks map[leakKey]bool
	denials   []Denial
	leaks     []Leak
}

func newWatch(c *change.Change, m moments, users *users) *watch {
	return &watch{Change: c, moments: m, users: users, base: map[use]outcome{}, baseLeaks: map[leakKey]bool{}}
}

func (w *watch) evidence() Evidence {
	return Evidence{Base: w.moments[0], Head: w.moments[len(w.Steps)], Denials: w.denials, Leaks: w.leaks}
}

func (w *watch) newProbe(s *stage.Stage, now *schema.Schema, before int) *probe {
	return &probe{
		Stage: s, users: w.users, moments: w.moments, before: before, rights: w.moments[before],
		schema: now, graph: readers.NewGraph(now), givens: generate.GivensOf(w.Change),
	}
}

func takesRows(o *schema.Object) bool { return holdsRows(o) && (o.TakesInserts() || o.Stream != nil) }

// onBase stores rows, and notes what each principal can do with them.
func (w *watch) onBase(ctx context.Context, s *stage.Stage) error {
	p := w.newProbe(s, w.Base, 0)
	// No definer stands in the way yet, so there are rows even if the base refuses its own clients.
	for _, table := range lists.Where(w.Base.Objects(), takesRows) {
		if _, err := p.insert(ctx, administrator, table); err != nil {
			return err
		}
	}
	return p.with(ctx, func() error {
		objects := lists.Where(w.Base.Objects(), holdsRows)
		err := w.tryAll(ctx, p, objects, func(u use, _ *schema.Object, result outcome) error {
			w.base[u] = result
			return nil
		})
		if err != nil {
			return err
		}
		for u, result := range w.base {
			leaks, err := w.leaksIn(ctx, p, u, w.Base.Get(u.object), result)
			if err != nil {
				return err
			}
			for _, leak := range leaks {
				w.baseLeaks[keyOf(leak, leak.Object)] = true
			}
		}
		return nil
	})
}

// runSteps looks again after each step that may bear on a right, and after the last of each pipeline.
func (w *watch) runSteps(ctx context.Context, s *stage.Stage) error {
	last := map[scope.Pipeline]int{}
	for _, i := range w.Runs {
		last[w.PipelineOf(i)] = i
	}
	for i, st := range w.Steps {
		isRun := slices.Contains(w.Runs, i)
		if isRun {
			if err := s.Play(ctx, stage.Exec(i)); err != nil {
				return err
			}
		}
		var err error
		switch pipeline := w.PipelineOf(i); {
		case w.moments[i] != w.moments[i+1]:
			err = w.lookAfter(ctx, s, i, func(o *schema.Object) bool { return w.isReachedBy(st, o) })
		case isRun && (last[pipeline] == i || bearsOnRights(st)):
			err = w.lookAfter(ctx, s, i, func(o *schema.Object) bool {
				return pipeline == scope.Every || w.Pipelines.Of(o.Name) == pipeline
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bearsOnRights reports whether a step changes a name, or what a view does.
func bearsOnRights(s step.Step) bool {
	editsView := s.Does(step.Alters) && slices.ContainsFunc(s.Stmt.Body, func(t lex.Token) bool {
		return t.Is("QUERY", "DEFINER", "SECURITY")
	})
	return editsView || s.Does(step.Creates, step.Drops, step.Renames, step.Attaches, step.RenamesColumn, step.DropsColumn)
}

// isReachedBy reports whether a statement on rights bears on an object's pipeline.
func (w *watch) isReachedBy(s step.Step, o *schema.Object) bool {
	targets := access.TargetsOf(s.Source)
	return len(targets) == 0 || slices.ContainsFunc(w.ObjectsIn(w.Pipelines.Of(o.Name)), func(other *schema.Object) bool {
		return access.AnyCovers(targets, other.Name)
	})
}

// lookAfter tries some objects once a step has run. It passes over those that only the steps know: no client uses them.
func (w *watch) lookAfter(ctx context.Context, s *stage.Stage, index int, isReached func(*schema.Object) bool) error {
	now, err := s.Schema(ctx)
	if err != nil {
		return err
	}
	looked := map[ddl.Name]bool{}
	for _, o := range slices.Concat(w.Base.Objects(), w.Head.Objects()) {
		looked[o.Name] = isReached(o) && !s.Failed(w.Pipelines.Of(o.Name))
	}
	objects := lists.Where(now.Objects(), func(o *schema.Object) bool { return looked[o.Name] && holdsRows(o) })
	var denials []Denial
	var leaks []Leak
	p := w.newProbe(s, now, index+1)
	err = p.with(ctx, func() error {
		return w.tryAll(ctx, p, objects, func(u use, o *schema.Object, result outcome) error {
			if denial, ok := w.denialIn(p, u, o, result); ok {
				denials = append(denials, denial)
			}
			found, err := w.leaksIn(ctx, p, u, o, result)
			leaks = append(leaks, slices.DeleteFunc(found, func(leak Leak) bool {
				return w.baseLeaks[keyOf(leak, w.formerName(p, o))] || w.isIntended(p, leak)
			})...)
			return err
		})
	})
	w.denials = update(w.denials, denials, index, looked, func(d *Denial) (*Fault, use) {
		return &d.Fault, use{d.Who.Name, d.Object, d.Inserts}
	})
	w.leaks = update(w.leaks, leaks, index, looked, func(l *Leak) (*Fault, leakKey) { return &l.Fault, keyOf(*l, l.Object) })
	return err
}

// update carries the known faults past a step, after which these were found in the objects that were looked at.
func update[T any, K comparable](known, found []T, index int, looked map[ddl.Name]bool, parts func(*T) (*Fault, K)) []T {
	open := map[K]int{}
	for i := range known {
		if fault, key := parts(&known[i]); fault.Stays() && looked[fault.Object] {
			open[key] = i
		}
	}
	for i := range found {
		fault, key := parts(&found[i])
		fault.Opens, fault.Closes = index, -1
		if at, goesOn := open[key]; goesOn {
			earlier, _ := parts(&known[at])
			fault.Opens = earlier.Opens
			known[at] = found[i]
			delete(open, key)
		} else {
			known = append(known, found[i])
		}
	}
	for i := range maps.Values(open) {
		fault, _ := parts(&known[i])
		fault.Closes = index
	}
	return known
}

// tryAll inserts, refreshes and then reads, first as the administrator and then as each principal with a grant there.
// What the administrator cannot do says nothing more of anyone else.
func (w *watch) tryAll(
	ctx context.Context, p *probe, objects []*schema.Object, note func(use, *schema.Object, outcome) error,
) error {
	asEach := func(o *schema.Object, inserts bool, try func(context.Context, string, *schema.Object) (outcome, error)) error {
		for _, who := range append([]string{administrator}, w.usersOf(p, o, inserts)...) {
			result, err := try(ctx, who, o)
			if err == nil {
				err = note(use{who, o.Name, inserts}, o, result)
			}
			if err != nil || who == administrator && !result.works() {
				return err
			}
		}
		return nil
	}
	for _, table := range lists.Where(objects, takesRows) {
		if err := asEach(table, true, p.insert); err != nil {
			return err
		}
	}
	for _, view := range lists.Where(objects, func(o *schema.Object) bool { return o.Refresh != "" }) {
		result, err := p.refresh(ctx, view)
		if err == nil {
			err = note(use{administrator, view.Name, true}, view, result)
		}
		if err != nil {
			return err
		}
	}
	for _, o := range lists.Where(objects, isRead) {
		if err := asEach(o, false, p.read); err != nil {
			return err
		}
	}
	return nil
}

// isRead leaves out a view with a TO table, for which that table stands.
func isRead(o *schema.Object) bool {
	_, gap := readers.From(o, nil)
	return gap == "" && (o.IsSink() || readers.IsReader(o) && o.Kind != ddl.MaterializedView)
}

// usersOf are the principals that have a grant on an object, or that had one on it in the base.
func (w *watch) usersOf(p *probe, o *schema.Object, inserts bool) []string {
	gives := func(rights *access.Rights, who string, object ddl.Name) bool {
		isAssumed := !inserts && rights.HasOnlyPolicies(who)
		return isAssumed || slices.ContainsFunc(rights.Grants(who), func(g access.Grant) bool {
			return g.Gives(g.Privilege, object) && inserts == (g.Privilege == access.Insert)
		})
	}
	var names []string
	for _, principal := range p.rights.Principals() {
		isGranted := gives(p.rights, principal.Name, o.Name) || gives(w.moments[0], principal.Name, w.formerName(p, o))
		if isGranted && o.Stream == nil {
			names = append(names, principal.Name)
		}
	}
	return names
}
