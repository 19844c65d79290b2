package driver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis"
	"splab/lab/internal/cache"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/machine"
	"splab/lab/internal/present/report"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/record/rundir"
	"splab/lab/internal/secret"
	"splab/lab/internal/server/build"
)

// recorder analyses what has been observed and saves it: as the passes go, in case
// splab is killed, and once more at the end.
type recorder struct {
	opts   Options
	header record.Run
	rules  analysis.Rules
	// secrets names the variables that hold passwords.
	secrets secret.Variables
	dir     *rundir.Dir
	builds  []*build.Build
	// inputs are the experiment's files and the builds' patches.
	inputs      []rundir.File
	diagnostics []record.Diagnostic
	presence    *cache.Presence
	// table has the figures so far, as they were at the time tabled.
	table  string
	tabled time.Time
}

// newRecorder claims the run's directory. The caller must finish and close.
func newRecorder(plan *experiment.Plan, opts Options) (*recorder, error) {
	r := &recorder{
		opts:        opts,
		secrets:     plan.Secrets,
		header:      header(plan, opts),
		diagnostics: slices.Clone(plan.Diagnostics),
		rules: analysis.Rules{
			Baseline:  plan.Baseline,
			Survey:    plan.Survey,
			Named:     plan.Named,
			Answers:   plan.Answers,
			Precision: opts.Precision,
			Settings:  map[record.Point]map[string]string{},
		},
	}
	for _, variant := range plan.Variants {
		r.rules.Settings[variant.Point] = variant.Settings
	}
	for name, content := range plan.Files {
		r.inputs = append(r.inputs, rundir.File{Name: name, Write: func(w io.Writer) error {
			_, err := io.Copy(w, io.NewSectionReader(content, 0, content.Size()))
			return err
		}})
	}
	var err error
	if r.presence, err = cache.Announce(); err != nil {
		return nil, err
	}
	empty := r.analyze(record.Observed{})
	empty.Error = record.StillStarting
	if r.dir, err = rundir.Claim(opts.Out, r.withoutSecrets(empty)); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// header is what is known of a run before any server starts.
func header(plan *experiment.Plan, opts Options) record.Run {
	return record.Run{
		Format:      record.Format,
		Experiment:  plan.Name,
		Unit:        plan.Unit,
		Title:       plan.Title,
		Notes:       plan.Notes,
		PublishedBy: plan.PublishedBy,
		Focus:       plan.Focus,
		Swept:       plan.Swept,
		NotChosen:   plan.NotChosen,
		Setup:       plan.Variants[0].Excerpt(true),
		ShowCounts:  plan.ShowCounts,
		CountsAsked: opts.Counts,
		Survey:      plan.Survey,
		Set:         opts.set,
		Splab:       Version(),
		Started:     time.Now().UTC().Truncate(time.Millisecond),
		Seed:        cmp.Or(opts.Seed, 1+rand.Int64N(1<<31)),
		Machine:     machine.Describe(),
		Timing:      record.Timing{Cache: cmp.Or(record.Cache(opts.Cache), record.Warm)},
	}
}

func (r *recorder) close() { r.presence.Leave() }

// noteBuilds keeps what it takes to repeat the run on the same builds.
func (r *recorder) noteBuilds(builds []*build.Build) {
	r.builds = builds
	repeat := r.opts
	repeat.Set = r.secrets.HideAssignments(repeat.Set)
	repeat.Settings = r.secrets.HideAssignments(repeat.Settings)
	if len(repeat.Experiment) == 0 { // a lesson's, of which only the saved copy has a path
		repeat.Experiment = []string{filepath.Join(r.dir.Path, experiment.SavedName)}
	}
	r.header.Command = repeat.command(builds)
	for _, b := range builds {
		for _, diff := range b.Uncommitted() { // numbered 0, as it is applied before any patch
			r.inputs = append(r.inputs, rundir.Patch(b.Name, -1, diff.File, string(diff.Text)))
		}
		for i, patch := range b.Patches {
			r.inputs = append(r.inputs, rundir.Patch(b.Name, i, patch.File, string(patch.Text)))
		}
	}
}

// noteScript keeps the script that repeats the run, or says why there is none.
func (r *recorder) noteScript(script record.Script, err error) {
	if err != nil {
		r.opts.news().Notef("The run will have no %s: %v", record.ScriptFile, err)
		return
	}
	r.header.Script = record.ScriptFile
	r.header.ScriptNeeds = script.Needs
	r.header.ScriptFiles = script.Files
	r.header.ScriptValues = script.Values
	r.inputs = append(r.inputs, rundir.Text(record.ScriptFile, script.Text))
}

func (r *recorder) analyze(seen record.Observed) *record.Run {
	seen.Diagnostics = r.diagnostics
	return analysis.Analyze(r.header, r.rules, seen)
}

// withoutSecrets must be given every run that is saved or returned.
func (r *recorder) withoutSecrets(run *record.Run) *record.Run {
	return secret.HideWithin(run, r.secrets)
}

// files are all that goes beside run.json but the report. It notes the profiles' names in run.
func (r *recorder) files(run *record.Run, seen record.Observed) []rundir.File {
	files := slices.Clone(r.inputs)
	for i, key := range run.Keys() {
		if profiled, ok := seen.Profiles.Of[key]; ok {
			files = append(files, rundir.Profile(run, &run.Results[i], profiled.Profile))
		}
	}
	return files
}

// tabulate renews the table that goes with the news of each stage, unless it has only just done so.
func (r *recorder) tabulate(seen record.Observed) {
	const pause = 200 * time.Millisecond
	if r.opts.Progress != nil && (time.Since(r.tabled) > pause || seen.Timings.Timing.StoppedBy != "") {
		r.table, r.tabled = report.SoFar(r.withoutSecrets(r.analyze(seen))), time.Now()
	}
}

// tell passes on a session's news, with the table.
func (r *recorder) tell(news progress.News) {
	if news.Stage != "" {
		news.Table = r.table
		news.AtMost = news.Total > 0 && (r.opts.settles() || r.opts.undecided != nil)
	}
	r.opts.news().Tell(news)
}

// checkpoint saves the run so far, and looks out for other runs.
func (r *recorder) checkpoint(seen record.Observed) {
	if r.presence.Others() > 0 {
		r.diagnostics = append(r.diagnostics, record.Diagnostic{
			Code: record.AnotherRun,
			Text: "Another splab was running at the same time, and each disturbs the other's timings",
			Fix:  "run them one after the other",
		})
	}
	run := r.withoutSecrets(r.analyze(seen))
	run.Error = record.StillMeasuring
	_ = r.dir.Save(run, r.files(run, seen)...) // finish reports an error that lasts
}

// finish saves the run, as incomplete if there was a failure, which it passes on.
// A run without any rounds is not kept.
func (r *recorder) finish(ctx context.Context, seen record.Observed, failure error) (*Saved, error) {
	if failure != nil && ctx.Err() != nil {
		failure = context.Cause(ctx) // whatever else failed, it failed of that
	}
	if seen.Timings.Timing.Rounds == 0 {
		r.dir.Release()
		return nil, failure
	}
	run := r.analyze(seen)
	switch {
	case failure == nil:
		run.Complete = true
	case errors.Is(failure, context.Canceled):
		run.Error = record.Interrupted
	default:
		run.Error = failure.Error()
	}
	run = r.withoutSecrets(run)
	inMemory := func(result *record.Result) (*profile.Profile, error) {
		return seen.Profiles.Of[run.KeyOf(result)].Profile, nil
	}
	err := r.dir.Finish(run, append(r.files(run, seen), pageOf(run, inMemory))...)
	return &Saved{Dir: r.dir.Path, Run: run, builds: r.builds}, errors.Join(failure, err)
}

func pageOf(run *record.Run, profiles report.Profiles) rundir.File {
	return rundir.File{Name: rundir.PageFile, Write: func(w io.Writer) error {
		return report.Run(w, "html", run, profiles, report.Options{})
	}}
}
