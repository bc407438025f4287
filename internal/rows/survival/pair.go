package survival

import (
	"cmp"
	"slices"

	"chgate/internal/rows/compare"
)

// pairing says which row of a home each row of the base has become.
type pairing struct {
	base, home compare.Table
	// counterpart has, for each column of the base, the home's column of the same name, or -1.
	counterpart []int
	// partner has, for each row of the base, its row in the home, or -1.
	partner []int
}

// pair matches rows by the values that they share, in whatever columns, since a copy may have crossed them.
// The rarer a value, the more it counts. Rows belong together if they share one that no other
// row of the base has, or agree in every column that both tables have.
func pair(base, home compare.Table, counterpart []int) *pairing {
	p := &pairing{base: base, home: home, counterpart: counterpart, partner: slices.Repeat([]int{-1}, len(base.Rows))}
	holders := map[string][]int{}
	for r, row := range home.Rows {
		for _, value := range row {
			if rows := holders[value]; len(rows) == 0 || rows[len(rows)-1] != r {
				holders[value] = append(rows, r)
			}
		}
	}
	frequencies := make([]compare.Bag, len(base.Columns))
	for c := range base.Columns {
		frequencies[c] = base.Values(c)
	}
	type candidate struct {
		base, home int
		score      float64
	}
	var candidates []candidate
	for b, row := range base.Rows {
		scores, telling := make([]float64, len(home.Rows)), make([]bool, len(home.Rows))
		for c, value := range row {
			frequency := frequencies[c][value]
			for _, r := range holders[value] {
				weight := 1.0
				if counterpart[c] >= 0 && home.Rows[r][counterpart[c]] == value {
					weight = 2
				}
				scores[r] += weight / float64(frequency)
				telling[r] = telling[r] || frequency == 1 && !compare.IsEmpty(value) && value != unknown
			}
		}
		for r, score := range scores {
			if agrees := p.agree(row, home.Rows[r]); agrees {
				candidates = append(candidates, candidate{b, r, score + float64(2*len(row))})
			} else if telling[r] {
				candidates = append(candidates, candidate{b, r, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	taken := make([]bool, len(home.Rows))
	for _, c := range candidates {
		if p.partner[c.base] < 0 && !taken[c.home] {
			p.partner[c.base], taken[c.home] = c.home, true
		}
	}
	return p
}

// agree reports whether two rows are the same in the columns that both tables have, of which there must be one.
func (p *pairing) agree(base, home []string) bool {
	shared := false
	for c, other := range p.counterpart {
		if other >= 0 && !equal(base[c], home[other]) {
			return false
		}
		shared = shared || other >= 0
	}
	return shared
}

func equal(a, b string) bool { return a == b || a == unknown || b == unknown }

// unclaimed lists the rows of the home that no row of the base has become.
func (p *pairing) unclaimed() []int {
	var rows []int
	for r := range p.home.Rows {
		if !slices.Contains(p.partner, r) {
			rows = append(rows, r)
		}
	}
	return rows
}

// pairTheRest matches the rows that share no telling value with any, where the home has just as many left.
// That is a table whose only telling column has changed. Each takes the row that it has most in common with.
func (p *pairing) pairTheRest() {
	rest := p.unclaimed()
	if len(rest) != len(p.base.Rows)-(len(p.home.Rows)-len(rest)) {
		return
	}
	for b, row := range p.base.Rows {
		if p.partner[b] >= 0 {
			continue
		}
		best := slices.MaxFunc(rest, func(x, y int) int { return p.likeness(row, p.home.Rows[x]) - p.likeness(row, p.home.Rows[y]) })
		p.partner[b], rest = best, slices.DeleteFunc(rest, func(r int) bool { return r == best })
	}
}

func (p *pairing) likeness(base, home []string) (same int) {
	for c, other := range p.counterpart {
		if other >= 0 && equal(base[c], home[other]) {
			same++
		}
	}
	return same
}

// row is the home's row that a row of the base has become, or nil.
func (p *pairing) row(b int) []string {
	if p.partner[b] < 0 {
		return nil
	}
	return p.home.Rows[p.partner[b]]
}

// find is a row of the home that agrees with one in the base's columns, or nil.
func (p *pairing) find(base []string) []string {
	if i := slices.IndexFunc(p.home.Rows, func(row []string) bool { return p.agree(base, row) }); i >= 0 {
		return p.home.Rows[i]
	}
	return nil
}
