package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/record"
	"splab/lab/internal/record/rundir"
)

const (
	bisectKind = "bisect"
	stateFile  = "bisection.json"
)

// The runs that a notebook holds. Only the latest step's is kept.
const (
	endsRun = "ends"
	stepRun = "step"
	lastRun = "last"
)

// notebook keeps an unfinished bisection in the cache, where the same command finds it again.
type notebook struct {
	record.Bisection
	dir string
	// began is as long ago as all attempts have taken.
	began time.Time
	close func()
}

func openNotebook(
	ctx context.Context, c commits, plan *experiment.Plan, search Search, opts Options,
) (*notebook, error) {
	if err := tryOut(opts.Out, plan); err != nil {
		return nil, err
	}
	between, err := c.Between(ctx, []string{c.good.Hash}, c.bad.Hash)
	if err != nil {
		return nil, err
	}
	if len(between) == 0 && c.base == c.good {
		return nil, fault.Inputf("the ends do not differ: no commit in %s changes a file that is built",
			search.Range)
	}
	key, err := notebookKey(c, plan, search, opts)
	if err != nil {
		return nil, err
	}
	n := &notebook{Bisection: record.Bisection{
		Good: c.good, Bad: c.bad, Threshold: search.Threshold, Commits: len(between), Steps: []record.Step{},
	}}
	if n.dir, err = cache.WorkDir(bisectKind, key); err != nil {
		return nil, err
	}
	if n.close, err = cache.Lock(ctx, bisectKind, key); err != nil {
		return nil, err
	}
	// Without a whole file, as after a crash, it begins again.
	var earlier record.Bisection
	if data, _ := os.ReadFile(filepath.Join(n.dir, stateFile)); json.Unmarshal(data, &earlier) == nil {
		n.Bisection = earlier
	}
	n.began = time.Now().Add(-time.Duration(n.Seconds * float64(time.Second)))
	return n, nil
}

// tryOut finds a directory that cannot be used now, and not an hour later.
func tryOut(out string, plan *experiment.Plan) error {
	dir, err := rundir.Claim(out, &record.Run{Experiment: plan.Name})
	if err == nil {
		dir.Release()
	}
	return err
}

// notebookKey has all that bears on what the steps measure.
func notebookKey(c commits, plan *experiment.Plan, search Search, opts Options) (string, error) {
	files, err := plan.Digest()
	return cache.Key(Version(), c.Dir, c.Identity, c.extensions, c.server, c.good.Hash, c.bad.Hash, files,
		opts.command(nil), fmt.Sprint(opts.Servers, opts.Seed, search.Threshold)), err
}

func (n *notebook) elapsed() time.Duration { return time.Since(n.began) }

func (n *notebook) save() error {
	n.Seconds = n.elapsed().Seconds()
	data, err := json.Marshal(n.Bisection)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(n.dir, stateFile), data, 0o644)
}

func (n *notebook) freshDir(run string) (string, error) {
	dir := filepath.Join(n.dir, run)
	return dir, os.RemoveAll(dir)
}

// publish saves one of the runs for the user, with the bisection in it, and empties the notebook.
func (n *notebook) publish(name, out string) (*Saved, error) {
	kept, err := Open(filepath.Join(n.dir, name))
	if err != nil {
		return nil, err
	}
	files, err := rundir.Contents(kept.Dir)
	if err != nil {
		return nil, err
	}
	n.Seconds = n.elapsed().Seconds()
	run := kept.Run
	run.Bisection = &n.Bisection
	dir, err := rundir.Claim(out, run)
	if err != nil {
		return nil, err
	}
	err = dir.Finish(run, append(files, pageOf(run, kept.Profile))...)
	return &Saved{Dir: dir.Path, Run: run}, errors.Join(err, os.RemoveAll(n.dir))
}
