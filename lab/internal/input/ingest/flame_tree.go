package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

const giveItsSource = "give the folded stacks or the perf script output that it was drawn from"

// flameNode is a box in its place in the tree. The file gives that only by where it is drawn.
type flameNode struct {
	box
	parent   *flameNode
	children []*flameNode // from the left
	self     float64      // the count that no child has
}

// flameTree is every node, by depth and then from the left. The first is the root, "all".
type flameTree []*flameNode

func newFlameTree(boxes []box) (flameTree, error) {
	rows := flameRows(boxes)
	switch {
	case len(rows) == 0 || !isRootRow(rows[0]):
		return nil, errNoFlameGraph
	case len(rows) > maxDepth+1:
		return nil, errDeep
	}
	tree := flameTree(slices.Concat(rows...))
	if err := tree.settleCounts(); err != nil {
		return nil, err
	}
	for depth := 1; depth < len(rows); depth++ {
		for _, node := range rows[depth] {
			if !node.join(rows[depth-1]) {
				return nil, node.misfit()
			}
		}
	}
	for _, node := range tree {
		node.self += node.count
		// After --factor, or with fractions in the input, each count is rounded by up to a half.
		if rounding := float64(len(node.children)+1) / 2; node.self < -rounding {
			return nil, node.misfit()
		}
		const leastCount = 1e-6 // less is left by subtracting fractions
		if node.self < leastCount {
			node.self = 0
		}
	}
	return tree, nil
}

// flameRows sorts the boxes into rows, from the root's. An icicle graph has that at the top.
func flameRows(boxes []box) [][]*flameNode {
	byHeight := map[float64][]*flameNode{}
	for _, b := range boxes {
		// With --minwidth 0, a width can round to nothing, and then nothing says whose child it is.
		if b.width > 0 {
			byHeight[b.y] = append(byHeight[b.y], &flameNode{box: b})
		}
	}
	var rows [][]*flameNode
	for _, y := range slices.Sorted(maps.Keys(byHeight)) {
		slices.SortFunc(byHeight[y], func(a, b *flameNode) int { return cmp.Compare(a.x, b.x) })
		rows = append(rows, byHeight[y])
	}
	if len(rows) > 0 && isRootRow(rows[len(rows)-1]) && rows[len(rows)-1][0].count >= rows[0][0].count {
		slices.Reverse(rows)
	}
	return rows
}

func isRootRow(row []*flameNode) bool {
	return len(row) == 1 && (row[0].name == "all" || row[0].name == "all samples") && row[0].count > 0
}

// settleCounts checks the counts against the widths. It takes the widths instead when they are
// the finer of the two, as for a graph of 30 ms whose counts are whole milliseconds.
func (t flameTree) settleCounts() error {
	// Both are parts of the whole width.
	const (
		drawingError = 0.001
		outOfScale   = 0.005
	)
	root := t[0].box
	var worst float64
	for _, node := range t {
		off := math.Abs(node.width/root.width - node.count/root.count)
		if off > outOfScale+1/root.count {
			return node.misfit()
		}
		worst = max(worst, off)
	}
	if drawingError < worst && worst <= 1/root.count {
		for _, node := range t {
			node.count = root.count * node.width / root.width
		}
	}
	return nil
}

// join makes n a child of the node in that row which spans its middle, as edges are rounded.
func (n *flameNode) join(parents []*flameNode) bool {
	middle := n.x + n.width/2
	after, _ := slices.BinarySearchFunc(parents, middle, func(p *flameNode, x float64) int {
		return cmp.Compare(p.x, x)
	})
	if after == 0 || parents[after-1].right() < middle {
		return false
	}
	n.parent = parents[after-1]
	n.parent.children = append(n.parent.children, n)
	n.parent.self -= n.count
	return true
}

func (n *flameNode) right() float64 { return n.x + n.width }

func (n *flameNode) misfit() error {
	return fmt.Errorf("the frame %q does not fit those around it, as when a flame graph is edited or "+
		"saved while zoomed in; %s", excerpt([]byte(n.name)), giveItsSource)
}

// path names the node and its ancestors, from the one next to the root.
func (n *flameNode) path() []string {
	var names []string
	for ; n.parent != nil; n = n.parent {
		names = append(names, n.name)
	}
	slices.Reverse(names)
	return names
}

// omitted is a lower bound on the share that was too narrow to draw. Sorting puts a frame's own
// count at its left, so any gap after its first child is of omitted children.
func (t flameTree) omitted() float64 {
	var between, after, pairs, unsorted float64
	for _, node := range t {
		if node.count == 1 {
			return 0 // even the least was drawn
		}
		for i, child := range node.children {
			if i+1 == len(node.children) {
				if node.parent != nil { // the root may be widened by --total
					after += node.right() - child.right()
				}
				break
			}
			next := node.children[i+1]
			between += next.x - child.right()
			pairs++
			if next.name < child.name {
				unsorted++
			}
		}
	}
	// A flame chart is in order of time, and a frame's own count can be anywhere.
	const (
		mostUnsorted = 0.1
		leastGap     = 1e-5 // of the whole width; less is rounding
	)
	if unsorted > mostUnsorted*pairs || between < leastGap*t[0].width {
		return 0
	}
	return (between + after) / t[0].width
}
