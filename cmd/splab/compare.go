package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"splab/lab"
)

func compareCommand() *cobra.Command {
	var opts lab.Options
	var format string
	var limit percent
	cmd := &cobra.Command{
		Use:   "compare [EXPERIMENT | FILE.toml | A.sql B.sql ...]",
		Short: "Time the variants of a job, and explain the gaps",
		Long: `Time the variants of a job in paired rounds, profile each, and split the gaps into
nanoseconds by category. The default experiment is norm; splab list shows the others.

A server for --pg is one of:
  local, or a path             an installed PostgreSQL, from which splab makes a private cluster
  conda:18, conda:13.23        conda-forge's build
  docker:18, docker:IMAGE      a container made from the official image, or from IMAGE
  src:DIR[@REV][+FILE.patch]   a source tree, built in the cache
  postgres://...               a running server: timing only, in a scratch database
Without --pg, splab takes the first that works of local, Docker and conda; on macOS, Docker first.`,
		Example: `  splab compare
  splab compare --variant sql,spi-batch --set batch=1,10,100,1000
  splab compare old.sql new.sql --setup tables.sql
  splab compare queries.sql --each --setup shop.dump --set customer=7,42
  splab compare bench.sql --extension old=.@HEAD --extension new=.
  splab compare call --pg old=conda:13 --pg new=conda:14
  splab compare --pg base=src:postgres@master --pg patched=src:postgres@master+x.patch \
      --fail-if-slower 2%`,
		ValidArgsFunction: completeExperiments,
		RunE: func(cmd *cobra.Command, args []string) error {
			progress := newProgress()
			opts.Experiment = args
			opts.Progress = progress.show
			if !cmd.Flags().Changed("restore") {
				opts.Restore = "" // so that an experiment file's own choice holds
			}
			run, err := lab.Compare(cmd.Context(), opts)
			progress.finish()
			if run == nil {
				return err
			}
			err = errors.Join(err, run.Write(os.Stdout, format, useColor()))
			fmt.Fprintln(os.Stderr, "The run is in", run.Dir())
			if err != nil || !cmd.Flags().Changed("fail-if-slower") {
				return err
			}
			passedOver, err := run.Gate(float64(limit))
			for _, skipped := range passedOver {
				fmt.Fprintln(os.Stderr, "--fail-if-slower does not count", skipped)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&opts.Servers, "pg", nil,
		"a server, as `[NAME=]SERVER`; with several, the first is the baseline")
	flags.StringArrayVar(&opts.Extensions, "extension", nil,
		"build a PGXS extension for each server, from `[NAME=]DIR[@REV]`; the same one twice is compared")
	flags.StringSliceVar(&opts.Variants, "variant", nil, "the variants to run, as `A,B` or all")
	flags.StringVar(&opts.Baseline, "baseline", "", "the `VARIANT` that the others are compared with")
	flags.StringArrayVar(&opts.Set, "set", nil,
		"a parameter or a psql variable, as `NAME=V[,V]`; several values make a sweep")
	flags.StringArrayVar(&opts.Settings, "setting", nil, "a server setting, as `GUC=VALUE`")
	flags.Var((*files)(&opts.MoreSetup), "setup",
		"for SQL files: a `FILE` to run once, first: a psql script or any output of pg_dump; repeatable")
	flags.StringVar(&opts.Reset, "reset", "", "for SQL files: a `FILE` to run untimed before each sample")
	flags.BoolVar(&opts.Each, "each", false, "for SQL files: make each timed statement a variant")
	flags.Float64Var(&opts.Units, "units", 0, "for SQL files: one sample does `N` units of work")
	flags.StringVar(&opts.Unit, "unit", "", "for SQL files: the `NAME` of what --units counts, such as row")
	choiceFlag(cmd, &opts.Restore, "restore", "fresh data before each sample", "auto", "on", "off")
	flags.DurationVar(&opts.Time, "time", 0,
		"the timing budget, a `DURATION` (default 20s, or the experiment's)")
	flags.Var((*percent)(&opts.Precision), "precision", "stop sooner, once every interval is this tight")
	flags.DurationVar(&opts.Timeout, "timeout", 10*time.Minute,
		"the longest `DURATION` of a statement; 0 for any")
	choiceFlag(cmd, &opts.Profile, "profile", "the sampler", "auto", "perf", "self", "off")
	flags.BoolVar(&opts.Counts, "counts", false,
		"also count allocations, copies, system calls, buffers and more")
	choiceFlag(cmd, &opts.Cache, "cache", "the caches at each sample", "warm", "cold")
	flags.IntVar(&opts.Layouts, "layouts", 0,
		"time source builds and extensions in `N` link layouts; 1 is as linked (default: by --time)")
	choiceFlag(cmd, &opts.Slice, "slice", "long samples take turns on the CPU", "auto", "off")
	flags.Var(&limit, "fail-if-slower",
		"exit 3 if a whole interval is more than this above its baseline, and 1 if a variant is lost")
	flags.Int64Var(&opts.Seed, "seed", 0, "seed the order of samples and the random values with `N`")
	flags.StringVar(&opts.Out, "out", "", "a new `DIR` for the run (default splab-runs/TIME-EXPERIMENT)")
	choiceFlag(cmd, &format, "format", "one of", lab.Formats()...)
	complete(cmd, "pg",
		cobra.FixedCompletions([]string{"local", "conda:18", "docker:18"}, cobra.ShellCompDirectiveDefault))
	complete(cmd, "variant", completeVariants)
	complete(cmd, "baseline", completeVariants)
	return cmd
}
