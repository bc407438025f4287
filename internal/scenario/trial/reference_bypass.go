package trial

import (
	"cmp"
	"context"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
)

// bypassBroker runs the references with inserts in the place of consumers, which have to be waited for, and reports whether
// that is enough. Where an insert is refused it is not: only a consumer shows what it does with a block that it cannot store.
func (tr *traffic) bypassBroker(ctx context.Context, scenario stage.Scenario) (bool, error) {
	if scenario.Streams == nil || scenario.ReadsVirtuals() || !tr.consumersOnlyParse() {
		return false, nil
	}
	scenario.Streams = nil
	if err := tr.runEachSide(ctx, scenario); err != nil {
		return false, err
	}
	for _, reference := range []*trace.Trace{tr.BaseAlone, tr.HeadAlone} {
		for _, stalls := range reference.Stalls {
			for table := range stalls {
				if o := cmp.Or(tr.Head.Get(table), tr.Base.Get(table)); o != nil && o.Stream != nil {
					return false, nil
				}
			}
		}
	}
	return true, nil
}

// consumersOnlyParse reports whether, on either side alone, each message is read by one table, which gives its row to the views or throws.
func (tr *traffic) consumersOnlyParse() bool {
	for _, model := range []*schema.Schema{tr.Base, tr.Head} {
		if slices.ContainsFunc(model.Objects(), func(o *schema.Object) bool {
			return o.Detached || o.Unrun != "" || o.Stream != nil && (tolerance(o.Stream) > 0 || len(model.Prev(o.Name)) > 0)
		}) {
			return false
		}
	}
	skips := func(c diff.Change) bool {
		queue := tr.Head.Get(c.Name())
		return queue != nil && queue.Stream != nil && maySkip(c)
	}
	hasOneReader := func(tables []*schema.Object, orders []*order) bool {
		return len(tables) == 1 && len(orders) == 1 && orders[0].request.IsLines()
	}
	return !slices.ContainsFunc(tr.Changes, skips) && !slices.ContainsFunc(tr.feeds, func(f *feed) bool {
		return f.channel != "" && (!hasOneReader(f.inBase, f.orders) || !hasOneReader(f.inHead, f.headOrders))
	})
}
