package scenario

import "testing"

// Reorder lets the scenarios run in another order until the test ends. It must name each by its place in the list.
func Reorder(t *testing.T, places ...int) {
	if len(places) != len(all) {
		t.Fatalf("the order has %d of %d scenarios", len(places), len(all))
	}
	listed := all
	t.Cleanup(func() { all = listed })
	all = nil
	for _, i := range places {
		all = append(all, listed[i])
	}
}
