package driver

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/shell"
)

// Options are those of lab.Options, which explains them.
type Options struct {
	Experiment []string
	Choices    experiment.Choices
	Servers    []string
	Extensions []string
	Time       time.Duration
	Precision  float64
	Timeout    time.Duration
	Profile    profiler.Mode
	Counts     bool
	Cache      record.Cache
	Layouts    int
	Slice      Slice
	Seed       int64
	Out        string
	Shard      string
	Progress   progress.Func

	// revisions are the Extensions, once they are pinned.
	revisions []build.Revision
	// set is what a run notes of the others of its command.
	set *record.Set
	// uncounted leaves out the counting pass, whatever asks for it.
	uncounted bool
	// undecided, if it is set, ends the timing pass as soon as it lists no result.
	undecided func(*record.Run) []record.Key
}

// Slice is a value of --slice.
type Slice string

const (
	sliceAuto Slice = "auto"
	sliceOff  Slice = "off"
)

// mostLayouts take about 10 GB for each build.
const mostLayouts = 1000

// check finds what is wrong before anything is started, and parses the servers.
func (o Options) check(plan *experiment.Plan) ([]build.Spec, error) {
	err := oneOf("--profile", o.Profile, profiler.Auto, profiler.Perf, profiler.Self, profiler.Off)
	if err != nil {
		return nil, err
	}
	if err := oneOf("--cache", o.Cache, record.Warm, record.Cold); err != nil {
		return nil, err
	}
	err = oneOf("--restore", o.Choices.Restore, experiment.RestoreAuto, experiment.RestoreOn,
		experiment.RestoreOff)
	if err != nil {
		return nil, err
	}
	if err := oneOf("--slice", o.Slice, sliceAuto, sliceOff); err != nil {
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
	units := o.Choices.Units
	negative := o.Time < 0 || o.Timeout < 0 || o.Precision < 0 || units < 0
	if negative || math.IsNaN(units+o.Precision) || math.IsInf(units, 0) {
		return nil, fault.Inputf("--time, --timeout, --precision and --units must be positive numbers")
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
		if spec.Kind == record.URL && o.Cache == record.Cold {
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
	err := oneOf("--protocol", o.Choices.Protocol, experiment.Simple, experiment.Extended,
		experiment.Prepared)
	if err != nil || !plan.UsesPgbench() {
		return err
	}
	if o.Counts || o.Cache == record.Cold {
		return fault.Inputf("--counts and --cache cold need splab's own client, and pgbench runs these " +
			"scripts; give plain SQL without --clients, or an experiment file with the key random")
	}
	if o.Profile == profiler.Perf {
		o.Progress.Notef("pgbench's backends sample themselves, so perf is not used.")
	}
	return nil
}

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
		Sampler:   cmp.Or(o.Profile, profiler.Auto),
		Cold:      o.Cache == record.Cold,
		Revisions: o.revisions,
		Layouts:   o.Layouts,
		Unpinned:  o.Slice == sliceOff,
		Seed:      seed,
		Progress:  o.Progress,
	}
}

// command is the command line that measures the same again on those builds.
func (o Options) command(builds []*build.Build) string {
	words := append([]string{"splab", "compare"}, o.Experiment...)
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, value)
			}
		}
	}
	for i, b := range builds {
		if i == 0 || b.Spec != builds[i-1].Spec { // each revision has a build of its own
			add("--pg", b.Argument())
		}
	}
	add("--extension", o.Extensions...)
	add("--variant", strings.Join(o.Choices.Variants, ","))
	add("--baseline", o.Choices.Baseline)
	add("--set", o.Choices.Set...)
	add("--setting", o.Choices.Settings...)
	add("--setup", o.Choices.Setup...)
	add("--reset", o.Choices.Reset)
	add("--restore", string(o.Choices.Restore))
	if o.Choices.AllowOutsideWrites {
		words = append(words, "--allow-outside-writes")
	}
	if o.Choices.Each {
		words = append(words, "--each")
	}
	if o.Choices.Pgbench {
		words = append(words, "--pgbench")
	}
	add("--clients", o.Choices.ClientsFlag())
	add("--protocol", o.Choices.Protocol)
	add("--unit", o.Choices.Unit)
	if o.Choices.Units != 0 {
		add("--units", strconv.FormatFloat(o.Choices.Units, 'f', -1, 64))
	}
	if o.Time != 0 {
		add("--time", o.Time.String())
	}
	if o.Precision != 0 {
		add("--precision", strconv.FormatFloat(100*o.Precision, 'g', 6, 64)+"%")
	}
	if o.Profile != profiler.Auto {
		add("--profile", string(o.Profile))
	}
	if o.Cache != record.Warm {
		add("--cache", string(o.Cache))
	}
	if o.Layouts != 0 {
		add("--layouts", strconv.Itoa(o.Layouts))
	}
	if o.Slice != sliceAuto {
		add("--slice", string(o.Slice))
	}
	if o.Counts {
		words = append(words, "--counts")
	}
	return shell.Join(words...)
}
