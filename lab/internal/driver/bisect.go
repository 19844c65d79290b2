package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/analysis"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

const (
	// patience is how many budgets a step may take to tell its side. Most take a fraction of one.
	patience = 3
	// stepLayouts is their default number in a step, where the longer budget would link more than it runs.
	stepLayouts = 24
	// mostFailures is how many commits in a row may build and then fail, before the fault
	// is taken to lie elsewhere, as with a full disk.
	mostFailures = 5
)

// bisector is a bisection under way.
type bisector struct {
	*notebook
	commits commits
	opts    Options
	plan    *experiment.Plan
}

// Bisect searches a range for the commit that changed a time. It saves one run, which has the
// bisection in it: that of the commit against its parent, or else that of the ends.
func Bisect(ctx context.Context, search Search, opts Options) (*Saved, error) {
	plan, err := loadPlan(ctx, opts)
	if err != nil {
		return nil, err
	}
	commits, err := findCommits(ctx, search, opts)
	if err != nil {
		return nil, err
	}
	book, err := openNotebook(ctx, commits, plan, search, opts)
	if err != nil {
		return nil, err
	}
	defer book.close()
	b := bisector{notebook: book, commits: commits, opts: opts, plan: plan}
	last, err := b.run(ctx)
	if err != nil {
		if b.Ends != nil && !build.Failed(err) {
			opts.news().Notef("The same command goes on from here.")
		}
		return nil, err
	}
	return b.publish(last, opts.Out)
}

// run returns the name of the run to keep.
func (b *bisector) run(ctx context.Context) (string, error) {
	if b.Ends != nil {
		b.opts.news().Notef("Going on from an earlier attempt, which had measured the ends and %d more.",
			len(b.Steps))
	} else if err := b.measureEnds(ctx); err != nil || b.Ends == nil {
		return endsRun, err
	}
	b.plan = b.plan.Only(func(v experiment.Variant) bool { return v.Name == b.Variant && v.Point == b.Point })
	b.plan.Survey = false
	b.opts.Variants = []string{b.Variant}
	if err := b.narrow(ctx); err != nil || b.Outcome != "" {
		return endsRun, err
	}
	return lastRun, b.confirm(ctx)
}

// measure compares two commits, and keeps the run in the notebook under that name.
func (b *bisector) measure(
	ctx context.Context, name string, opts Options, sides ...side,
) (*record.Run, error) {
	var err error
	if opts.Out, err = b.freshDir(name); err != nil {
		return nil, err
	}
	saved, err := comparePlan(ctx, b.plan, b.commits.between(opts, sides...))
	if err != nil {
		return nil, err
	}
	if b.commits.extension >= 0 && len(b.opts.Servers) == 0 { // the default server is chosen once
		b.opts.Servers = []string{saved.Run.Servers[0].Spec}
	}
	return saved.Run, nil
}

// timingOnly is for every run but the last.
func (b *bisector) timingOnly(label string) Options {
	opts := b.opts
	opts.Profile = string(profiler.Off)
	opts.uncounted = true
	opts.Progress = opts.news().Within(label)
	return opts
}

// tight has a run go on beyond the point at which it would settle. Each step is judged against the ends'
// ratio, and the last run must tell a part of that change from all of it.
func (b *bisector) tight(opts Options) Options {
	opts.unsettled = func(run *record.Run) []record.Key { return analysis.TooLoose(run, &b.Bisection) }
	return opts
}

func (b *bisector) measureEnds(ctx context.Context) error {
	opts := b.tight(b.timingOnly("the ends"))
	run, err := b.measure(ctx, endsRun, opts, side{"good", b.Good}, side{"bad", b.Bad})
	if err != nil {
		return err
	}
	if len(run.Contrasts()) == 0 {
		return fmt.Errorf("no variant runs on both ends: %s", run.Skipped[0].Reason)
	}
	if analysis.Follow(&b.Bisection, run); b.Ends == nil {
		return nil
	}
	b.opts.news().Notef("The ends differ: at the bad one, %s is %s.", b.Followed(), withInterval(*b.Ends))
	return b.save()
}

func withInterval(ratio record.Estimate) string {
	value, interval := number.Times(ratio)
	return value + " (" + interval + ")"
}

// narrow takes steps until no commit is left to try, and then sets the suspects.
func (b *bisector) narrow(ctx context.Context) error {
	skips, failures := 0, 0 // in a row
	for {
		next, left, err := b.choose(ctx, skips)
		if err != nil || left == 0 {
			return err
		}
		b.announce(next, left)
		step, failure := b.step(ctx, next)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case failure == nil:
			skips = 0
			failures = 0
			b.opts.news().Notef("  %s: like the %s end.", withInterval(*step.Ratio), step.Side)
		case !build.Failed(failure) && failures == mostFailures:
			return fmt.Errorf("%d commits in a row were built and could not be measured; the last: %w",
				failures+1, failure)
		default:
			skips++
			if !build.Failed(failure) {
				failures++
			}
			b.opts.news().Notef("  Skipped: %v", failure)
		}
		b.Steps = append(b.Steps, step)
		if err := b.save(); err != nil {
			return err
		}
	}
}

// bounds are the commits that are known to be good, and the oldest that is known to be bad.
func (b *bisector) bounds() (good []string, bad string) {
	good = []string{b.Good.Hash}
	bad = b.Bad.Hash
	for _, step := range b.Steps {
		switch {
		case step.Commit == b.commits.base: // which is outside the range
		case step.Side == record.GoodSide:
			good = append(good, step.Hash)
		case step.Side == record.BadSide:
			bad = step.Hash
		}
	}
	return good, bad
}

// choose gives the commit to try next, and how many are still untried. With none, it has set the
// suspects, and perhaps the outcome.
func (b *bisector) choose(ctx context.Context, skips int) (next record.Commit, left int, err error) {
	// Where the ends are on two branches, as two releases are, the change may be on either.
	if base := b.commits.base; base != b.Good {
		if len(b.Steps) == 0 {
			return base, b.Commits + 1, nil
		}
		if first := b.Steps[0]; first.Side == record.BadSide && !first.Unsure {
			b.Suspects = []record.Commit{base}
			b.Outcome = record.OnGoodBranch
			return next, 0, nil
		}
	}
	good, bad := b.bounds()
	if b.Suspects, err = b.commits.Between(ctx, good, bad); err != nil {
		return next, 0, err
	}
	if len(b.Suspects) == 0 {
		return next, 0, errors.New("the steps leave no commit that changes a built file, so the ends may " +
			"have differed by chance; raise --threshold or --time")
	}
	untried, err := b.commits.Halving(ctx, good, bad)
	untried = slices.DeleteFunc(untried, func(c record.Commit) bool {
		isItsStep := func(step record.Step) bool { return step.Commit == c }
		buildsAsBad := c == b.Suspects[0]
		return buildsAsBad || slices.ContainsFunc(b.Steps, isItsStep)
	})
	if len(untried) == 0 {
		return next, 0, err
	}
	// The next best are a broken commit's neighbours, and likely to be broken too.
	const farthest = 20
	return untried[min(len(untried), 1<<min(skips, farthest))-1], len(untried), nil
}

func (b *bisector) announce(next record.Commit, untried int) {
	steps := bits.Len(uint(untried))
	forecast := ""
	if len(b.Steps) > 0 {
		var spent float64
		for _, step := range b.Steps {
			spent += step.Seconds
		}
		each := time.Duration(spent / float64(len(b.Steps)) * float64(time.Second))
		confirming := 2 * cmp.Or(b.opts.Time, each) // with its profiles
		left := each*time.Duration(steps) + confirming
		forecast = fmt.Sprintf(", about %s left", left.Round(10*time.Second))
	}
	b.opts.news().Notef("Step %d of about %d (%s so far%s): %s %q", len(b.Steps)+1, len(b.Steps)+steps,
		b.elapsed().Round(time.Second), forecast, next.Short(), next.Subject)
}

// step returns one that was skipped with its error.
func (b *bisector) step(ctx context.Context, commit record.Commit) (record.Step, error) {
	began := time.Now()
	opts := b.timingOnly(fmt.Sprint("step ", len(b.Steps)+1))
	opts.Time = patience * opts.budget(b.plan)
	opts.Layouts = cmp.Or(opts.Layouts, stepLayouts)
	opts.FailIfSlower = nil
	opts.undecided = func(run *record.Run) []record.Key { return analysis.Undecided(run, *b.Ends) }
	run, err := b.measure(ctx, stepRun, opts, side{"good", b.Good}, side{commit.Short(), commit})
	step := record.Step{Commit: commit, Side: record.NoSide, Seconds: time.Since(began).Seconds()}
	if err == nil {
		step.Ratio, err = followedRatio(run)
	}
	if err != nil {
		step.Reason, _, _ = strings.Cut(err.Error(), "\n")
		if build.Failed(err) {
			step.Reason = "it does not build"
		}
		return step, err
	}
	side, sure := analysis.SideOf(*step.Ratio, *b.Ends)
	step.Side = side
	step.Unsure = !sure
	return step, nil
}

// followedRatio fails with the reasons if the variant was skipped or lost its verdict.
func followedRatio(run *record.Run) (*record.Estimate, error) {
	if result := analysis.Followed(run); result != nil {
		return result.Ratio, nil
	}
	var reasons []string
	for _, skip := range run.Skipped {
		reasons = append(reasons, skip.Reason)
	}
	for _, d := range run.Diagnostics {
		if d.Voids {
			reasons = append(reasons, d.Text)
		}
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}

// confirm compares the suspects with what came before them, on fresh samples and with profiles.
func (b *bisector) confirm(ctx context.Context) error {
	newest := b.Suspects[0]
	good, _ := b.bounds()
	parent, err := b.commits.Before(ctx, good, newest.Hash)
	if err != nil {
		return err
	}
	if b.Compared, err = b.commits.Distance(ctx, parent, newest); err != nil {
		return err
	}
	b.Ranges = analysis.Ranges(&b.Bisection, b.commits.base)
	for i, r := range b.Ranges {
		if b.Ranges[i].Commits, err = b.commits.Distance(ctx, r.From, r.To); err != nil {
			return err
		}
	}
	b.opts.news().Notef("Confirming %s against %s.", newest.Short(), parent.Short())
	opts := b.tight(b.opts)
	opts.Progress = opts.news().Within("confirming")
	run, err := b.measure(ctx, lastRun, opts, side{"before", parent}, side{"after", newest})
	if err != nil {
		return fmt.Errorf("the steps lead to %s %q, which could not be confirmed: %w",
			newest.Short(), newest.Subject, err)
	}
	analysis.Conclude(&b.Bisection, run)
	return nil
}
