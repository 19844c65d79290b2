package attribute

import (
	"fmt"
	"slices"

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
	recursive map[int32]bool   // the ids of the calls that stand for several, one within the other
	steps     []step           // the last result of path
}

// step is one call in a path.
type step struct {
	*function
	number int32 // of the function
	id     int32 // of the path up to here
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
		rows: map[rowKey]record.Detail{}, keys: map[int32]rowKey{}, recursive: map[int32]bool{},
	}
	for _, side := range sides {
		weights := make([]float64, len(tree.ids)+1)
		side.eachStack(false, func(_ *profile.Sample, stack []frame, weight float64) {
			path := tree.path(stack)
			weights = append(weights, make([]float64, len(tree.ids)+1-len(weights))...)
			for _, s := range path {
				weights[s.id] += weight
			}
		})
		tree.sides = append(tree.sides, weighedCalls{side, weights})
	}
	return tree
}

// path gives the calls of a stack, with recursion folded: where some calls are followed at once by the
// same ones, they count once. A function that comes again by another way stays a call of its own, as the
// executor does under a function that runs a query. The next call of path reuses the slice.
func (tree *callTree) path(stack []frame) []step {
	steps := tree.steps[:0]
	var parent int32
	for _, f := range below(stack, tree.under) {
		steps = append(steps, step{function: f.function, number: tree.number(f.function)})
		if n := repeatedEnd(steps); n > 0 {
			steps = steps[:len(steps)-n]
			tree.recursive[steps[len(steps)-n].id] = true
		} else {
			last := &steps[len(steps)-1]
			last.id = tree.id(parent, last.number)
		}
		parent = steps[len(steps)-1].id
	}
	tree.steps = steps
	return steps
}

// longestCycle bounds the calls in one turn of a recursion. A turn through PL/pgSQL and a query has about 30.
const longestCycle = 100

// repeatedEnd counts the steps at the end that repeat those just before them.
func repeatedEnd(steps []step) int {
	end := len(steps)
	same := func(a, b step) bool { return a.number == b.number }
	for n := 1; n <= min(end/2, longestCycle); n++ {
		if same(steps[end-1], steps[end-1-n]) && slices.EqualFunc(steps[end-n:], steps[end-2*n:end-n], same) {
			return n
		}
	}
	return 0
}

// number is the same for a function in all the profiles.
func (tree *callTree) number(f *function) int32 {
	name, _ := tree.names(f)
	number, known := tree.functions[name]
	if !known {
		number = int32(len(tree.functions))
		tree.functions[name] = number
	}
	return number
}

// id numbers the call of a function from the path that has the id parent.
func (tree *callTree) id(parent, number int32) int32 {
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
		for _, f := range tree.path(stack) {
			id := f.id
			if parent != 0 && !tree.matters(id) {
				return
			}
			key, known := tree.keys[id]
			if !known {
				key.name = fmt.Sprintf("%010d", id) // so that a caller ranks before a callee of its weight
				tree.keys[id] = key
				tree.rows[key] = record.Detail{
					ID: int(id), Parent: int(parent), Meaning: f.meaning, Recursive: tree.recursive[id],
				}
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

// doubtCalls says that a tree of calls lacks the callers of the code that JIT compiled.
func doubtCalls(t *totals, view record.View) []record.Diagnostic {
	if view.By != record.ByCall || t.endsAtJIT == 0 || t.endsAtJIT < notableBroken*t.all.weight {
		return nil
	}
	return []record.Diagnostic{{
		Code: record.BrokenStacks,
		Text: fmt.Sprintf("%.0f%% of the time is under code that JIT compiled, whose callers are not known",
			100*t.endsAtJIT/t.all.weight),
		Fix: "for whole stacks, measure with --setting jit=off",
	}}
}
