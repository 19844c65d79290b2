package dataset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/scripts"
)

// sharedTree is the part of a store's tree that the shared steps make. A sweep may make it branch.
type sharedTree struct {
	store  *Store
	setups []*Setup
	// stages has each once, in the order in which they are loaded.
	stages []sharedStage
}

type sharedStage struct {
	*Stage
	// parent is an index in the tree's stages, or -1 at a root.
	parent int
	// variant is the first whose set-up has the stage.
	variant *experiment.Variant
}

func newSharedTree(s *Store, setups []*Setup) sharedTree {
	tree := sharedTree{store: s, setups: setups}
	index := map[*Stage]int{}
	for _, setup := range setups {
		parent := -1
		for _, at := range setup.Shared() {
			if _, seen := index[at]; !seen {
				index[at] = len(tree.stages)
				tree.stages = append(tree.stages,
					sharedStage{Stage: at, parent: parent, variant: setup.variant})
			}
			parent = index[at]
		}
	}
	return tree
}

func (t sharedTree) hasSteps() bool {
	return slices.ContainsFunc(t.stages, func(at sharedStage) bool { return at.Step != nil })
}

func (t sharedTree) load(ctx context.Context) error {
	for _, setup := range t.setups {
		if _, err := setup.load(ctx, setup.Shared()); err != nil {
			return err
		}
		t.store.rolesSettled = true
	}
	return nil
}

// givenVars are those of the step's variables that are known before anything runs. psql reads a value again,
// so one with a colon may refer to any other.
func (at sharedStage) givenVars() map[string]string {
	all := scripts.Settings(at.Step.Vars).With(scripts.Settings(at.variant.Vars))
	used := maps.Collect(all.Only(at.Step.Uses))
	for _, value := range used {
		if strings.Contains(value, ":") {
			return all
		}
	}
	return used
}

// digest identifies all that decides what loading the tree does to a server. Its roots must have been built.
func (t sharedTree) digest(ctx context.Context) (string, error) {
	var parts []string
	ofSteps := map[*experiment.Step]string{}
	for _, at := range t.stages {
		if at.Step == nil {
			parts = append(parts, fmt.Sprintf("%q %#v", at.variant.Settings, at.Locale))
			continue
		}
		if ofSteps[at.Step] == "" {
			var err error
			if ofSteps[at.Step], err = scripts.Digest(ctx, at.Step); err != nil {
				return "", err
			}
		}
		// These decide whether the step gets a database of its own.
		branches := t.stages[at.parent].uses > 1
		distrusted := branches && at.Step.SeemsToRead && t.store.AssumesWrites
		parts = append(parts,
			fmt.Sprintf("%s %q %d %t %t", ofSteps[at.Step], at.givenVars(), at.parent, branches, distrusted))
	}
	return cache.Key(parts...), nil
}

// checkRepeatable says why the loaded tree should not be cached under the digest that it had before.
func (t sharedTree) checkRepeatable(ctx context.Context, digest string) error {
	var text scripts.Repeatability
	plan := t.store.Plan
	if slices.Contains(plan.Variables, hostVariable) {
		return errors.New("a script uses :" + hostVariable + ", which is another in each run")
	}
	text.NoteValues(plan.Settings, plan.Secrets)
	read := map[*experiment.Step]bool{}
	for _, at := range t.stages {
		if at.Step == nil {
			text.NoteValues(at.variant.Settings, plan.Secrets)
			continue
		}
		text.NoteValues(at.givenVars(), plan.Secrets)
		if !read[at.Step] {
			read[at.Step] = true
			if err := text.NoteStep(ctx, t.store.Sender, at.Step); err != nil {
				return err
			}
		}
	}
	if err := text.Err(); err != nil {
		return err
	}
	if now, err := t.digest(ctx); err != nil || now != digest {
		return errors.New("one of its files changed while it was loaded")
	}
	return nil
}
