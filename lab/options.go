package lab

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/server"
)

// Options are those of `splab compare`, whose flags the comments name. The zero
// value runs the norm experiment on the first server that works.
type Options struct {
	// Experiment is a built-in's name, one TOML file, or SQL files.
	Experiment []string
	Servers    []string // --pg
	Variants   []string // --variant
	Baseline   string   // --baseline
	Set        []string // --set
	Settings   []string // --setting
	Setup      string   // --setup
	Reset      string   // --reset
	Units      float64  // --units

	Time      time.Duration // --time; zero for the experiment's own, else 20 s
	Precision float64       // --precision, as a fraction: 0.01 is 1%
	Timeout   time.Duration // --timeout; zero for none
	Profile   string        // --profile; empty for "auto"
	Counts    bool          // --counts
	Cache     string        // --cache; empty for "warm"
	Seed      int64         // --seed; zero for a random one
	Out       string        // --out

	// Progress, if set, is called as the work goes on, but never during a sample.
	Progress func(Progress)
}

const (
	defaultExperiment = "norm"
	defaultTime       = 20 * time.Second
)

func (o Options) choices() experiment.Choices {
	return experiment.Choices{Variants: o.Variants, Baseline: o.Baseline, Set: o.Set, Settings: o.Settings,
		Setup: o.Setup, Reset: o.Reset, Units: o.Units}
}

// check finds what is wrong with the options alone, and parses the servers.
func (o Options) check() ([]server.Spec, error) {
	for _, flag := range []struct {
		name, value string
		valid       []string
	}{
		{"--profile", o.Profile, []string{"auto", "perf", "self", "off"}},
		{"--cache", o.Cache, []string{"warm", "cold"}},
	} {
		if flag.value != "" && !slices.Contains(flag.valid, flag.value) {
			return nil, fault.Inputf("%s cannot be %q; %s", flag.name, flag.value, fault.Suggest(flag.value, flag.valid))
		}
	}
	if o.Time < 0 || o.Timeout < 0 || o.Precision < 0 || o.Units < 0 || math.IsNaN(o.Units+o.Precision) || math.IsInf(o.Units, 0) {
		return nil, fault.Inputf("--time, --timeout, --precision and --units must be positive numbers")
	}
	var specs []server.Spec
	for _, text := range o.Servers {
		spec, err := server.Parse(text)
		if err != nil {
			return nil, err
		}
		if spec.Kind == server.URL && o.Cache == "cold" {
			return nil, fault.Inputf("--cache cold needs a server that splab starts, and %s is a running one", spec.Text)
		}
		for n := 2; slices.ContainsFunc(specs, func(s server.Spec) bool { return s.Name == spec.Name }); n++ {
			if !strings.HasPrefix(spec.Name, spec.Text) {
				return nil, fault.Inputf("two servers are named %s; give each --pg its own NAME=", spec.Name)
			}
			spec.Name = spec.Text + "-" + strconv.Itoa(n)
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// command is the command line that measures the same again on those servers.
func (o Options) command(specs []server.Spec) string {
	words := append([]string{"splab", "compare"}, o.Experiment...)
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" && value != "0" && value != "0s" && value != "0%" {
				words = append(words, flag, value)
			}
		}
	}
	for _, spec := range specs {
		if spec.Name == spec.Text || strings.HasPrefix(spec.Name, spec.Text+"-") {
			add("--pg", spec.Text)
		} else {
			add("--pg", spec.Name+"="+spec.Text)
		}
	}
	add("--variant", strings.Join(o.Variants, ","))
	add("--baseline", o.Baseline)
	add("--set", o.Set...)
	add("--setting", o.Settings...)
	add("--setup", o.Setup)
	add("--reset", o.Reset)
	add("--units", strconv.FormatFloat(o.Units, 'f', -1, 64))
	add("--time", o.Time.String())
	add("--precision", strconv.FormatFloat(100*o.Precision, 'g', 6, 64)+"%")
	add("--profile", strings.TrimPrefix(o.Profile, "auto"))
	add("--cache", strings.TrimPrefix(o.Cache, "warm"))
	if o.Counts {
		words = append(words, "--counts")
	}
	for i, word := range words {
		if !shellSafe.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// budget is the time for the timing pass.
func (o Options) budget(plan *experiment.Plan) time.Duration {
	return cmp.Or(o.Time, plan.Time, defaultTime)
}

// choseSampler reports whether --profile names one, so that to do without is a failure.
func (o Options) choseSampler() bool { return o.Profile == "perf" || o.Profile == "self" }
