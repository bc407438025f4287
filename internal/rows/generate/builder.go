package generate

import (
	"context"
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

// builder turns a plan into messages that the server has accepted.
type builder struct {
	search
	sb     *sandbox.Sandbox
	plan   *plan
	serial int
	// template is an ordinary row: one that the server has accepted, unless samples took the place of those.
	template row
	// winningGuess has, for each sink, which of the guessed rows reached it.
	winningGuess map[ddl.Name]int
}

// number makes rows of recipes, each with the next serial number.
func (b *builder) number(recipes []row) []*row {
	rows := pointers(recipes)
	for _, r := range rows {
		r.serial = b.serial
		b.serial++
	}
	return rows
}

// fromSamples completes the batches that hold the accepted samples. If some were refused,
// built messages with the values of the others take their place.
func (b *builder) fromSamples(ctx context.Context, c *codec, batches *Batches, small int) error {
	first := b.serial
	b.template = row{serial: first, needs: b.plan.routes[0]}
	if len(batches.BadSamples) > 0 {
		if err := takeSampleValues(ctx, c, b.shape, batches.Full); err != nil {
			return err
		}
		var recipes []row
		for _, route := range b.plan.routes {
			recipes = append(recipes, row{needs: route})
		}
		rows := b.number(recipes)
		if err := b.sendAccepted(ctx, rows); err != nil {
			return err
		}
		batches.Full = append(batches.Full, messagesOf(rows)...)
	}
	batches.Small = [][][]byte{batches.Full[:min(len(batches.Full), minRows)]}
	if err := fillLookups(ctx, c, batches, first); err != nil {
		return err
	}
	few, err := fewThatReach(ctx, c, batches.Full, namesOf(b.plan.own.sinks))
	batches.Small = slices.Repeat([][][]byte{few}, small)
	return err
}

// fromSchema builds all the messages.
func (b *builder) fromSchema(ctx context.Context, c *codec, batches *Batches, small int) error {
	first := b.serial
	batches.FromSchema = true
	reachesAllSinks := len(b.plan.own.filteredSinks()) == 0 && len(c.queue.lookups()) == 0
	if c.queue.OnlyOrdinary && reachesAllSinks {
		if done, err := b.tryAllOrdinary(ctx, batches, small); done || err != nil {
			return err
		}
	}
	ordinary, refused, err := b.ordinary(ctx)
	if refused != nil {
		batches.Refused = reason(refused)
	}
	if refused != nil || err != nil {
		return err
	}
	b.template = *ordinary[0]
	var recipes []row
	for _, r := range ordinary {
		recipes = append(recipes, row{needs: r.needs, overrides: r.overrides})
	}
	var special []*row
	if !c.queue.OnlyOrdinary {
		special = b.number(slices.Concat(b.plan.conditions(recipes), b.plan.boundaries(first)))
	}
	if len(c.queue.lookups()) > 0 {
		special = append(special, b.number(recipes[:1])...) // the message that look-ups do not match
	}
	special = b.shape.withOwnKeys(special, ordinary)
	smalls := make([][]*row, small)
	for i := range smalls {
		smalls[i] = b.number(recipes)
	}
	// Small batches go first, so that a long search among the others cannot cost them.
	if err := b.sendAccepted(ctx, slices.Concat(slices.Concat(smalls...), special)); err != nil {
		return err
	}
	batches.Full = messagesOf(slices.Concat(ordinary, special))
	batches.special, batches.codec, batches.shape = special, c, b.shape
	for _, rows := range smalls {
		batches.Small = append(batches.Small, messagesOf(rows))
	}
	if err := fillLookups(ctx, c, batches, first); err != nil || !c.queue.WantsOdd {
		return err
	}
	batches.Odd, err = b.odd(ctx, c)
	return err
}

// tryAllOrdinary tries all the ordinary rows with one insert, and reports whether the server took them.
func (b *builder) tryAllOrdinary(ctx context.Context, batches *Batches, small int) (bool, error) {
	recipes := b.plan.ordinary()
	rows := b.number(slices.Repeat(recipes, 1+small))
	if refused, err := b.try(ctx, rows...); refused != nil || err != nil {
		return false, err
	}
	b.template = *rows[0]
	all := slices.Collect(slices.Chunk(messagesOf(rows), len(recipes)))
	batches.Full, batches.Small = all[0], all[1:]
	return true, nil
}

// ordinary gives accepted everyday rows that between them reach every sink that they can.
func (b *builder) ordinary(ctx context.Context) ([]*row, *refusal.Refusal, error) {
	rows := b.number(b.plan.ordinary())
	filtered := b.plan.own.filteredSinks()
	send := func() (*refusal.Refusal, error) { return b.try(ctx, rows...) }
	grown, refused, err := reached(ctx, b.sb, namesOf(filtered), send)
	if refused != nil {
		if rows, refused, err = b.sendRepaired(ctx, rows); refused == nil && err == nil {
			// Repairs leave rows in the sinks, and change the rows that were accepted before them.
			grown, _, err = reached(ctx, b.sb, namesOf(filtered), send)
		}
	}
	if refused != nil || err != nil {
		return nil, refused, err
	}
	for _, target := range filtered {
		if !slices.Contains(grown, target.name) {
			found, err := b.reach(ctx, target)
			if err != nil {
				return nil, nil, err
			}
			rows = append(rows, found...)
		}
	}
	return rows, nil, nil
}

func messagesOf(rows []*row) [][]byte {
	var messages [][]byte
	for _, r := range rows {
		if r.message != nil {
			messages = append(messages, r.message)
		}
	}
	return messages
}
