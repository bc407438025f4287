package scope

import (
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// Rounds groups some of the steps, given by index, so that each round has the next step of every pipeline, or its
// next long stretch of new columns. A step on a whole database waits for all before it, and has a round to itself.
func (p *Pipelines) Rounds(steps []step.Step, picked []int) [][]int {
	var rounds [][]int
	next, floor, joins := map[Pipeline]int{}, 0, p.joinsPrevious(steps, picked)
	for _, i := range picked {
		pipeline := p.OfStep(steps[i])
		round := max(next[pipeline], floor)
		if pipeline == Every {
			round, floor = len(rounds), len(rounds)+1
		} else if joins[i] {
			round = next[pipeline] - 1
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], i)
		next[pipeline] = round + 1
	}
	return rounds
}

// longStretch is the number of steps up to which each addition of a column has a round of its own.
const longStretch = 10

// joinsPrevious marks the steps that share the round of the step before them in their pipeline. Those are the long
// stretches that only give one table new columns, and fill them. No such step cures what an earlier one did, so the rows
// that are sent after the last show all that rows between them would. Each round's rows make every later ALTER slower.
func (p *Pipelines) joinsPrevious(steps []step.Step, picked []int) map[int]bool {
	var all []*stretch
	open := map[Pipeline]*stretch{}
	for _, i := range picked {
		pipeline := p.OfStep(steps[i])
		if pipeline == Every {
			clear(open)
		}
		if last := open[pipeline]; last != nil && last.take(i, steps[i]) {
			continue
		}
		delete(open, pipeline)
		if next := (&stretch{table: steps[i].Object, added: map[string]bool{}}); next.take(i, steps[i]) {
			all, open[pipeline] = append(all, next), next
		}
	}
	joins := map[int]bool{}
	for _, s := range all {
		for _, i := range s.steps[1:] {
			joins[i] = len(s.steps) > longStretch
		}
	}
	return joins
}

// stretch is steps in a row that add columns to one table, or fill those that they have added.
type stretch struct {
	table ddl.Name
	steps []int
	added map[string]bool
}

// take adds a step to the stretch, if it belongs there.
func (s *stretch) take(index int, st step.Step) bool {
	for _, e := range st.Effects {
		adds := e.Kind == step.AddsColumn && !s.added[e.Column]
		fills := e.Kind == step.Overwrites && e.Action.Materializes() && s.added[e.Column]
		if e.Object != s.table || !adds && !fills {
			return false
		}
		s.added[e.Column] = true
	}
	if len(st.Effects) > 0 {
		s.steps = append(s.steps, index)
	}
	return len(st.Effects) > 0
}
