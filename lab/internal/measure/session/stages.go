package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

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

// stage is the data after some steps.
type stage struct {
	step     *experiment.Step // nil at the root
	children map[stepKey]*stage
	// uses counts the children, and the variants whose set-ups end here.
	uses int

	// These are set once it has been built.
	data *database
	left scripts.Left
	// locale is set at a root. It is zero if the server's default was taken.
	locale record.Locale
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

// database is one on a server, with what its set-up left in shared buffers.
type database struct {
	name  string
	pages cluster.Pages
	// executions counts those that it has served since the trials.
	executions int
}

// errSpoiled says that what seemed only to read has written to data that others need.
var errSpoiled = errors.New("the shared data was written to")

// site is one server's data.
type site struct {
	scripts.Sender
	plan *experiment.Plan
	// pgbench is nil unless that runs the results.
	pgbench *placedPgbench
	// careful is set once errSpoiled has come up. Nothing is then taken to only read.
	careful bool
	// loadsOnce is set if no other server, and no earlier attempt, runs the same set-ups.
	loadsOnce bool
	// runs counts the stages that run each part of a file.
	runs map[filePart]int
	// locale is that of the first database.
	locale record.Locale

	top       stage // whose children are the roots
	databases []string
	// copyTime is how long the last copy of one took.
	copyTime time.Duration
	// failedDrop is the error with which the last lease ended, if any.
	failedDrop error
	// roles describes each, and settled says that the first variant's shared set-up,
	// which may change them, is done.
	roles   map[string]string
	settled bool
	// firstOID is that of the first database. The set-up's roles have later ones.
	firstOID string
	// mapped names the files that the trials' backends had in memory, as /proc does.
	mapped      string
	diagnostics []record.Diagnostic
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
func (s *site) runsOnce(step *experiment.Step) bool {
	return s.loadsOnce && s.runs[partOf(step)] == 1 && !step.IsTimed && s.Server.Host() != nil
}

// plant adds a variant to the tree, and returns its stages.
func (s *site) plant(v *experiment.Variant) []*stage {
	var locale record.Locale
	for _, step := range v.Setup {
		locale = cmp.Or(locale, step.Locale)
	}
	at := s.top.child(stepKey{values: fmt.Sprintf("%v %#v", v.Settings, locale)}) // which can shape the data
	path := []*stage{at}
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
	return path
}

func (s *stage) child(key stepKey) *stage {
	if s.children == nil {
		s.children = map[stepKey]*stage{}
	}
	if s.children[key] == nil {
		s.children[key] = &stage{step: key.step}
		s.uses++
	}
	return s.children[key]
}

// build runs the step of the last of path, unless it has run.
func (s *site) build(ctx context.Context, v *experiment.Variant, path []*stage) (err error) {
	at := path[len(path)-1]
	if at.data != nil {
		return nil
	}
	if at.step == nil {
		at.data = &database{}
		at.alone = true
		if err := s.createRoot(ctx, v, at); err != nil {
			return err
		}
		if err := s.Server.Boundary().Watch(ctx, at.data.name); err != nil {
			return err
		}
		if err := s.noteFirstOID(ctx, at.data.name); err != nil {
			return err
		}
		return s.checkRoles(ctx, at.data, "", true)
	}
	parent := path[len(path)-2]
	inPlace := parent.alone && parent.uses == 1
	// Making the temporary tables again would look like writing.
	borrowed := !inPlace && at.step.SeemsToRead && !s.careful && len(parent.left.Temporary) == 0
	at.data = parent.data
	at.alone = !borrowed
	if !inPlace && !borrowed {
		if at.data, err = s.copy(ctx, parent.data, ""); err != nil {
			return err
		}
	}
	if parent.step != nil && s.runsOnce(parent.step) && !s.runsOnce(at.step) {
		if err := s.Server.Boundary().Seal(ctx, at.data.name); err != nil {
			return err
		}
	}
	if borrowed {
		err = s.mustNotWrite(ctx, at.data.name, func() error { return s.runStep(ctx, v, path) })
	} else {
		err = s.runStep(ctx, v, path)
	}
	if err != nil {
		return err
	}
	return s.checkRoles(ctx, at.data, at.step.Name, at.step.Shared && !s.settled)
}

func (s *site) runStep(ctx context.Context, v *experiment.Variant, path []*stage) error {
	at := path[len(path)-1]
	job := scripts.Job{
		Sender:   s.Sender,
		Database: at.data.name,
		Step:     at.step,
		Before:   path[len(path)-2].left,
		Vars:     sqlscript.Vars{},
		Wanted:   s.plan.Variables,
		Settings: scripts.Settings{},
		Claimed:  s.claimed(v),
		Seed:     seedOfStep(len(path) - 1),
		RunsOnce: s.runsOnce(at.step),
	}
	for _, vars := range []sqlscript.Vars{at.step.Vars, v.Vars, job.Before.Vars} {
		maps.Copy(job.Vars, vars)
	}
	if s.Server.Host() == nil {
		maps.Copy(job.Settings, s.plan.Settings)
	}
	maps.Copy(job.Settings, v.Settings)
	left, leftOut, err := job.Run(ctx)
	if err != nil {
		return err
	}
	at.left = left
	s.diagnostics = append(s.diagnostics, leftOut...)
	return s.notePages(ctx, at.data)
}

// seedOfStep takes a stage's index in its path, so that two files do not draw the same numbers.
func seedOfStep(index int) float64 { return 0.5 / float64(index) }

// claimed names the settings that the report gives for a variant.
func (s *site) claimed(v *experiment.Variant) []string {
	return slices.Concat(slices.Sorted(maps.Keys(s.plan.Settings)), slices.Sorted(maps.Keys(v.Settings)))
}

func (s *site) notePages(ctx context.Context, d *database) error {
	conn, err := s.Server.Connect(ctx, d.name)
	if err != nil {
		return err
	}
	defer conn.Close()
	d.pages, err = cluster.BufferedPages(ctx, s.Server, conn)
	return err
}

// copy also gives the new database the other's share of the buffers, and those further pages.
func (s *site) copy(ctx context.Context, from *database, further cluster.Pages) (*database, error) {
	defer func(began time.Time) { s.copyTime = time.Since(began) }(time.Now())
	name, err := s.Server.CopyDatabase(ctx, from.name)
	if err != nil {
		return nil, err
	}
	s.databases = append(s.databases, name)
	conn, err := s.Server.Connect(ctx, name)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return &database{name: name, pages: from.pages},
		cmp.Or(from.pages.Load(ctx, conn), further.Load(ctx, conn))
}

func (s *site) drop(ctx context.Context, name string) error {
	s.databases = slices.DeleteFunc(s.databases, func(other string) bool { return other == name })
	return s.Server.DropDatabase(ctx, name)
}

// dropAllBut frees the disk and the buffers of what is no longer needed.
func (s *site) dropAllBut(ctx context.Context, needed ...string) error {
	for _, name := range slices.Clone(s.databases) {
		if slices.Contains(needed, name) {
			continue
		}
		if err := s.drop(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// ask runs a query on a connection of its own.
func (s *site) ask(ctx context.Context, database, sql string) ([][]string, error) {
	conn, err := s.Server.Connect(ctx, database)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Ask(ctx, sql)
}

// selectIn is wire.Select, on a connection of its own.
func selectIn[Row any](ctx context.Context, s *site, database, query string) ([]Row, error) {
	conn, err := s.Server.Connect(ctx, database)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return wire.Select[Row](ctx, conn, query)
}
