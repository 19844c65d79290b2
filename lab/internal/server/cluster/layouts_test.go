package cluster

import (
	"runtime"
	"slices"
	"testing"
)

func TestEachPendingLayoutIsTakenOnce(t *testing.T) {
	order := []int{3, 1, 4, 2, 7, 5, 6}
	pending := pendingLayouts{order: slices.Clone(order)}
	var taken []int
	// A survey begins again in the middle of the order, and 0 is the build as it was linked.
	for _, layout := range slices.Concat([]int{0}, order[3:], order, order) {
		batch := pending.take(layout)
		taken = append(taken, batch...)
		if len(batch) > runtime.NumCPU() || slices.Contains(taken, layout) != (layout != 0) {
			t.Fatalf("layout %d takes %v, which makes %v", layout, batch, taken)
		}
	}
	if len(taken) != len(order) {
		t.Errorf("%v were taken", taken)
	}
}
