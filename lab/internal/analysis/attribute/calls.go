package attribute

import (
	"fmt"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// callTree has a row for each path of calls, with the time in and below its last.
type callTree struct {
	under string
	names naming
	ids   map[call]int
	rows  map[rowKey]record.Detail
	keys  []rowKey // by id, less 1
}

// call is a function, when it is reached through the call with that id.
type call struct {
	parent   int
	function string
}

func (tree *callTree) group(t *totals, by Label) {
	t.group(by, false, func(_ *profile.Sample, stack []frame, _ float64, add func(rowKey, string)) {
		parent := 0
		for _, f := range below(stack, tree.under) {
			function, shown := tree.names(f.function)
			parent = tree.id(call{parent, function}, f.meaning)
			add(tree.keys[parent-1], shown)
		}
	})
}

func (tree *callTree) id(c call, meaning string) int {
	if id, known := tree.ids[c]; known {
		return id
	}
	id := len(tree.keys) + 1
	key := rowKey{name: fmt.Sprintf("%010d", id)} // so that a caller ranks before a callee of its weight
	tree.ids[c] = id
	tree.keys = append(tree.keys, key)
	tree.rows[key] = record.Detail{ID: id, Parent: c.parent, Meaning: meaning}
	return id
}

func (tree *callTree) detail(key rowKey) record.Detail { return tree.rows[key] }

// isTwig is true of most of a tree. A caller is never lighter than its callee.
func (tree *callTree) isTwig(key rowKey, weight float64) bool {
	const least = 0.001
	return weight < least && tree.rows[key].Parent != 0
}
