package rights

import (
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/sql/ddl"
)

// origin is an object of the base whose rows show in another.
type origin struct {
	name      ddl.Name
	continues bool
}

// originsOf follows an object back through renames, copies and views. It stops at each other table of the base,
// whose own restrictions say what was hidden there.
func (w *watch) originsOf(p *probe, o *schema.Object) []origin {
	var origins []origin
	add := func(name ddl.Name, continues bool) {
		if w.Base.Get(name) != nil && !slices.ContainsFunc(origins, func(known origin) bool { return known.name == name }) {
			origins = append(origins, origin{name, continues})
		}
	}
	seen := map[*timeline.Table]bool{nil: true}
	var visit func(table *timeline.Table, continues bool)
	visit = func(table *timeline.Table, continues bool) {
		if seen[table] {
			return
		}
		seen[table] = true
		add(table.Was, continues)
		name := table.NameAt(p.before)
		if name != o.Name && table.Base != nil && table.MayStore() {
			return
		}
		for _, copied := range table.With(step.Copies) {
			for _, source := range w.Timeline.Sources(copied.Step) {
				isReplaced := source.Name != source.Was || source.Dropped != timeline.Never
				if copied.Step < p.before {
					visit(source, continues && isReplaced)
				}
			}
		}
		for _, feeder := range p.feedersOf(name) {
			visit(w.Timeline.At(feeder, p.before), false)
		}
	}
	add(o.Name, true)
	visit(w.Timeline.At(o.Name, p.before), true)
	return origins
}

// feedersOf are the objects that hand their rows straight to one, on an insert, a refresh or a read.
func (p *probe) feedersOf(name ddl.Name) []ddl.Name {
	o := p.schema.Get(name)
	if o == nil {
		return nil
	}
	var feeders []ddl.Name
	for _, other := range p.schema.Objects() {
		if other.Kind == ddl.MaterializedView && other.Target == name {
			feeders = append(feeders, other.Name)
		}
	}
	if o.Kind == ddl.MaterializedView && o.Refresh == "" {
		return append(feeders, o.Trigger())
	}
	isTarget := func(source ddl.Name) bool { return source == o.Target }
	return append(feeders, slices.DeleteFunc(slices.Clone(p.graph.Sources(name)), isTarget)...)
}
