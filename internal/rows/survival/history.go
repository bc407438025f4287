package survival

import (
	"maps"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// History follows tables through the steps of a change.
type History struct {
	Steps []step.Step
	Lives []*Life
	// Pipelines, if set, says between which tables no rows can move.
	Pipelines *scope.Pipelines

	named map[ddl.Name]*Life
	// fronts gives the table behind each Distributed or Buffer table.
	fronts map[ddl.Name]ddl.Name
}

// Follow starts the history of the base's tables.
func Follow(base *schema.Schema, steps []step.Step) *History {
	h := &History{Steps: steps, named: map[ddl.Name]*Life{}, fronts: map[ddl.Name]ddl.Name{}}
	for _, o := range base.Objects() {
		if o.Stores() && !o.Detached {
			h.add(&Life{Was: o.Name, Name: o.Name, Heir: o.Name})
		}
		h.fronts[o.Name] = o.Behind()
	}
	return h
}

func (h *History) add(life *Life) {
	h.Lives, h.named[life.Name] = append(h.Lives, life), life
}

// Named is the table that has a name now, or nil.
func (h *History) Named(name ddl.Name) *Life { return h.named[name] }

// Of is the table that had a name in the base, or nil.
func (h *History) Of(was ddl.Name) *Life {
	if i := slices.IndexFunc(h.Lives, func(l *Life) bool { return l.Was == was }); i >= 0 {
		return h.Lives[i]
	}
	return nil
}

// Targets are the tables that an effect would act on now: one, or all of a database.
func (h *History) Targets(e step.Effect) []*Life {
	if slices.Contains(step.RowKinds, e.Kind) && h.named[e.Object] == nil && h.named[h.fronts[e.Object]] != nil {
		return []*Life{h.named[h.fronts[e.Object]]}
	}
	if e.Kind == step.Creates || e.Kind == step.Alters && e.Object.Object == "" {
		return nil
	}
	var lives []*Life
	for _, name := range slices.SortedFunc(maps.Keys(h.named), ddl.Name.Compare) {
		if name == e.Object || e.Object == (ddl.Name{Database: name.Database}) {
			lives = append(lives, h.named[name])
		}
	}
	return lives
}

// Sources are the tables that a step would copy from now.
func (h *History) Sources(s step.Step) []*Life {
	var lives []*Life
	for _, e := range s.With(step.Copies) {
		add := func(name ddl.Name) {
			for _, life := range []*Life{h.named[name], h.named[h.fronts[name]]} {
				if life != nil && !slices.Contains(lives, life) {
					lives = append(lives, life)
				}
			}
		}
		if len(e.Value) > 0 {
			ddl.Candidates(e.Value, []string{s.Source.Database, e.Object.Database}, add)
			continue
		}
		// A partition or a clone comes from the other table that the statement names.
		for _, name := range s.Mentions() {
			if name != e.Object {
				add(name)
			}
		}
	}
	return lives
}

// Ran moves the history past a step that the server has accepted.
func (h *History) Ran(index int) {
	s := h.Steps[index]
	for _, source := range h.Sources(s) {
		source.CopiedBy = append(source.CopiedBy, Act{index, s.With(step.Copies)[0]})
	}
	if s.Stmt.Verb == ddl.Exchange && len(s.Effects) > 1 {
		h.exchange(index, s.Effects)
		return
	}
	for _, e := range s.Effects {
		if e.Kind == step.Creates && h.named[e.Object] == nil && e.Object.Object != "" {
			h.create(Act{index, e}, s.Stmt.Object)
		}
		for _, life := range h.Targets(e) {
			life.Acts = append(life.Acts, Act{index, e})
			switch e.Kind {
			case step.Drops:
				delete(h.named, life.Name)
				life.Readings = append(life.Readings, Reading{Step: index})
			case step.Renames:
				delete(h.named, life.Name)
				life.Name.Database = e.To.Database
				if e.To.Object != "" {
					life.Name.Object = e.To.Object
				}
				h.named[life.Name] = life
			}
		}
		if e.Kind == step.Renames {
			h.fronts[e.To], h.fronts[e.Object] = h.fronts[e.Object], ddl.Name{}
		}
	}
}

func (h *History) create(act Act, object *ddl.Object) {
	h.fronts[act.Object] = object.Behind()
	mayStore := object.Kind == ddl.Table || object.Kind == ddl.MaterializedView && object.Target == ddl.Name{}
	if mayStore && object.Behind() == (ddl.Name{}) {
		h.add(&Life{Name: act.Object, Acts: []Act{act}})
	}
}

// exchange swaps names two by two. Each pair of tables has two effects.
func (h *History) exchange(index int, effects []step.Effect) {
	for pair := range slices.Chunk(effects, 2) {
		a, b := pair[0].Object, pair[0].To
		lives := []*Life{h.named[a], h.named[b]}
		h.fronts[a], h.fronts[b] = h.fronts[b], h.fronts[a]
		delete(h.named, a)
		delete(h.named, b)
		for i, life := range lives {
			if life != nil {
				life.Name, life.Acts = pair[i].To, append(life.Acts, Act{index, pair[i]})
				h.named[life.Name] = life
			}
		}
	}
}

// Successor is the table that stands in a base table's place after the steps: often itself, and nil if there is none.
func (h *History) Successor(life *Life) *Life {
	if heir := h.named[life.Heir]; heir != nil {
		return heir
	}
	if h.named[life.Name] == life {
		return life
	}
	return nil
}

// homes are the tables that may hold a base table's rows: itself, and each of its pipeline that a step has put rows into.
// Any other has the same values by chance, or since one view feeds both.
func (h *History) homes(life *Life) []*Life {
	homes := []*Life{life}
	for _, other := range h.Lives {
		mayHold := len(life.CopiedBy) > 0 || other == h.Successor(life) || other.Was == ddl.Name{} && life.Last().Table == nil
		isConnected := h.Pipelines == nil || h.Pipelines.Of(other.Name) == h.Pipelines.Of(life.Name) || other == h.Successor(life)
		if other != life && mayHold && isConnected && h.isFilled(other) {
			homes = append(homes, other)
		}
	}
	return homes
}

func (h *History) isFilled(life *Life) bool {
	seeded := life.At(Seeded).Stored
	return slices.ContainsFunc(life.Readings, func(r Reading) bool {
		return r.Step != Seeded && len(r.Stored.Rows) > 0 && (life.Was == ddl.Name{} || h.isCopy(r.Step) && len(r.Stored.Since(seeded).Rows) > 0)
	}) || len(life.With(step.Copies)) > 0
}

func (h *History) isCopy(index int) bool {
	return index < len(h.Steps) && h.Steps[index].Does(step.Copies)
}

// ChangesRows reports whether an effect can leave other rows or values in a table that stays.
func ChangesRows(e step.Effect) bool {
	if e.Kind == step.ModifiesColumn {
		// What follows the column's name starts with its type, unless only these change.
		rest := e.Words.From(slices.IndexFunc(e.Words, func(t lex.Token) bool { return t.IsName() && t.Value() == e.Column }) + 1)
		return !rest.At(0).Is("COMMENT", "CODEC", "REMOVE", "MODIFY", "RESET", "FIRST", "AFTER") || rest.Find("TTL") > 1
	}
	return e.Words.HasAt(0, "MODIFY", "ORDER", "BY") ||
		slices.Contains([]step.Kind{step.DropsColumn, step.Expires, step.DeletesRows, step.Overwrites, step.Inserts, step.Copies}, e.Kind)
}

// Refreshed notes that a refreshable view has replaced a table's rows after the last step, and gives the Step of that: one past the steps.
func (h *History) Refreshed(life *Life) int {
	life.Acts = append(life.Acts, Act{len(h.Steps), step.Effect{Kind: step.DeletesRows, Object: life.Name}})
	return len(h.Steps)
}

// Course is the history of a run in which every step is accepted. It has no readings.
func Course(base *schema.Schema, steps []step.Step) *History {
	h := Follow(base, steps)
	for i := range steps {
		h.Ran(i)
	}
	return h
}
