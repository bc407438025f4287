package compare

import (
	"cmp"
	"slices"
)

// Pairing says which row of a later table each row of an earlier one has become.
type Pairing struct {
	Before, After Table
	// Counterparts has, for each column of Before, the place of that column in After, or -1.
	Counterparts []int
	// partners has, for each row of Before, the place of its row in After, or -1.
	partners []int
}

func newPairing(before, after Table, counterparts []int) *Pairing {
	partners := slices.Repeat([]int{-1}, len(before.Rows))
	return &Pairing{Before: before, After: after, Counterparts: counterparts, partners: partners}
}

// PairByKey matches the rows that agree in the key, which is given as places in the earlier table.
// It reports false if the later table lacks one of those columns.
func PairByKey(before, after Table, key []int) (*Pairing, bool) {
	p := newPairing(before, after, Counterparts(before, after))
	afterKey := pick(p.Counterparts, key)
	if slices.Contains(afterKey, -1) {
		return nil, false
	}
	waiting := map[string][]int{}
	for r, row := range after.Rows {
		waiting[Key(row, afterKey)] = append(waiting[Key(row, afterKey)], r)
	}
	for b, row := range before.Rows {
		if rows := waiting[Key(row, key)]; len(rows) > 0 {
			p.partners[b], waiting[Key(row, key)] = rows[0], rows[1:]
		}
	}
	return p, true
}

// PairByValues matches rows by the values that they share, in whatever columns, since a copy may have crossed them.
// The rarer a value, the more it counts. Rows belong together if they share one that no other earlier row has,
// or if they agree in every column that both tables have.
func PairByValues(before, after Table, counterparts []int) *Pairing {
	p := newPairing(before, after, counterparts)
	matches := p.possibleMatches()
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.score, a.score) })
	taken := make([]bool, len(after.Rows))
	for _, m := range matches {
		if p.partners[m.before] < 0 && !taken[m.after] {
			p.partners[m.before], taken[m.after] = m.after, true
		}
	}
	return p
}

// match is two rows that may belong together. The higher its score, the likelier that is.
type match struct {
	before, after int
	score         float64
}

func (p *Pairing) possibleMatches() []match {
	rowsWith := map[string][]int{}
	for r, row := range p.After.Rows {
		for _, value := range row {
			if rows := rowsWith[value]; len(rows) == 0 || rows[len(rows)-1] != r {
				rowsWith[value] = append(rows, r)
			}
		}
	}
	frequencies := make([]Bag, len(p.Before.Columns))
	for c := range p.Before.Columns {
		frequencies[c] = p.Before.Values(c)
	}
	var matches []match
	for b, row := range p.Before.Rows {
		scores, sharesUnique := make([]float64, len(p.After.Rows)), make([]bool, len(p.After.Rows))
		for c, value := range row {
			frequency := frequencies[c][value]
			isUnique := frequency == 1 && IsDistinctive(value)
			for _, r := range rowsWith[value] {
				weight := 1.0
				if own := p.Counterparts[c]; own >= 0 && p.After.Rows[r][own] == value {
					weight = 2
				}
				scores[r] += weight / float64(frequency)
				sharesUnique[r] = sharesUnique[r] || isUnique
			}
		}
		for r, score := range scores {
			if p.Agree(row, p.After.Rows[r]) {
				matches = append(matches, match{b, r, score + float64(2*len(row))})
			} else if sharesUnique[r] {
				matches = append(matches, match{b, r, score})
			}
		}
	}
	return matches
}

// PairTheRest matches the rows that share no unique value with any, if both tables have just as many left.
// That happens when the only column with unique values has changed. Each takes the row that it is most like.
// A later row that is one of the superseded ones, which have the earlier table's columns, has replaced none.
func (p *Pairing) PairTheRest(superseded Table) {
	rest := p.Unpaired()
	paired := len(p.After.Rows) - len(rest)
	rest = slices.DeleteFunc(rest, func(r int) bool {
		return slices.ContainsFunc(superseded.Rows, func(old []string) bool { return p.Agree(old, p.After.Rows[r]) })
	})
	if len(rest) != len(p.Before.Rows)-paired {
		return
	}
	for b, row := range p.Before.Rows {
		if p.partners[b] >= 0 {
			continue
		}
		likeness := func(r int) int { return p.equalCells(row, p.After.Rows[r]) }
		best := slices.MaxFunc(rest, func(x, y int) int { return likeness(x) - likeness(y) })
		p.partners[b], rest = best, slices.DeleteFunc(rest, func(r int) bool { return r == best })
	}
}

func (p *Pairing) equalCells(before, after []string) (n int) {
	for c, other := range p.Counterparts {
		if other >= 0 && Equal(before[c], after[other]) {
			n++
		}
	}
	return n
}

// Agree reports whether two rows are the same in the columns that both tables have, of which there must be one.
func (p *Pairing) Agree(before, after []string) bool {
	shared := false
	for c, other := range p.Counterparts {
		if other >= 0 && !Equal(before[c], after[other]) {
			return false
		}
		shared = shared || other >= 0
	}
	return shared
}

// Unpaired lists the places of the later rows that no earlier row has become.
func (p *Pairing) Unpaired() []int {
	var rows []int
	for r := range p.After.Rows {
		if !slices.Contains(p.partners, r) {
			rows = append(rows, r)
		}
	}
	return rows
}

// Partner is the later row that the earlier row at this place has become, or nil.
func (p *Pairing) Partner(row int) []string {
	if p.partners[row] < 0 {
		return nil
	}
	return p.After.Rows[p.partners[row]]
}

// FindIn is a row that agrees with an earlier one, or nil. The table must have the columns of After.
func (p *Pairing) FindIn(t Table, before []string) []string {
	if i := slices.IndexFunc(t.Rows, func(row []string) bool { return p.Agree(before, row) }); i >= 0 {
		return t.Rows[i]
	}
	return nil
}

// Project gives an earlier row the columns of the later table. Those that it lacks are empty.
func (p *Pairing) Project(before []string) []string {
	projected := make([]string, len(p.After.Columns))
	for c, other := range p.Counterparts {
		if other >= 0 {
			projected[other] = before[c]
		}
	}
	return projected
}

// ValuePair is what one column holds in the earlier row at a place, and in its partner.
type ValuePair struct {
	Row           int
	Before, After string
}

// Values lists an earlier column's values in the rows that have a partner. It is empty if that column is gone.
func (p *Pairing) Values(column int) []ValuePair {
	var pairs []ValuePair
	for row, values := range p.Before.Rows {
		if after := p.Partner(row); after != nil && p.Counterparts[column] >= 0 {
			pairs = append(pairs, ValuePair{row, values[column], after[p.Counterparts[column]]})
		}
	}
	return pairs
}
