package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"splab/lab"
)

// measuring is the flags that compare and bisect share.
type measuring struct {
	opts   lab.Options
	report lab.ReportOptions
	gate   gate
}

func (m *measuring) addFlags(cmd *cobra.Command) {
	opts := &m.opts
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&opts.Servers, "pg", nil,
		"a server, as `[NAME=]SERVER`; with several, the first is the baseline")
	flags.StringArrayVar(&opts.Extensions, "extension", nil,
		"build a PGXS extension for each server, from `[NAME=]DIR[@REV]`; the same one twice is compared")
	flags.StringSliceVar(&opts.Variants, "variant", nil, "the variants to run, as `A,B` or all")
	flags.StringVar(&opts.Baseline, "baseline", "", "the `VARIANT` that the others are compared with")
	flags.StringArrayVar(&opts.Set, "set", nil,
		"a parameter or a psql or pgbench variable, as `NAME=V[,V]`; several values make a sweep")
	flags.StringArrayVar(&opts.Settings, "setting", nil, "a server setting, as `GUC=VALUE`")
	flags.StringArrayVar(&opts.Setup, "setup", nil,
		"for SQL files: a `FILE` to run once, first: "+
			"a psql script, any output of pg_dump or pgbench:SCALE; repeatable")
	flags.StringVar(&opts.Reset, "reset", "", "for SQL files: a `FILE` to run untimed before each sample")
	flags.BoolVar(&opts.Each, "each", false, "for SQL files: make each timed statement a variant")
	flags.Float64Var(&opts.Units, "units", 0, "for SQL files: one sample does `N` units of work")
	flags.StringVar(&opts.Unit, "unit", "", "for SQL files: the `NAME` of what --units counts, such as row")
	flags.BoolVar(&opts.Pgbench, "pgbench", false, "the SQL files are pgbench scripts")
	flags.IntSliceVar(&opts.Clients, "clients", nil,
		"for SQL files: have pgbench run `N[,N]` clients; several values make a sweep")
	choiceFlag(cmd, &opts.Protocol, "protocol", "for SQL files: how statements are sent",
		"simple", "extended", "prepared")
	choiceFlag(cmd, &opts.Restore, "restore", "fresh data before each sample", "auto", "on", "off")
	flags.BoolVar(&opts.AllowOutsideWrites, "allow-outside-writes", false,
		"let SQL write to other servers and to files, and run shell commands, each time that it is repeated")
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
	choiceFlag(cmd, &opts.Slice, "slice",
		"long samples take turns on the CPU, and pgbench is pinned and paused", "auto", "off")
	m.gate.addFlag(cmd)
	flags.Int64Var(&opts.Seed, "seed", 0, "seed the order of samples and the random values with `N`")
	flags.StringVar(&opts.Out, "out", "", "a new `DIR` for the run (default splab-runs/TIME-EXPERIMENT)")
	addReportFlags(cmd, &m.report)
	complete(cmd, "pg",
		cobra.FixedCompletions([]string{"local", "conda:18", "docker:18"}, cobra.ShellCompDirectiveDefault))
	complete(cmd, "variant", completeVariants)
	complete(cmd, "baseline", completeVariants)
}

func (m *measuring) options(cmd *cobra.Command, experiment []string, progress *progress) lab.Options {
	opts := m.opts
	opts.Experiment = experiment
	opts.Progress = progress.show
	if !cmd.Flags().Changed("restore") {
		opts.Restore = "" // so that an experiment file's own choice holds
	}
	if !cmd.Flags().Changed("protocol") {
		opts.Protocol = ""
	}
	return opts
}

// gate is --fail-if-slower.
type gate struct{ limit percent }

func (g *gate) addFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&g.limit, "fail-if-slower",
		"exit 3 if a whole interval is more than this above its baseline, and 1 if a variant is lost")
}

// apply does nothing unless the flag was given.
func (g *gate) apply(cmd *cobra.Command, judge func(limit float64) ([]string, error)) error {
	if !cmd.Flags().Changed("fail-if-slower") {
		return nil
	}
	passedOver, err := judge(float64(g.limit))
	for _, skipped := range passedOver {
		fmt.Fprintln(os.Stderr, "--fail-if-slower does not count", skipped)
	}
	return err
}
