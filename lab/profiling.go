package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/record"
	"splab/lab/internal/server"
)

// mostFunctions bounds the rows that run.json holds of each list of functions.
// The saved profile has them all.
const mostFunctions = 40

// profileBudget is the time to profile each result for. The pass takes a little
// less than timing did, unless that would leave too few samples.
func (c *comparison) profileBudget() time.Duration {
	if c.opts.Profile == "off" {
		return 0
	}
	budget := c.opts.budget(c.plan)
	return max(300*time.Millisecond, min(budget*4/5/time.Duration(len(c.cells)), budget/4, 10*time.Second))
}

// profile is the profiling pass.
func (c *comparison) profile(ctx context.Context) error {
	if c.opts.Profile == "off" {
		return nil
	}
	samplers, err := c.startSamplers(ctx)
	for _, sampler := range samplers {
		defer sampler.Close()
	}
	if err != nil {
		return err
	}
	run, each := c.run.record, c.profileBudget()
	sides := map[string]attribute.Side{}
	var doubts sharedWarnings
	defer func() { c.warn(doubts.merged(len(sides))...) }()
	for i, cell := range c.cells {
		sampler, result := samplers[cell.Server], &run.Results[i]
		if sampler == nil {
			continue
		}
		c.progress(Progress{Stage: "profiling " + cell.Name, Left: each * time.Duration(len(c.cells)-i),
			Total: c.opts.budget(c.plan) + each*time.Duration(len(c.cells))})
		p, err := sampler.Record(ctx, cell.Opener(run.Seed), each)
		if err != nil {
			if err := c.profileFailed(ctx, cell, err); err != nil {
				return err
			}
			continue
		}
		sides[cell.Name] = attribute.Side{Name: cell.Name, Profile: p, NsPerUnit: result.NsPerUnit, Unit: run.Unit}
		explained := attribute.Explain(sides[cell.Name])
		result.Costs, result.Functions = explained.Costs, explained.Functions[:min(mostFunctions, len(explained.Functions))]
		result.Sampler, result.ProfileSamples = sampler.Name(), explained.Samples
		doubts.add(cell.Name, explained.Warnings)
		if strings.Contains(c.trials[i].Plan, "Gather") {
			doubts.add(cell.Name, []string{"the plan is parallel, and only the leader is profiled; " +
				"to see all the work, add --setting max_parallel_workers_per_gather=0"})
		}
		if err := run.SaveProfile(c.run.dir, result, p); err != nil {
			return fmt.Errorf("cannot save the profile of %s: %w", cell.Name, err)
		}
	}
	for i := range run.Results {
		result := &run.Results[i]
		if base, own := sides[result.Baseline], sides[result.Name]; base.Profile != nil && own.Profile != nil {
			gap := attribute.Diff(base, own, result.Ratio)
			gap.Functions, gap.Callers = largest(gap.Functions), largest(gap.Callers)
			result.Gap = &gap
		}
	}
	c.checkpoint()
	return nil
}

// profileFailed lets the pass go on to the other results. The run still fails in
// the end if the variant itself did, or if the user chose the sampler.
func (c *comparison) profileFailed(ctx context.Context, cell *session.Cell, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err = fmt.Errorf("profiling %s: %w", cell.Name, session.WithLog(cell.Server, err))
	if c.opts.choseSampler() || server.Failed(err) {
		c.failures = append(c.failures, err)
	} else {
		c.warn(fmt.Sprintf("There is a timing but no profile for %s: %v", cell.Name, errors.Unwrap(err)))
	}
	// The server may have crashed, or a backend may still be running, with its locks.
	return cell.Server.Restart(ctx)
}

func largest(changes []record.Change) []record.Change {
	return changes[:min(mostFunctions, len(changes))]
}

// startSamplers returns a sampler for each server that can have one. Where none
// works the run goes on, with a warning, or to fail at its end if the user chose it.
func (c *comparison) startSamplers(ctx context.Context) (map[server.Server]*profiler.Sampler, error) {
	samplers := map[server.Server]*profiler.Sampler{}
	var names []string
	for _, srv := range c.servers {
		first := slices.IndexFunc(c.cells, func(cell *session.Cell) bool { return cell.Server == srv })
		if first < 0 {
			continue
		}
		sampler, err := profiler.New(ctx, cmp.Or(c.opts.Profile, "auto"), srv, c.cells[first].Opener(c.run.record.Seed))
		if ctx.Err() != nil {
			return samplers, context.Cause(ctx)
		}
		if err != nil && c.opts.choseSampler() {
			c.failures = append(c.failures, fmt.Errorf("--profile %s does not work on %s: %w", c.opts.Profile, srv.Info().Name, err))
			continue
		}
		if err != nil {
			c.warn(fmt.Sprintf("There are timings but no profile for %s: %v", srv.Info().Name, err))
			continue
		}
		if note := sampler.Note(); note != "" {
			c.notef("%s", note)
		}
		samplers[srv], names = sampler, append(names, sampler.Name())
	}
	if len(slices.Compact(names)) > 1 {
		c.warn("The servers were profiled by different samplers, which see the kernel differently; use --profile self for both.")
	}
	return samplers, nil
}

// sharedWarnings gathers warnings by text, so that one which many results
// raise is printed once.
type sharedWarnings struct {
	texts []string
	of    map[string][]string
}

func (w *sharedWarnings) add(result string, warnings []string) {
	if w.of == nil {
		w.of = map[string][]string{}
	}
	for _, text := range warnings {
		if w.of[text] == nil {
			w.texts = append(w.texts, text)
		}
		w.of[text] = append(w.of[text], result)
	}
}

// merged names the results in each warning, unless it holds for all.
func (w *sharedWarnings) merged(all int) []string {
	warnings := slices.Clone(w.texts)
	for i, text := range warnings {
		if len(w.of[text]) < all {
			warnings[i] = strings.Join(w.of[text], ", ") + ": " + text
		}
	}
	return warnings
}
