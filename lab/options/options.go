// Package options declares the options of `splab compare` and `splab bisect`. Package lab gives them the
// name lab.Options. The command line, its help, its completions, the check of each word and the command that
// repeats a run all follow from this file.
package options

import "time"

// Options has a field for each flag, which its comment names. Flags says what each means.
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
	Reload     bool     // --reload
	Reset      string   // --reset
	Restore    string   // --restore; empty for the experiment's own, else "auto"
	Each       bool     // --each
	Unit       string   // --unit
	Units      float64  // --units
	Pgbench    bool     // --pgbench
	Clients    []int    // --clients
	Protocol   string   // --protocol; empty for "simple", or with a pipeline, "extended"

	Answers string   // --answers; empty for the experiment's own
	Check   string   // --check
	Ignore  []string // --ignore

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

	// FailIfSlower is the limit that will be given to Gate, as in new(0.02) for 2%, or nil. Results that are
	// undecided at that limit are timed for up to three times as long.
	FailIfSlower *float64

	AllowOutsideWrites bool // --allow-outside-writes

	// Progress, if set, is called as the work goes on, but never during a sample.
	Progress func(Progress)
}

// Progress is news from long work: a stage, or a note.
type Progress struct {
	// Stage says what is being done. Left is the time that all the measuring
	// still needs, out of Total; both are zero while that is unknown.
	Stage       string
	Left, Total time.Duration
	// AtMost says that Left is a ceiling, as the measuring will end once its figures are settled.
	AtMost bool
	// Table comes with a stage. It has the times and ratios so far, as lines of text.
	Table string
	// Note, when it is not empty, is instead a line that the user should see.
	Note string
}

// Flags gives the flags for o's fields, in the order of the help.
func (o *Options) Flags() []Flag {
	const forSQL = "for SQL files: "
	return []Flag{
		{Name: "pg", Value: &o.Servers,
			Usage: "a server, as `[NAME=]SERVER`; with several, the first is the baseline"},
		{Name: "extension", Value: &o.Extensions,
			Usage: "build a PGXS extension for each server, from `[NAME=]DIR[@REV]`; " +
				"the same one twice is compared"},
		{Name: "variant", Value: (*List)(&o.Variants), Usage: "the variants to run, as `A,B` or all"},
		{Name: "baseline", Value: &o.Baseline, Usage: "the `VARIANT` that the others are compared with"},
		{Name: "set", Value: &o.Set,
			Usage: "a parameter or a psql or pgbench variable, as `NAME=V[,V]`; several values make a sweep"},
		{Name: "setting", Value: &o.Settings, Usage: "a server setting, as `GUC=VALUE`"},
		{Name: "setup", Value: &o.Setup,
			Usage: forSQL + "a `FILE` to run once, first: " +
				"a psql script, any output of pg_dump or pgbench:SCALE; repeatable"},
		{Name: "reload", Value: &o.Reload, Incidental: true,
			Usage: "run the set-up again, in place of the data that an earlier run has cached"},
		{Name: "reset", Value: &o.Reset, Usage: forSQL + "a `FILE` to run untimed before each execution"},
		{Name: "each", Value: &o.Each, Usage: forSQL + "make each timed statement a variant"},
		{Name: "units", Value: &o.Units, Usage: forSQL + "one execution does `N` units of work"},
		{Name: "unit", Value: &o.Unit, Usage: forSQL + "the `NAME` of what --units counts, such as row"},
		{Name: "pgbench", Value: &o.Pgbench, Usage: "the SQL files are pgbench scripts"},
		{Name: "clients", Value: &o.Clients,
			Usage: forSQL + "have pgbench run `N[,N]` clients; several values make a sweep"},
		{Name: "protocol", Value: &o.Protocol, Words: []string{"simple", "extended", "prepared"},
			OverridesFile: true,
			Usage:         forSQL + "how statements are sent"},
		{Name: "restore", Value: &o.Restore, Words: []string{"auto", "on", "off"}, OverridesFile: true,
			Usage: "fresh data before each execution"},
		{Name: "answers", Value: &o.Answers, Words: []string{"equal", "any"}, OverridesFile: true,
			Usage: "whether results must give the same answer and leave the same data"},
		{Name: "check", Value: &o.Check,
			Usage: forSQL + "a `FILE` with an untimed query, whose rows alone are compared"},
		{Name: "ignore", Value: (*List)(&o.Ignore),
			Usage: "leave `[TABLE.]COLUMN` out when answers and data are compared; repeatable"},
		{Name: "allow-outside-writes", Value: &o.AllowOutsideWrites,
			Usage: "let SQL write to other servers and to files, and run shell commands, " +
				"each time that it is repeated"},
		{Name: "time", Value: &o.Time,
			Usage: "time for this whole `DURATION` (default: until settled, 20s at most)"},
		{Name: "precision", Value: (*Percent)(&o.Precision),
			Usage: "stop sooner, once every interval is this tight"},
		{Name: "timeout", Value: &o.Timeout, Incidental: true,
			Usage: "the longest `DURATION` of a statement; 0 for any"},
		{Name: "profile", Value: &o.Profile, Words: []string{"auto", "perf", "self", "off"},
			Usage: "the sampler"},
		{Name: "counts", Value: &o.Counts,
			Usage: "also count allocations, copies, system calls, buffers and more"},
		{Name: "cache", Value: &o.Cache, Words: []string{"warm", "cold"},
			Usage: "the caches at each execution"},
		{Name: "layouts", Value: &o.Layouts,
			Usage: "time source builds and extensions in `N` link layouts; 1 is as linked " +
				"(default: by --time)"},
		{Name: "slice", Value: &o.Slice, Words: []string{"auto", "off"},
			Usage: "pin clients to their backends' CPUs, slice long executions, and pause pgbench"},
		{Name: "seed", Value: &o.Seed, Incidental: true,
			Usage: "seed the order of samples and the random values with `N`"},
		{Name: "out", Value: &o.Out, Incidental: true,
			Usage: "a new `DIR` for the run (default splab-runs/TIME-EXPERIMENT)"},
		GateFlag(&o.FailIfSlower),
	}
}

// GateFlag is --fail-if-slower, which `splab report` has too.
func GateFlag(limit **float64) Flag {
	return Flag{Name: "fail-if-slower", Value: limit, Incidental: true,
		Usage: "exit 3 if a whole interval is more than this above its baseline, " +
			"and 1 if a result is undecided, wrong or lost"}
}
