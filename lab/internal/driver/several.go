package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"splab/lab/experiments"
	"splab/lab/internal/analysis"
	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/present/report"
	"splab/lab/internal/record"
	"splab/lab/internal/record/rundir"
	"splab/lab/internal/server/build"
)

// Several is the runs that a command made or named.
type Several struct {
	// Dir holds them all. It is empty if they were named one by one.
	Dir  string
	Runs []*Saved
	// Summary is nil if there is just one run, which was not asked for as part of a set.
	Summary *analysis.Summary
}

func alone(saved *Saved) *Several {
	if saved == nil {
		return nil
	}
	return &Several{Dir: saved.Dir, Runs: []*Saved{saved}}
}

func joined(dir string, runs []*Saved, oneShard bool) *Several {
	var members []analysis.Member
	for _, saved := range runs {
		members = append(members, analysis.Member{Dir: saved.Dir, Run: saved.Run})
	}
	summary := analysis.Join(members, oneShard)
	return &Several{Dir: dir, Runs: runs, Summary: &summary}
}

// CompareAll is Compare for any number of experiments, which share their builds. It returns the
// runs that there are, even with an error.
func CompareAll(ctx context.Context, opts Options) (*Several, error) {
	if opts.Shard == "" && !experiment.AreSeveral(experiments.Files, opts.Experiment) {
		saved, err := Compare(ctx, opts)
		return alone(saved), err
	}
	parts, set, err := loadParts(ctx, opts)
	if err != nil {
		return nil, err
	}
	builds, leave, err := pinBuilds(ctx, parts[0].Plan, &opts)
	if err != nil {
		return nil, err
	}
	defer leave()
	dir, err := rundir.ClaimSet(opts.Out, time.Now())
	if err != nil {
		return nil, err
	}
	opts.Out = dir.Path
	runs, err := runParts(ctx, parts, set, builds, opts)
	if runs == nil {
		dir.Release()
		return nil, err
	}
	all := joined(dir.Path, runs, true)
	page := rundir.File{Name: rundir.PageFile, Write: func(w io.Writer) error {
		return report.Summary(w, "html", *all.Summary, report.Options{})
	}}
	return all, errors.Join(err, dir.Write(page))
}

// loadParts finds the mistakes in all the experiments, those of other shards too, before any is run.
func loadParts(ctx context.Context, opts Options) (parts []experiment.Part, set record.Set, err error) {
	if set.Shard, set.Shards, err = parseShard(opts.Shard); err != nil {
		return nil, set, err
	}
	parts, err = load(ctx, func() ([]experiment.Part, error) {
		return experiment.LoadAll(experiments.Files, opts.Experiment, opts.Options)
	})
	if err != nil {
		return nil, set, err
	}
	for _, part := range parts {
		if _, err := opts.check(part.Plan); err != nil {
			return nil, set, err
		}
		set.All = append(set.All, part.Name)
	}
	slices.Sort(set.All)
	if set.Shards > 0 {
		parts, err = experiment.Shard(parts, set.Shard, set.Shards)
	}
	for _, part := range parts {
		set.Experiments = append(set.Experiments, part.Name)
	}
	return parts, set, err
}

// parseShard gives zeros for an empty text.
func parseShard(text string) (shard, shards int, err error) {
	k, n, _ := strings.Cut(text, "/")
	shard, _ = strconv.Atoi(k)
	shards, _ = strconv.Atoi(n)
	if text != "" && (shard < 1 || shard > shards || shards > record.MostShards) {
		return 0, 0, fault.Inputf("--shard %s: write K/N, as in 2/4, with K from 1 to N and N at most %d",
			text, record.MostShards)
	}
	return shard, shards, nil
}

// runParts goes on after an experiment that fails, unless the next would fail alike.
func runParts(
	ctx context.Context, parts []experiment.Part, set record.Set, builds []*build.Build, opts Options,
) (runs []*Saved, failures error) {
	for i, part := range parts {
		own := opts
		own.Experiment = part.Args
		own.Variants, own.Baseline, own.Set = part.Choices.Variants, part.Choices.Baseline, part.Choices.Set
		own.Out = filepath.Join(opts.Out, part.Name)
		own.Progress = opts.news().Within(fmt.Sprintf("%s, %d of %d", part.Name, i+1, len(parts)))
		own.set = new(set)
		own.set.Name = part.Name
		saved, err := runPlan(ctx, part.Plan, builds, own)
		if saved != nil {
			runs = append(runs, saved)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", part.Name, err))
		}
		if ctx.Err() != nil || build.Failed(err) {
			return runs, errors.Join(failures, context.Cause(ctx))
		}
	}
	return runs, failures
}

// OpenAll reads the runs that names stand for. Each is a run, as Open takes it, or a directory of runs.
func OpenAll(names []string) (*Several, error) {
	if len(names) == 0 {
		names = []string{""}
	}
	var runs []*Saved
	var holder string
	for _, name := range names {
		dir, err := rundir.Find(name)
		if err != nil {
			return nil, err
		}
		dirs := rundir.Within(dir)
		if dirs == nil {
			dirs = []string{dir}
		} else if len(names) == 1 {
			holder = dir
		}
		for _, dir := range dirs {
			saved, err := Open(dir)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(runs, saved.isAlso) {
				runs = append(runs, saved)
			}
		}
	}
	if len(names) == 1 && holder == "" {
		return alone(runs[0]), nil
	}
	return joined(holder, runs, false), nil
}
