package messages

import (
	"encoding/json"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/chtype"
)

// A view that aggregates must store one row for each message, or the two sides cannot be compared. A block for each
// message sees to that, but the server plans every view again for each block. Most views group by a column in which
// the test messages all differ, such as a tenant, and one block then stores the same rows.

// MaxRowByRow bounds the batches that are inserted one row a block. Each such row costs a part in every sink.
const MaxRowByRow = 32

// OneBlock leaves an insert whole.
var OneBlock = stage.Blocks{}

// OrdinaryBlocks is how clients insert ordinary rows. The sides can be compared on whole blocks unless
// some view makes other rows or groups of the same block.
func (f Feed) OrdinaryBlocks() stage.Blocks { return f.cut(f.Mixes && f.Views.PickOtherRows) }

// BoundaryBlocks is how clients insert rows with boundary values.
func (f Feed) BoundaryBlocks(messages [][]byte) stage.Blocks {
	return f.cut(f.Views.Changed && len(messages) <= MaxRowByRow && f.mixes(messages))
}

// ConsumerBlocks is how a stream table passes its messages on.
func (f Feed) ConsumerBlocks() stage.Blocks { return f.cut(f.Mixes) }

func (f Feed) cut(rowByRow bool) stage.Blocks {
	return stage.Blocks{RowByRow: rowByRow, BelowViews: f.Views.Chained}
}

// mayShareBlock lists the messages of which any may meet in a block. A consumer cuts them up as it likes.
func (f Feed) mayShareBlock() [][]byte {
	if f.FromClients() {
		return slices.Concat(f.Ordinary...)
	}
	return slices.Concat(slices.Concat(f.Ordinary...), f.Full, f.Last)
}

// mixes reports whether a view may combine any of these messages, if they share a block.
func (f Feed) mixes(messages [][]byte) bool {
	// The project's own messages may spell one value in two ways.
	if !f.Views.Aggregate || f.Sampled || len(f.separators) == 0 {
		return f.Views.Aggregate
	}
	type cell struct{ column, value string }
	distinct, seen := slices.Clone(f.separators), map[cell]bool{}
	for _, message := range messages {
		var fields map[string]json.RawMessage
		if json.Unmarshal(message, &fields) != nil {
			return true
		}
		distinct = slices.DeleteFunc(distinct, func(column string) bool {
			c := cell{column, string(fields[column])}
			defer func() { seen[c] = true }()
			return seen[c] || c.value == "" || c.value == "null"
		})
	}
	return len(distinct) == 0
}

// separatorsOf names the columns of a feed's tables by which all the views of both sides keep its rows apart.
func separatorsOf(c *change.Change, f Feed) []string {
	c = c.Without(f.Views.Bystanders)
	dependsOnOthers := func(o *schema.Object) bool {
		return o.LooksUp() || o.Stream != nil && len(c.Head.Prev(o.Name))+len(c.Base.Prev(o.Name)) > 0
	}
	tables := slices.Concat(f.InBase, f.InHead)
	if !f.Views.Aggregate || len(tables) == 0 || slices.ContainsFunc(c.ObjectsIn(f.Pipeline), dependsOnOthers) {
		return nil
	}
	return lists.Where(tables[0].InputColumns(), func(name string) bool {
		column, _ := tables[0].Column(name)
		values := chtype.Parse(column.Type)
		for _, on := range []Side{Base, Head} {
			for _, table := range f.Tables(on) {
				if !slices.Contains(table.InputColumns(), name) || !on.Schema(c).KeepsApart(table, name, values) {
					return false
				}
			}
		}
		return values.Is(chtype.String, chtype.Int, chtype.UUID)
	})
}
