package driver

import (
	"cmp"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/shell"
	"splab/lab/options"
)

// Options are the user's, and what the driver adds to them on its way.
type Options struct {
	options.Options

	// revisions are the Extensions, once they are pinned.
	revisions []build.Revision
	// set is what a run notes of the others of its command.
	set *record.Set
	// uncounted leaves out the counting pass, whatever asks for it.
	uncounted bool
	// wholeProfiles gives each result its whole share of the profiling pass, even in a run that settles.
	wholeProfiles bool
	// undecided, if it is set, ends the timing pass as soon as it lists no result.
	undecided func(*record.Run) []record.Key
	// unsettled, if it is set, lists more results that a run which settles must go on timing.
	unsettled func(*record.Run) []record.Key
}

func (o Options) news() progress.Func { return o.Progress }

// keepVariable, in the environment, says which set-ups the cache keeps. Its values name the keepPolicies.
const keepVariable = "SPLAB_KEEP_SETUPS"

var keepPolicies = map[string]dataset.Policy{"slow": dataset.KeepSlow, "all": dataset.KeepAll, "none": nil}

func keepWord() string { return cmp.Or(os.Getenv(keepVariable), "slow") }

// mostLayouts take about 10 GB for each build.
const mostLayouts = 1000

// check finds what is wrong before anything is started, and parses the servers.
func (o Options) check(plan *experiment.Plan) ([]build.Spec, error) {
	for _, flag := range o.Flags() {
		if word, isOne := flag.Value.(*string); isOne && flag.Words != nil {
			if err := oneOf("--"+flag.Name, *word, flag.Words...); err != nil {
				return nil, err
			}
		}
	}
	if err := oneOf(keepVariable, keepWord(), slices.Sorted(maps.Keys(keepPolicies))...); err != nil {
		return nil, err
	}
	if err := plan.CheckOutsideWrites(); err != nil {
		return nil, err
	}
	if err := o.checkPgbench(plan); err != nil {
		return nil, err
	}
	if o.Layouts < 0 || o.Layouts > mostLayouts {
		return nil, fault.Inputf("--layouts must be from 1 to %d", mostLayouts)
	}
	units := o.Units
	negative := o.Time < 0 || o.Timeout < 0 || o.Precision < 0 || units < 0
	if negative || math.IsNaN(units+o.Precision) || math.IsInf(units, 0) {
		return nil, fault.Inputf("--time, --timeout, --precision and --units must be positive numbers")
	}
	if limit := o.FailIfSlower; limit != nil && !(*limit >= 0) {
		return nil, fault.Inputf("--fail-if-slower must not be negative")
	}
	for name := range plan.Settings {
		if err := cluster.CheckSetting(name); err != nil {
			return nil, err
		}
	}
	specs, err := build.ParseAll(o.Servers)
	if err == nil && o.Layouts > 1 && !slices.ContainsFunc(specs, isSource) && len(o.Extensions) == 0 {
		return nil, fault.Inputf("--layouts needs code that splab builds; " +
			"give --pg src:DIR or --extension DIR")
	}
	for _, spec := range specs {
		if spec.Kind == record.URL && o.isCold() {
			return nil, fault.Inputf("--cache cold needs a server that splab starts, and %s is a running one",
				spec.Text)
		}
		if spec.Kind == record.URL && len(o.Extensions) > 0 {
			return nil, fault.Inputf("--extension needs a server that splab starts, and %s is a running "+
				"one; install the extension there yourself, or use --pg local", spec.Text)
		}
	}
	return specs, err
}

func (o Options) checkPgbench(plan *experiment.Plan) error {
	if !plan.UsesPgbench() {
		return nil
	}
	if o.Counts || o.isCold() {
		return fault.Inputf("--counts and --cache cold need splab's own client, and pgbench runs these " +
			"scripts; give plain SQL without --clients, or an experiment file with the key random")
	}
	if profiler.Mode(o.Profile) == profiler.Perf {
		o.news().Notef("pgbench's backends sample themselves, so perf is not used.")
	}
	return nil
}

func (o Options) isCold() bool { return record.Cache(o.Cache) == record.Cold }

func isSource(spec build.Spec) bool { return spec.Kind == record.Source }

// oneOf also takes an empty value, which stands for the default.
func oneOf[T ~string](flag string, value T, valid ...T) error {
	if value == "" || slices.Contains(valid, value) {
		return nil
	}
	var words []string
	for _, word := range valid {
		words = append(words, string(word))
	}
	return fault.Inputf("%s cannot be %q; %s", flag, value, fault.Suggest(string(value), words))
}

func (o Options) comparesBuilds() bool { return len(o.Servers) > 1 || len(o.revisions) > 1 }

// settles reports whether each pass may end once its figures are settled, with the budget as its ceiling.
func (o Options) settles() bool { return o.Time == 0 }

// sampler is the mode for profiles. Those of a run that settles are short, and perf would take longer to
// start and to read them than to record. A built-in experiment is also about the kernel's part, though.
func (o Options) sampler(plan *experiment.Plan) profiler.Mode {
	mode := cmp.Or(profiler.Mode(o.Profile), profiler.Auto)
	if mode == profiler.Auto && o.settles() && !plan.IsBuiltIn {
		return profiler.Quickest
	}
	return mode
}

// budget is the time for the timing pass.
func (o Options) budget(plan *experiment.Plan) time.Duration {
	if plan.Survey && !o.comparesBuilds() { // it has no small changes to look for
		return cmp.Or(o.Time, min(plan.Time, experiment.DefaultTime), experiment.DefaultTime)
	}
	return cmp.Or(o.Time, plan.Time, experiment.DefaultTime)
}

func (o Options) session(plan *experiment.Plan, seed int64) session.Options {
	return session.Options{
		Budget:    o.budget(plan),
		Timeout:   o.Timeout,
		Sampler:   o.sampler(plan),
		Cold:      o.isCold(),
		Revisions: o.revisions,
		Layouts:   o.Layouts,
		NoPinning: o.Slice == "off",
		Setups:    dataset.CacheOptions{Keep: keepPolicies[keepWord()], Reload: o.Reload},
		Seed:      seed,
		Progress:  o.Progress,
	}
}

// command is the command line that measures the same again on those builds. It names commits, as a branch
// may move.
func (o Options) command(builds []*build.Build) string {
	o.Servers = nil
	for i, b := range builds {
		if i == 0 || b.Spec != builds[i-1].Spec { // each revision has a build of its own
			o.Servers = append(o.Servers, b.PinnedArgument())
		}
	}
	o.Extensions = build.PinnedArguments(o.Extensions, o.revisions)
	return shell.Join(slices.Concat([]string{"splab", "compare"}, o.Experiment, o.Arguments())...)
}
