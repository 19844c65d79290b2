package story

import (
	"slices"
	"strconv"
	"testing"

	"splab/lab/internal/record"
)

func TestTrunkEndsAtTheFirstFork(t *testing.T) {
	// Rows 0 to 3 are a chain. Row 1 also calls row 4, and row 5 is another root.
	calls := []record.Detail{
		{ID: 1}, {ID: 2, Parent: 1}, {ID: 3, Parent: 2}, {ID: 4, Parent: 3}, {ID: 5, Parent: 2}, {ID: 6},
	}
	weights := []float64{100, 100, 97, 90, 3, 2}
	tree := newCallTree(calls)
	for _, step := range []struct{ row, trunk int }{{1, 1}, {3, 2}, {2, 2}, {4, 1}, {5, 0}} {
		tree.choose(step.row)
		if got := tree.trunk(func(row int) float64 { return weights[row] }); got != step.trunk {
			t.Errorf("with row %d the trunk has %d calls, want %d", step.row, got, step.trunk)
		}
	}
	var drawn []string
	for _, b := range tree.draw(nil, tree.roots, "") {
		drawn = append(drawn, b.prefix+strconv.Itoa(b.row))
	}
	if want := []string{"+ 0", "| 1", "| + 2", "| | 3", "| + 4", "+ 5"}; !slices.Equal(drawn, want) {
		t.Errorf("got %q, want %q", drawn, want)
	}
}
