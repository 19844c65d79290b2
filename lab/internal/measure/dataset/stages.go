package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// The set-ups of all variants form a tree of steps, as they begin alike. A step runs in
// its parent's database if nothing else needs that, or if it only reads. Otherwise it
// runs in a copy.

// Stage is the data after some steps.
type Stage struct {
	Step     *experiment.Step // nil at the root
	children map[stepKey]*Stage
	// uses counts the children, and the variants whose set-ups end here.
	uses int

	// These are set once it has been built.
	data *Database
	Left scripts.Left
	// Locale is set at a root. It is zero if the server's default was taken.
	Locale record.Locale
	// lacksLocale says that this was done because the server does not have the set-up's.
	lacksLocale bool
	// alone says that no other stage or variant needs data, but those that follow from this one.
	alone bool
}

// stepKey has all that decides what a step makes of its parent's data.
type stepKey struct {
	step   *experiment.Step
	values string
}

// filePart is the same for the steps that one text gives at different points of a sweep.
type filePart struct {
	name       string
	line, from int
}

func partOf(step *experiment.Step) filePart {
	return filePart{name: step.Name, line: step.Line, from: step.From}
}

// runsOnce reports whether a step is run just once, as psql would run it. On a running server no
// step counts as such, since a write outside could reach that server's other databases.
func (s *Store) runsOnce(step *experiment.Step) bool {
	return s.loadsOnce && s.runs[partOf(step)] == 1 && !step.IsTimed && s.Server.Host() != nil
}

// Add puts a variant in the tree. All must be added before any is loaded.
func (s *Store) Add(v *experiment.Variant) *Setup {
	var locale record.Locale
	for _, step := range v.Setup {
		locale = cmp.Or(locale, step.Locale)
	}
	at := s.top.child(stepKey{values: fmt.Sprintf("%v %#v", v.Settings, locale)}) // which can shape the data
	path := []*Stage{at}
	for _, step := range v.Setup {
		used := maps.Collect(scripts.Settings(v.Vars).Only(step.Uses))
		key := stepKey{step: step, values: fmt.Sprint(used)}
		if at.children[key] == nil {
			s.runs[partOf(step)]++
		}
		at = at.child(key)
		path = append(path, at)
	}
	at.uses++
	return &Setup{store: s, variant: v, Stages: path}
}

func (s *Stage) child(key stepKey) *Stage {
	if s.children == nil {
		s.children = map[stepKey]*Stage{}
	}
	if s.children[key] == nil {
		s.children[key] = &Stage{Step: key.step}
		s.uses++
	}
	return s.children[key]
}

// build runs the step of the last of path, unless it has run.
func (s *Store) build(ctx context.Context, v *experiment.Variant, path []*Stage) (err error) {
	at := path[len(path)-1]
	if at.data != nil {
		return nil
	}
	if at.Step == nil {
		at.data = &Database{}
		at.alone = true
		if err := s.createRoot(ctx, v, at); err != nil {
			return err
		}
		if err := s.Server.Boundary().Watch(ctx, at.data.Name); err != nil {
			return err
		}
		if err := s.noteFirstOID(ctx, at.data.Name); err != nil {
			return err
		}
		return s.checkRoles(ctx, at.data, "", true)
	}
	parent := path[len(path)-2]
	inPlace := parent.alone && parent.uses == 1
	// Making the temporary tables again would look like writing.
	borrowed := !inPlace && at.Step.SeemsToRead && !s.AssumesWrites && len(parent.Left.Temporary) == 0
	at.data = parent.data
	at.alone = !borrowed
	if !inPlace && !borrowed {
		if at.data, err = s.Copy(ctx, parent.data, ""); err != nil {
			return err
		}
	}
	if parent.Step != nil && s.runsOnce(parent.Step) && !s.runsOnce(at.Step) {
		if err := s.Server.Boundary().Seal(ctx, at.data.Name); err != nil {
			return err
		}
	}
	if borrowed {
		err = s.mustNotWrite(ctx, at.data.Name, func() error { return s.runStep(ctx, v, path) })
	} else {
		err = s.runStep(ctx, v, path)
	}
	if err != nil {
		return err
	}
	return s.checkRoles(ctx, at.data, at.Step.Name, at.Step.Shared && !s.rolesSettled)
}

func (s *Store) runStep(ctx context.Context, v *experiment.Variant, path []*Stage) error {
	at := path[len(path)-1]
	job := scripts.Job{
		Sender:   s.Sender,
		Database: at.data.Name,
		Step:     at.Step,
		Before:   path[len(path)-2].Left,
		Vars:     sqlscript.Vars{},
		Wanted:   s.Plan.Variables,
		Settings: scripts.Settings{},
		Claimed:  s.Claimed(v),
		Seed:     SeedOfStep(len(path) - 1),
		RunsOnce: s.runsOnce(at.Step),
	}
	for _, vars := range []sqlscript.Vars{at.Step.Vars, v.Vars, job.Before.Vars} {
		maps.Copy(job.Vars, vars)
	}
	if s.Server.Host() == nil {
		maps.Copy(job.Settings, s.Plan.Settings)
	}
	maps.Copy(job.Settings, v.Settings)
	left, leftOut, err := job.Run(ctx)
	if err != nil {
		return err
	}
	at.Left = left
	s.Diagnostics = append(s.Diagnostics, leftOut...)
	at.data.pages, err = On(ctx, s, at.data.Name, func(conn *wire.Conn) (cluster.Pages, error) {
		return cluster.BufferedPages(ctx, s.Server, conn)
	})
	return err
}

// SeedOfStep gives the seed of random() for a step. It takes a stage's index in its path, so that two files
// do not draw the same numbers.
func SeedOfStep(index int) float64 { return 0.5 / float64(index) }

// Claimed names the settings that the report gives for a variant.
func (s *Store) Claimed(v *experiment.Variant) []string {
	return slices.Concat(slices.Sorted(maps.Keys(s.Plan.Settings)), slices.Sorted(maps.Keys(v.Settings)))
}
