package attribute

import (
	"fmt"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// callTree has a row for each path of calls, with the time in and below its last. A tree can have
// millions of paths, so it first only weighs them, and gives rows to the few that matter.
type callTree struct {
	under     string
	names     naming
	functions map[string]int32 // numbers the functions by their keys
	ids       map[call]int32   // numbers the paths from 1
	sides     []weighedCalls
	rows      map[rowKey]record.Detail
	keys      map[int32]rowKey // by id
}

// call is a function, when it is reached through the call with that id.
type call struct{ parent, function int32 }

// weighedCalls is the weight of each path in one profile, by its id.
type weighedCalls struct {
	noise
	weights []float64
}

// leastCall is the share of a profile below which a call is left out, unless it is an outermost one.
const leastCall = 0.001

func newCallTree(under string, names naming, sides []noise) *callTree {
	tree := &callTree{
		under: under, names: names, functions: map[string]int32{}, ids: map[call]int32{},
		rows: map[rowKey]record.Detail{}, keys: map[int32]rowKey{},
	}
	for _, side := range sides {
		weights := make([]float64, len(tree.ids)+1)
		side.eachStack(false, func(_ *profile.Sample, stack []frame, weight float64) {
			var id int32
			for _, f := range below(stack, under) {
				if id = tree.id(id, f.function); int(id) == len(weights) {
					weights = append(weights, 0)
				}
				weights[id] += weight
			}
		})
		tree.sides = append(tree.sides, weighedCalls{side, weights})
	}
	return tree
}

// id numbers the call of f from the path that has the id parent.
func (tree *callTree) id(parent int32, f *function) int32 {
	name, _ := tree.names(f)
	number, known := tree.functions[name]
	if !known {
		number = int32(len(tree.functions))
		tree.functions[name] = number
	}
	id, known := tree.ids[call{parent, number}]
	if !known {
		id = int32(len(tree.ids) + 1)
		tree.ids[call{parent, number}] = id
	}
	return id
}

// matters reports whether a path is heavy enough to be shown, or to count among the rows that a diff tests.
// A caller is never lighter than its callee.
func (tree *callTree) matters(id int32) bool {
	var most, stacks float64
	for _, side := range tree.sides {
		if int(id) < len(side.weights) && side.weights[id] > 0 {
			share := side.weights[id] / side.all.weight
			most = max(most, share)
			stacks += share * side.n
		}
	}
	return most >= leastCall || len(tree.sides) > 1 && stacks >= fewestTestable
}

func (tree *callTree) group(t *totals, by Label) {
	t.group(by, false, func(_ *profile.Sample, stack []frame, _ float64, add func(rowKey, string)) {
		var parent int32
		for _, f := range below(stack, tree.under) {
			id := tree.id(parent, f.function)
			if parent != 0 && !tree.matters(id) {
				return
			}
			key, known := tree.keys[id]
			if !known {
				key.name = fmt.Sprintf("%010d", id) // so that a caller ranks before a callee of its weight
				tree.keys[id] = key
				tree.rows[key] = record.Detail{ID: int(id), Parent: int(parent), Meaning: f.meaning}
			}
			_, shown := tree.names(f.function)
			add(key, shown)
			parent = id
		}
	})
}

func (tree *callTree) detail(key rowKey) record.Detail { return tree.rows[key] }

// isTwig reports whether a row is too light to be shown. weight is a fraction of a profile.
func (tree *callTree) isTwig(key rowKey, weight float64) bool {
	return weight < leastCall && tree.rows[key].Parent != 0
}
