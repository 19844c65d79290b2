package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/measure/pgbench"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// The bounds on the time to profile one result for.
const (
	shortestProfile = 300 * time.Millisecond
	longestProfile  = 10 * time.Second
)

// profiledSample is long beside the sampler's own statements, which come between two samples.
const profiledSample = 10 * time.Millisecond

// Needs says how to divide the profiling pass.
type Needs struct {
	// Shares gives some results more than one share of the pass.
	Shares map[record.Key]float64
	// Stacks has the number that is enough for a result, if there is one. It may so use less than its share.
	Stacks map[record.Key]int
}

// profileBudget is the time to profile a result for. The pass takes a little
// less than timing did, unless that would leave too few stacks.
func (s *Session) profileBudget(r *result, needs Needs) time.Duration {
	shares := float64(len(s.results))
	for _, share := range needs.Shares {
		shares += share - 1
	}
	own := time.Duration(float64(s.opts.Budget*4/5) * max(1, needs.Shares[r.key]) / shares)
	if stacks, isEnough := needs.Stacks[r.key]; isEnough {
		own = min(own, profiler.TimeFor(stacks))
	}
	return max(shortestProfile, min(own, s.opts.Budget/4, longestProfile))
}

// profilingTime is about how long it takes to profile those results.
func (s *Session) profilingTime(results []*result, needs Needs) (total time.Duration) {
	for _, r := range results {
		if s.opts.Sampler != profiler.Off && r.site.Server.Host() != nil {
			if r.load != nil {
				total += max(s.profileBudget(r, needs), fewestProfiled*r.facts.Execution)
				continue
			}
			warmUp := r.facts.Execution * time.Duration(r.warmUpSamples())
			total += profiler.Forecast(s.profileBudget(r, needs), warmUp, r.facts.Execution)
		}
	}
	return total
}

// Profile is the profiling pass. It goes on after a result that fails, so it
// returns the other profiles even with an error.
func (s *Session) Profile(ctx context.Context, needs Needs) (record.Profiles, error) {
	if s.opts.Sampler == profiler.Off {
		return record.Profiles{}, nil
	}
	profiles, err := s.profileBy(ctx, s.opts.Sampler, needs)
	if err == nil && s.opts.Sampler == profiler.Quickest && cutsSleeps(profiles) {
		return s.profileBy(ctx, profiler.Auto, needs)
	}
	return profiles, err
}

func (s *Session) profileBy(ctx context.Context, mode profiler.Mode, needs Needs) (record.Profiles, error) {
	if err := renewData(ctx, s.results); err != nil {
		return record.Profiles{}, err
	}
	p := profiling{
		Session: s, mode: mode, needs: needs, profiles: record.Profiles{Of: map[record.Key]record.Profiled{}},
	}
	err := p.run(ctx)
	return p.profiles, errors.Join(append(p.failures, err)...)
}

// cutsSleeps reports whether the signals of a backend that sampled itself have changed its job.
func cutsSleeps(profiles record.Profiles) bool {
	isCut := func(d record.Diagnostic) bool { return d.Code == record.SleepsCut }
	for _, profiled := range profiles.Of {
		if slices.ContainsFunc(record.DiagnosticsOf(profiled.Profile), isCut) {
			return true
		}
	}
	return false
}

// profiling is one run of the pass.
type profiling struct {
	*Session
	mode     profiler.Mode
	needs    Needs
	profiles record.Profiles
	failures []error
}

func (p *profiling) run(ctx context.Context) error {
	samplers := map[cluster.Server]*profiler.Sampler{}
	for _, srv := range p.servers {
		samplers[srv] = p.startSampler(ctx, srv)
	}
	for i, r := range p.results {
		sampler := samplers[r.site.Server]
		if sampler == nil {
			continue
		}
		p.opts.Progress.Tell(progress.News{
			Stage: "profiling " + r.key.String(),
			Left:  p.profilingTime(p.results[i:], p.needs),
			Total: p.timed + p.profilingTime(p.results, p.needs),
		})
		recorded, err := p.record(ctx, sampler, r)
		if err == nil {
			err = r.hideData(ctx, recorded)
		}
		if err != nil {
			err = p.recover(ctx, r, err)
		} else {
			profiled := record.Profiled{Profile: recorded, Sampler: string(sampler.Mode())}
			err = p.examine(ctx, r, &profiled, sampler.Symbols())
			p.profiles.Of[r.key] = profiled
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (p *profiling) record(
	ctx context.Context, sampler *profiler.Sampler, r *result,
) (*profile.Profile, error) {
	budget := p.profileBudget(r, p.needs)
	if r.load == nil {
		return sampler.Record(ctx, r.opener(p.opts.Seed, profiledSample), budget, r.facts.Execution)
	}
	return r.profileLoad(ctx, sampler, budget, uint64(p.opts.Seed))
}

// newSampler has pgbench's backends sample themselves, whatever the mode.
func (p *profiling) newSampler(ctx context.Context, first *result) (*profiler.Sampler, error) {
	if first.load != nil {
		return profiler.NewForClients(first.site.Server)
	}
	return profiler.New(ctx, p.mode, first.site.Server, first.opener(p.opts.Seed, 0))
}

// startSampler returns nil for a server that cannot have one. That is a failure
// if the user chose the sampler.
func (p *profiling) startSampler(ctx context.Context, srv cluster.Server) *profiler.Sampler {
	first := p.firstOn(srv)
	if first == nil {
		return nil
	}
	sampler, err := p.newSampler(ctx, first)
	switch name := srv.Info().Name; {
	case ctx.Err() != nil:
		return nil
	case err != nil && p.mode.IsChosen():
		p.failures = append(p.failures,
			fmt.Errorf("--profile %s does not work on %s: %w", p.mode, name, err))
	case err != nil:
		p.warn(fmt.Sprintf("There are timings but no profile for %s: %v", name, err))
	case sampler.NoPerf() != nil:
		p.opts.Progress.Notef("%v", sampler.NoPerf())
	}
	return sampler
}

// recover lets the pass go on to the other results. It still fails in the end if
// the variant itself did, or if the user chose the sampler.
func (p *profiling) recover(ctx context.Context, r *result, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, profiler.ErrThin) {
		p.warn(fmt.Sprintf("There is a timing but no profile for %s: %v.", r.key, err), r.key)
		return nil
	}
	err = cluster.WithLog(r.site.Server, err)
	if p.mode.IsChosen() || wire.Failed(err) || errors.Is(err, pgbench.ErrFailed) {
		p.failures = append(p.failures, fmt.Errorf("profiling %s: %w", r.key, err))
	} else {
		p.warn(fmt.Sprintf("There is a timing but no profile for %s: %v", r.key, err), r.key)
	}
	// The server may have crashed, or a backend may still be running, with its locks.
	return r.site.Server.Restart(ctx, build.AsLinked)
}

func (p *profiling) warn(text string, about ...record.Key) {
	missing := record.Diagnostic{Code: record.NoProfile, Results: record.Names(about...), Text: text}
	p.profiles.Diagnostics = append(p.profiles.Diagnostics, missing)
}
