package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/session"
)

const (
	// saveEvery bounds what kill -9 can lose.
	saveEvery = 2 * time.Second
	// fewestToStop keeps a few lucky blocks from passing for precision.
	fewestToStop = 10
)

// time is the timing pass.
func (c *comparison) time(ctx context.Context) error {
	run, budget := c.run.record, c.opts.budget(c.plan)
	later := c.profileBudget() * time.Duration(len(c.cells))
	tell := func(elapsed time.Duration) {
		c.progress(Progress{Stage: "timing", Left: max(0, budget-elapsed) + later, Total: budget + later})
	}
	tell(0)
	var saved time.Time
	nextCheck := fewestToStop
	samples, err := session.Rounds(ctx, session.NewBench(c.cells), session.Schedule{
		Budget: budget, Seed: run.Seed, Now: time.Now, AfterRound: tell,
		AfterBlock: func(samples *session.Samples) bool {
			if time.Since(saved) > saveEvery {
				c.take(samples)
				c.checkpoint()
				saved = time.Now()
			}
			if c.opts.Precision == 0 || samples.Timing.Blocks < nextCheck {
				return false
			}
			nextCheck = samples.Timing.Blocks*21/20 + 1 // so that checking stays a small part of the work
			c.take(samples)
			_, margin := stats.Widest(run)
			return margin <= c.opts.Precision
		},
	})
	c.take(samples)
	c.warn(stats.Doubts(run)...)
	if err != nil {
		return err
	}
	if name, margin := stats.Widest(run); c.opts.Precision > 0 && margin > c.opts.Precision {
		c.warn(fmt.Sprintf("The budget ran out before the precision was reached: %s is at ±%.2g%%; raise --time.", name, 100*margin))
	}
	c.warnOfShortSamples()
	c.checkpoint()
	if err := c.recheckAnswers(ctx); err != nil {
		return err
	}
	c.warnOfWALInMemory()
	return nil
}

func (c *comparison) warnOfWALInMemory() {
	var writers sharedWarnings
	for i, cell := range c.cells {
		if c.trials[i].WALInMemory {
			writers.add(cell.Name, []string{fmt.Sprintf("WAL is written to %s, where a flush costs nothing, "+
				"so commits and writes look cheaper than on a disk; set TMPDIR to a directory on one.", cell.Server.Info().FileSystem)})
		}
	}
	c.warn(writers.merged(len(c.cells))...)
}

// take puts the samples so far, and what follows from them, into the run.
func (c *comparison) take(samples *session.Samples) {
	run := c.run.record
	samples.Timing.Cache = run.Timing.Cache
	run.Timing = samples.Timing
	for i := range run.Results {
		run.Results[i].Samples = samples.Of[i]
	}
	stats.Summarize(run)
}

// checkpoint saves the run so far, in case splab is killed, and looks out for
// other runs.
func (c *comparison) checkpoint() {
	if c.presence.Others() > 0 {
		c.warn("Another splab was running at the same time, and each disturbs the other's timings; run them one after the other.")
	}
	sofar := *c.run.record
	sofar.Error = "splab was killed, or is still measuring"
	if sofar.Timing.StoppedBy == "" { // else they are there already
		sofar.Warnings = append(slices.Clone(sofar.Warnings), stats.Doubts(&sofar)...)
	}
	// The last save reports its error.
	_ = sofar.Save(c.run.dir)
	_ = c.saveInputs(c.run.dir)
}

// shortestSample is where the clock, the scheduler and cold CPU caches begin to show.
const shortestSample = 100 * time.Microsecond

func (c *comparison) warnOfShortSamples() {
	var short []string
	for i, result := range c.run.record.Results {
		sample := time.Duration(result.NsPerUnit.Value * result.Units)
		// A variant that repeats its statement is about round trips, as pgbench is.
		trips := c.trials[i].RoundTrip * time.Duration(len(c.cells[i].SQL))
		if sample < shortestSample || c.cells[i].Repeat == 1 && trips > sample/20 {
			short = append(short, fmt.Sprintf("%s takes %s, and an empty round trip %s", result.Name,
				sample.Round(100*time.Nanosecond), c.trials[i].RoundTrip.Round(100*time.Nanosecond)))
		}
	}
	if len(short) > 2 {
		short = append(short[:2], fmt.Sprintf("and %d more", len(short)-2))
	}
	if short != nil {
		c.warn("Samples are too short to time well: " + strings.Join(short, "; ") + ". Give each more work, or use repeat in an experiment file.")
	}
}

// recheckAnswers finds variants that no longer do what they did at the first check.
// It is passed over for long samples, as it takes one more of each.
func (c *comparison) recheckAnswers(ctx context.Context) error {
	run := c.run.record
	if run.Timing.Seconds/float64(run.Timing.Rounds) > 2 {
		return nil
	}
	var changed []string
	for i, cell := range c.cells {
		trial, err := cell.Try(ctx, run.Seed)
		if err != nil {
			return fmt.Errorf("%s: %w", cell.Name, err)
		}
		// A reader may write once too, to prune a page.
		c.trials[i].WALInMemory = c.trials[i].WALInMemory && trial.WALInMemory
		first, last := c.trials[i].Answer, trial.Answer
		if before, after := first.Differs(last, c.plan.Tolerance); before != "" && c.plan.Answers != experiment.MayDiffer {
			changed = append(changed, fmt.Sprintf("%s first gave %s, and last %s", cell.Name, before, after))
		} else if first.Changed != last.Changed {
			changed = append(changed, fmt.Sprintf("%s first changed %d rows, and last %d", cell.Name, first.Changed, last.Changed))
		}
	}
	if changed != nil {
		c.warn("The work changed during the run: " + strings.Join(changed[:min(2, len(changed))], "; ") +
			". If a variant changes its own data, undo that before each sample with reset or --reset.")
	}
	return nil
}
