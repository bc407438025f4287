package tally

import (
	"math"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
)

// movement is what the steps do to the rows that a sink has, or would have, before the first of them.
type movement int

const (
	// untouched: no step of the pipeline moves rows.
	untouched movement = iota
	// kept: the rows are still there, or have been put back.
	kept
	// backfilled: the sink gets rows for messages that the base did not store in it. It is meant to have them all.
	backfilled
	// displaced: the rows are deleted, or go to another table. That is for the scenario on stored rows to judge.
	displaced
)

// movementOf reads what the steps left of the opening batch when nothing else was sent. It also takes the columns that
// a step rewrites out of the identity, since a row with a corrected value is still the same row.
func (c *counter) movementOf(s *sink, folded bool) movement {
	left, moves := c.RowsWithoutTraffic[s.after.Name]
	if !moves {
		return untouched
	}
	opening, openingColumn := s.head[0], func(p pair) int { return p.head }
	// The steps may keep the rows as the base stored them, or store them anew as the head would. Expect the fewer.
	inBase, inHead := len(s.base[0].Rows), len(opening.Rows)
	headStoresFewer := s.headWorks && inHead > 0 && inHead < inBase
	if inBase > 0 && !headStoresFewer {
		opening, openingColumn = s.base[0], func(p pair) int { return p.base }
	}
	if len(opening.Rows) == 0 {
		return kept
	}
	intact := slices.DeleteFunc(slices.Clone(s.identity), func(p pair) bool {
		now := left.Values(p.head)
		return slices.ContainsFunc(opening.Rows, func(row []string) bool { return now[row[openingColumn(p)]] == 0 })
	})
	onlyFolded := folded && len(intact) == len(s.identity)
	if len(left.Rows) == 0 || len(left.Rows) < len(opening.Rows) && !onlyFolded {
		if inBase == 0 {
			return kept
		}
		return displaced
	}
	if s.identity = intact; inBase == 0 {
		return backfilled
	}
	return kept
}

// fold says how to count a sink whose rows a copy has summed up or merged, so that one stands for several messages.
type fold struct {
	// measure is a column whose values add up. Without one, a key that is there counts as whole.
	measure *pair
	// newTotal is such a column that only the head has, and that the steps backfill.
	newTotal *pair
	// aggregated says that a view sums the rows up. A second row of a key may then be a harmless part of its state.
	aggregated bool
}

// foldOf gives a sink's fold, or nil. With one, rows are told apart by their sorting key alone.
func (c *counter) foldOf(s *sink) *fold {
	aggregated := slices.ContainsFunc(append(c.Head.Upstream(s.after.Name), s.after), func(o *schema.Object) bool {
		return o.Kind == ddl.MaterializedView && o.View.PerBlock()
	})
	merging := s.after.IsMergeTree() && s.after.Engine.Family() != "MergeTree"
	folded := false
	for _, st := range c.Steps {
		for _, e := range st.With(step.Copies) {
			mayFold := aggregated && st.IsWritten() || merging && e.Query.Folds()
			if mayFold && c.Pipelines.Of(e.Object) == c.Pipelines.Of(s.after.Name) {
				folded = true
			}
		}
	}
	if !folded {
		return nil
	}
	f, most := &fold{aggregated: aggregated}, 0
	inKey := func(p pair) bool { return ddl.Mentions(s.after.OrderBy, s.final.Columns[p.head].Name) }
	for _, p := range s.identity {
		column := s.final.Columns[p.head]
		isSum := !inKey(p) && s.after.Engine.Sums(column.Name, chtype.Parse(column.Type))
		if shown := rowsShown(s.head, p.head); isSum && shown > most && c.keepsTotal(s, p) {
			f.measure, most = &p, shown
		}
	}
	for h, column := range s.final.Columns {
		p := pair{base: -1, head: h}
		isNew := len(s.baseFull.Columns) > 0 && s.baseFull.Index(s.after.FormerColumn(column.Name)) < 0
		isBackfilled := isNew && sumOf(c.RowsWithoutTraffic[s.after.Name], h) > 0 && c.keepsTotal(s, p)
		if isBackfilled && s.after.IsSum(column.Name, column.Type) && rowsShown(s.head, h) > 0 {
			f.newTotal = &p
		}
	}
	s.identity = slices.DeleteFunc(s.identity, func(p pair) bool { return !inKey(p) })
	return f
}

// rowsShown counts the rows that add something to a column's total, so that a missing one shows.
// It is 0 if any takes something away.
func rowsShown(phases []compare.Table, column int) (n int) {
	for _, phase := range phases[:len(phases)-1] {
		for _, row := range phase.Rows {
			if value := compare.Float(row[column]); value < 0 {
				return 0
			} else if value > 0 {
				n++
			}
		}
	}
	return n
}

// keepsTotal reports whether the steps, with no traffic, leave the opening batch's total in a column as one of the
// sides stores it, or leave none of it. Any other total is the steps' doing, and says nothing of the traffic.
func (c *counter) keepsTotal(s *sink, p pair) bool {
	left := sumOf(c.RowsWithoutTraffic[s.after.Name], p.head)
	isLeft := func(sum float64) bool { return math.Abs(left-sum) <= sum*compare.SumTolerance }
	return isLeft(0) || isLeft(sumOf(s.head[0], p.head)) || p.base >= 0 && isLeft(sumOf(s.base[0], p.base))
}

func sumOf(rows compare.Table, column int) float64 { return rows.Sums(nil, column)[""] }

// unfold says how many of the expected rows the stored ones stand for, by their totals.
func (f *fold) unfold(s *sink, rows compare.Table, expected []expectation) compare.Bag {
	baseKey, headKey := s.columns()
	least, most := compare.Bag{}, compare.Bag{}
	// low and high are the totals of the least and of the most rows that each key may have.
	low, high := map[string]float64{}, map[string]float64{}
	for i, e := range expected {
		var base, head map[string]float64
		if f.measure != nil {
			head = s.head[i].Sums(headKey, f.measure.head)
		}
		if f.measure != nil && f.measure.base >= 0 {
			base = s.base[i].Sums(baseKey, f.measure.base)
		}
		for key, count := range e.most {
			least[key] += e.least[key]
			most[key] += count
			high[key] += max(base[key], head[key])
			switch {
			case e.least[key] == 0:
			case base[key] == 0 || head[key] == 0:
				low[key] += base[key] + head[key]
			default:
				low[key] += min(base[key], head[key])
			}
		}
	}
	stored := rows.Keys(headKey)
	var sums map[string]float64
	if f.measure != nil {
		sums = rows.Sums(headKey, f.measure.head)
	}
	for key := range stored {
		share := func(count int, total float64) int { return int(math.Round(float64(count) * sums[key] / total)) }
		switch {
		case high[key] == 0 && !f.aggregated:
			stored[key] = max(stored[key], least[key])
		case high[key] == 0:
			stored[key] = min(max(stored[key], least[key]), most[key])
		case sums[key] < low[key]*(1-compare.SumTolerance):
			stored[key] = min(share(least[key], low[key]), least[key]-1)
		case sums[key] > high[key]*(1+compare.SumTolerance):
			stored[key] = max(share(most[key], high[key]), most[key]+1)
		default:
			stored[key] = min(max(share(most[key], high[key]), least[key]), most[key])
		}
	}
	return stored
}
