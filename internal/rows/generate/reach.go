package generate

import (
	"context"
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

const (
	// maxGuesses bounds the rows tried on one sink that the views' words did not lead to.
	maxGuesses = 200
	// luckyRows are ordinary, for a filter that takes a sample by some hash.
	luckyRows = 40
)

// doubtful lists the sinks that a message might miss, and that other values might then reach.
// A table for parse errors is not among them, since no message that parses gets there.
func (fl *flow) doubtful() []sink {
	return slices.DeleteFunc(slices.Clone(fl.sinks), func(s sink) bool {
		return !slices.ContainsFunc(s.ways, func(way *relation) bool {
			filtered := slices.ContainsFunc(way.filters, func(e *expr) bool { return len(e.uses) > 0 })
			return filtered && len(solveAll(way.filters)) > 0
		})
	})
}

func namesOf(sinks []sink) []ddl.Name {
	var names []ddl.Name
	for _, s := range sinks {
		names = append(names, s.name)
	}
	return names
}

// guesses are rows that may pass the filters before a sink: each field that
// they use is given each flavour, and each constant that they hold.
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
		var together [][]edge
		for _, f := range p.shape.fields() {
			for i, flavour := range guessesFor(f, way.filters) {
				rows = append(rows, row{needs: route, edges: []edge{{field: f, value: flavour}}})
				if i == len(together) {
					together = append(together, nil)
				}
				together[i] = append(together[i], edge{field: f, value: flavour})
			}
		}
		for _, edges := range together {
			rows = append(rows, row{needs: route, edges: edges})
		}
	}
	rows = p.distinct(nil, rows)
	return append(rows[:min(len(rows), maxGuesses)], slices.Repeat([]row{{needs: route}}, luckyRows)...)
}

func guessesFor(f *field, filters []*expr) []flavour {
	var guesses []flavour
	seen := map[*expr]bool{}
	var visit func(e *expr)
	visit = func(e *expr) {
		if seen[e] {
			return
		}
		seen[e] = true
		if c := e.constant; c != nil && !c.null && f.leaf() && f.fits(text(c.text)) {
			if f.open() {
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
	return slices.Concat(f.flavours(), guesses)
}

// firstThat finds, by halving, the first item that gets to its goal when it is tried alone. A group that is refused
// says nothing about its items. If likely is set, some of the items are thought to get there, so they are not tried together.
func firstThat[T any](items []T, likely bool, try func([]T) (arrived bool, refused *refusal.Refusal, err error)) (found []T, err error) {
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
			return false, nil, nil // the rest is for the boundary values
		}
		grown, refused, err := reached(ctx, b.sb, []ddl.Name{target.name}, func() (*refusal.Refusal, error) { return b.try(ctx, rows...) })
		return len(grown) > 0, refused, err
	}
	// Halving costs many inserts. Most often the right guess is the one that the other side found,
	// or else the first: what the filters say, without the other views' needs.
	guesses := b.number(b.plan.guesses(target))
	best := min(b.lucky[target.name], len(guesses)-1)
	found, err := firstThat(guesses[best:best+1], false, arrives)
	if found == nil && err == nil {
		found, err = firstThat(slices.Concat(guesses[:best], guesses[best+1:]), false, arrives)
	}
	if found != nil {
		b.lucky[target.name] = slices.Index(guesses, found[0])
	}
	return found, err
}
