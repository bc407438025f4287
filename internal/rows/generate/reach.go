package generate

import (
	"context"
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

const (
	// maxGuesses bounds the rows that are tried on a sink which the solver's rows did not reach.
	maxGuesses = 200
	// rowsForSampling is how many ordinary rows follow the guesses, so that one may pass a filter on a hash.
	rowsForSampling = 40
)

// filteredSinks lists the sinks that a message might miss, and that other values might then reach.
// A table for parse errors is not among them, since no message that parses gets there.
func (fl *flow) filteredSinks() []sink {
	dependsOnMessage := func(filter *expr) bool { return len(filter.uses) > 0 }
	isFiltered := func(way *relation) bool {
		return slices.ContainsFunc(way.filters, dependsOnMessage) && len(solveAll(way.filters)) > 0
	}
	return slices.DeleteFunc(slices.Clone(fl.sinks), func(s sink) bool { return !slices.ContainsFunc(s.ways, isFiltered) })
}

func namesOf(sinks []sink) []ddl.Name {
	var names []ddl.Name
	for _, s := range sinks {
		names = append(names, s.name)
	}
	return names
}

// guesses are rows that may pass the filters before a sink: each field that
// they use is given each generator, and each constant that they hold.
func (p *plan) guesses(target sink) []row {
	var rows []row
	var route needs
	for _, way := range target.ways {
		passing := solveAll(way.filters)
		if len(passing) == 0 {
			continue
		}
		route = passing[0].plus(p.rules)
		for _, other := range passing {
			rows = append(rows, row{needs: other.plus(p.rules)})
		}
		var together [][]override
		for _, f := range p.shape.fields() {
			for i, generator := range guessesFor(f, way.filters) {
				rows = append(rows, row{needs: route, overrides: []override{{field: f, value: generator}}})
				if i == len(together) {
					together = append(together, nil)
				}
				together[i] = append(together[i], override{field: f, value: generator})
			}
		}
		for _, overrides := range together {
			rows = append(rows, row{needs: route, overrides: overrides})
		}
	}
	return append(p.distinct(nil, rows, maxGuesses), slices.Repeat([]row{{needs: route}}, rowsForSampling)...)
}

func guessesFor(f *field, filters []*expr) []generator {
	var guesses []generator
	seen := map[*expr]bool{}
	var visit func(e *expr)
	visit = func(e *expr) {
		if seen[e] {
			return
		}
		seen[e] = true
		if c := e.constant; c != nil && !c.null && f.leaf() && f.fits(text(c.text)) {
			if f.takesAnyJSON() {
				guesses = append(guesses, func(f *field, n int) value { return text(c.text + f.word(stringType, n)) },
					func(f *field, n int) value { return text(f.word(stringType, n) + c.text) })
			}
			guesses = append(guesses, always(text(c.text)))
		}
		for _, arg := range e.args {
			visit(arg)
		}
	}
	for _, filter := range filters {
		if slices.Contains(filter.uses, f) {
			visit(filter)
		}
	}
	if len(seen) == 0 {
		return nil
	}
	return slices.Concat(f.alternatives(), guesses)
}

// attempt sends some items, and reports whether any arrived at its sink.
type attempt[T any] func([]T) (arrived bool, refused *refusal.Refusal, err error)

// firstThat finds, by halving, the first item that arrives when it is tried alone. A group that is refused says nothing
// about its items. Likely says that one of the items is thought to arrive, so they need not be tried together first.
func firstThat[T any](items []T, likely bool, try attempt[T]) (found []T, err error) {
	if len(items) == 0 {
		return nil, nil
	}
	if !likely || len(items) == 1 {
		arrived, refused, err := try(items)
		switch likely = arrived; {
		case err != nil || !arrived && refused == nil:
			return nil, err
		case len(items) == 1 && arrived:
			return items, nil
		case len(items) == 1:
			return nil, nil
		}
	}
	half := len(items) / 2
	if found, err = firstThat(items[:half], false, try); found != nil || err != nil {
		return found, err
	}
	return firstThat(items[half:], likely, try)
}

// reach looks for a row that gets to the sink. It gives none if no guess does.
func (b *builder) reach(ctx context.Context, target sink) ([]*row, error) {
	arrives := func(rows []*row) (bool, *refusal.Refusal, error) {
		if b.trials > maxTrials/2 {
			return false, nil, nil // keep the other half of the attempts for the boundary values
		}
		send := func() (*refusal.Refusal, error) { return b.try(ctx, rows...) }
		grown, refused, err := reached(ctx, b.sb, []ddl.Name{target.name}, send)
		return len(grown) > 0, refused, err
	}
	// Halving costs many inserts. Most often the right guess is the one that the other side found,
	// or else the first: what the filters say, without the other views' needs.
	guesses := b.number(b.plan.guesses(target))
	best := min(b.winningGuess[target.name], len(guesses)-1)
	found, err := firstThat(guesses[best:best+1], false, arrives)
	if found == nil && err == nil {
		found, err = firstThat(slices.Concat(guesses[:best], guesses[best+1:]), false, arrives)
	}
	if found != nil {
		b.winningGuess[target.name] = slices.Index(guesses, found[0])
	}
	return found, err
}
