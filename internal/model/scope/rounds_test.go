package scope

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
)

func TestALongStretchOfNewColumnsIsOneRound(t *testing.T) {
	repeated := func(n int, format string) string {
		var lines []string
		for i := range n {
			lines = append(lines, strings.ReplaceAll(format, "#", fmt.Sprint(i)))
		}
		return strings.Join(lines, "\n")
	}
	const add = "ALTER TABLE t ADD COLUMN c# Int8"
	for name, c := range map[string]struct {
		sql  string
		want []int // how many steps each round has
	}{
		"short":        {repeated(10, add), slices.Repeat([]int{1}, 10)},
		"long":         {repeated(11, add), []int{11}},
		"filled":       {repeated(6, add+"\nALTER TABLE t MATERIALIZE COLUMN c#"), []int{12}},
		"old column":   {repeated(11, add) + "\nALTER TABLE t MATERIALIZE COLUMN old", []int{11, 1}},
		"added again":  {repeated(11, add) + "\nALTER TABLE t ADD COLUMN IF NOT EXISTS c0 Int16", []int{11, 1}},
		"interrupted":  {repeated(6, add+"\nALTER TABLE t DROP COLUMN d#"), slices.Repeat([]int{1}, 12)},
		"two separate": {repeated(11, add+"\nALTER TABLE u ADD COLUMN c# Int8"), []int{22}},
	} {
		steps := step.All(side(c.sql).Statements)
		picked := make([]int, len(steps))
		for i := range picked {
			picked[i] = i
		}
		var got []int
		for _, round := range NewPipelines(steps, schema.New(nil), schema.New(nil)).Rounds(steps, picked) {
			got = append(got, len(round))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
