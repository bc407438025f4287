package fix

import (
	"slices"

	"chgate/internal/model/step"
)

// line is a planned step as it is to be written.
type line struct {
	step.Step
	text string
	// own is the index of the author's step whose text it has, or -1.
	own int
}

// overlay puts a plan in the place of some of the author's steps.
type overlay struct {
	own   []step.Step
	lines []line
	// closed has the indexes of those that can take no line.
	closed map[int]bool
	// corresponds reports whether a line does the job of the step with this index, and so belongs under its comments.
	corresponds func(line, int) bool
	// whyRemoved ends the note on a step that no line takes the place of.
	whyRemoved string
}

// lay writes each line in the place of the step that it corresponds to, as far as their orders agree, and the other
// lines after those.
func (d *draft) lay(o overlay) {
	places := o.places()
	for i, s := range o.own {
		isMoved := slices.ContainsFunc(o.lines, func(l line) bool { return l.own == i })
		if !slices.Contains(places, i) && !isMoved {
			d.remove(s.Source, "Left out: "+withoutPlace(s)+". "+o.whyRemoved)
		}
	}
	first := slices.IndexFunc(places, func(place int) bool { return place >= 0 })
	if first < 0 && len(o.lines) > 0 {
		for first, places[0] = 0, len(o.own)-1; o.closed[places[0]]; {
			places[0]--
		}
	}
	anchor := -1
	for n, l := range o.lines {
		text := commented(l.Why, l.text)
		if l.own >= 0 && !slices.Contains(places, l.own) {
			text = d.lift(o.own[l.own].Source) + text
		}
		switch {
		case places[n] >= 0:
			anchor = places[n]
			d.replace(o.own[anchor].Source, text)
		case n < first:
			d.addBefore(o.own[places[first]].Source, text)
		default:
			d.addAfter(o.own[anchor].Source, text)
		}
	}
}

func withoutPlace(s step.Step) string {
	s.Origin = step.Plan
	return s.String()
}

// places gives each line the index of its step, or -1. It is the longest run of pairs that keeps both orders.
func (o overlay) places() []int {
	fits := func(n, i int) bool {
		if l := o.lines[n]; l.own >= 0 {
			return !o.closed[i] && l.own == i
		}
		isTaken := slices.ContainsFunc(o.lines, func(l line) bool { return l.own == i })
		return !o.closed[i] && !isTaken && o.corresponds(o.lines[n], i)
	}
	// longest[n][i] counts the pairs among the lines from n on and the steps from i on.
	longest := make([][]int, len(o.lines)+1)
	for n := len(o.lines); n >= 0; n-- {
		longest[n] = make([]int, len(o.own)+1)
		for i := len(o.own) - 1; i >= 0 && n < len(o.lines); i-- {
			if longest[n][i] = max(longest[n+1][i], longest[n][i+1]); fits(n, i) {
				longest[n][i] = longest[n+1][i+1] + 1
			}
		}
	}
	places := slices.Repeat([]int{-1}, len(o.lines))
	for n, i := 0, 0; n < len(o.lines) && i < len(o.own); {
		switch {
		case fits(n, i):
			places[n], n, i = i, n+1, i+1
		case longest[n+1][i] >= longest[n][i+1]:
			n++
		default:
			i++
		}
	}
	return places
}

// doesTheSame reports whether two steps do one kind of thing to one object or column.
func doesTheSame(a, b step.Step) bool {
	for _, e := range a.Effects {
		isSame := func(other step.Effect) bool {
			return other.Kind == e.Kind && other.Object == e.Object && other.Column == e.Column && other.Action == e.Action
		}
		if slices.ContainsFunc(b.Effects, isSame) {
			return true
		}
	}
	return false
}
