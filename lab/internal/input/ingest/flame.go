package ingest

import (
	"io"
	"slices"
	"strings"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// notableOmitted is the share of a flame graph that may be undrawn without a warning.
const notableOmitted = 0.01

// readFlameGraph recovers the folded stacks that flamegraph.pl or inferno drew.
func readFlameGraph(r io.Reader, event string) (*profile.Profile, error) {
	boxes, err := readBoxes(r)
	if err != nil {
		return nil, err
	}
	tree, err := newFlameTree(boxes)
	if err != nil {
		return nil, err
	}
	if _, err := chooseEvent([]string{""}, event); err != nil {
		return nil, err
	}
	direction := tree.direction()
	p, err := tree.profile(direction)
	if err != nil {
		return nil, err
	}
	fate := "counts for their callers"
	switch direction {
	case fromLeaf:
		warnOfGuess(p, "", "the flame graph has its stacks from the leaf, as --reverse draws them, "+
			"so they were turned round")
		fate = "lacks its outer callers or is unlisted"
	case perhapsFromLeaf:
		warnOfGuess(p, "if so, "+giveItsSource, "the flame graph's stacks end more alike than they begin, "+
			"so it may be drawn with --reverse, and have its callers taken for leaves")
	}
	if omitted := tree.omitted(); omitted >= notableOmitted {
		warnOfSkipping(p, giveItsSource, "at least %.0f%% of the flame graph is in frames that were too "+
			"narrow to draw, and %s", 100*omitted, fate)
	}
	return p, nil
}

func (t flameTree) profile(d direction) (*profile.Profile, error) {
	stacks := newFoldedReader()
	if unit := t[0].unit; unit != record.StacksType {
		stacks.unit = printable(unit)
	}
	for _, node := range t {
		if node.self == 0 {
			continue
		}
		path := node.path()
		if len(path) == 0 {
			path = []string{record.Unlisted} // omitted stacks, or the rest of a --total
		}
		if d == fromLeaf {
			slices.Reverse(path)
		}
		if err := stacks.add([]byte(strings.Join(path, ";")), node.self); err != nil {
			return nil, err
		}
	}
	return stacks.profile()
}
