package scope

import "chgate/internal/model/step"

// Rounds groups some of the steps, given by index, so that each round has the next step of every pipeline.
// A step on a whole database waits for all before it, and has a round to itself.
func (p *Pipelines) Rounds(steps []step.Step, picked []int) [][]int {
	var rounds [][]int
	next, floor := map[Pipeline]int{}, 0
	for _, i := range picked {
		pipeline := p.OfStep(steps[i])
		round := max(next[pipeline], floor)
		if pipeline == Every {
			round, floor = len(rounds), len(rounds)+1
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], i)
		next[pipeline] = round + 1
	}
	return rounds
}
