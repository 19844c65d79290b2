package lab

import (
	"context"
	"time"

	"splab/lab/internal/driver"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/record"
)

// Options are those of `splab compare`, whose flags the comments name. The zero
// value runs the norm experiment on the first server that works.
type Options struct {
	// Experiment is a built-in's name, one TOML file, or SQL files. CompareAll also
	// takes several names and TOML files.
	Experiment []string
	Servers    []string // --pg
	Extensions []string // --extension
	Variants   []string // --variant
	Baseline   string   // --baseline
	Set        []string // --set
	Settings   []string // --setting
	Setup      []string // --setup
	Reset      string   // --reset
	Restore    string   // --restore; empty for the experiment's own, else "auto"
	Each       bool     // --each
	Unit       string   // --unit
	Units      float64  // --units
	Pgbench    bool     // --pgbench
	Clients    []int    // --clients
	Protocol   string   // --protocol; empty for "simple", or with a pipeline, "extended"

	Time      time.Duration // --time; zero for the experiment's own, else 20 s
	Precision float64       // --precision, as a fraction: 0.01 is 1%
	Timeout   time.Duration // --timeout; zero for none
	Profile   string        // --profile; empty for "auto"
	Counts    bool          // --counts
	Cache     string        // --cache; empty for "warm"
	Layouts   int           // --layouts; zero for a number that suits Time
	Slice     string        // --slice; empty for "auto"
	Seed      int64         // --seed; zero for a random one
	Out       string        // --out
	Shard     string        // --shard, as "2/4"; only for CompareAll

	AllowOutsideWrites bool // --allow-outside-writes

	// Progress, if set, is called as the work goes on, but never during a sample.
	Progress func(Progress)
}

func (o Options) forDriver() driver.Options {
	if len(o.Experiment) == 0 {
		o.Experiment = []string{"norm"}
	}
	return driver.Options{
		Experiment: o.Experiment,
		Choices: experiment.Choices{
			Variants: o.Variants,
			Baseline: o.Baseline,
			Set:      o.Set,
			Settings: o.Settings,
			Setup:    o.Setup,
			Reset:    o.Reset,
			Restore:  experiment.Restore(o.Restore),
			Each:     o.Each,
			Unit:     o.Unit,
			Units:    o.Units,
			Pgbench:  o.Pgbench,
			Clients:  o.Clients,
			Protocol: o.Protocol,

			AllowOutsideWrites: o.AllowOutsideWrites,
		},
		Servers:    o.Servers,
		Extensions: o.Extensions,
		Time:       o.Time,
		Precision:  o.Precision,
		Timeout:    o.Timeout,
		Profile:    profiler.Mode(o.Profile),
		Counts:     o.Counts,
		Cache:      record.Cache(o.Cache),
		Layouts:    o.Layouts,
		Slice:      driver.Slice(o.Slice),
		Seed:       o.Seed,
		Out:        o.Out,
		Shard:      o.Shard,
		Progress:   newsFor(o.Progress),
	}
}

// Compare runs an experiment, saves the run, and leaves nothing running.
//
// When it fails or ctx ends after some rounds were timed, it returns both the
// error and the run so far, which is saved and marked incomplete. A sampler that
// opts.Profile names and that does not work is such a failure.
func Compare(ctx context.Context, opts Options) (*Run, error) {
	saved, err := driver.Compare(ctx, opts.forDriver())
	if saved == nil {
		return nil, err
	}
	return &Run{saved: saved}, err
}
