package session

import (
	"context"
	"math"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// Time is the timing pass. Results whose recipe turns out to change their job get another recipe, and
// are timed again from the start. It returns the finished rounds even with an error.
func (s *Session) Time(ctx context.Context, watch timing.Watch) (all record.Timings, _ error) {
	expected := &forecast{Session: s}
	expected.start()
	unseen, err := s.watchReaders(ctx)
	budget := s.opts.Budget
	for results := s.results; len(results) > 0 && err == nil; {
		p := &timingPass{Session: s, results: results, earlier: all, forecast: expected}
		if all, err = p.run(ctx, budget, watch); err == nil {
			results = p.revised
			err = s.follow(ctx, results)
		}
		s.timed = time.Duration(all.Timing.Seconds * float64(time.Second))
		theirShare := s.opts.Budget * time.Duration(len(results)) / time.Duration(len(s.results))
		budget = max(s.opts.Budget-s.timed, theirShare/2)
	}
	for _, r := range s.results {
		if samples := all.Of[r.key].Samples; len(samples) > 0 && r.load == nil {
			r.facts.Execution = time.Duration(stats.MeanNs(samples))
		}
	}
	if err == nil { // the other passes need the debug information, which layouts lack
		err = s.restart(ctx, s.relinked, build.AsLinked)
	}
	if err != nil {
		return all, err
	}
	found, err := unseen()
	all.Diagnostics = append(all.Diagnostics, found...)
	return all, err
}

// method is a client that can time a result: splab's own, or pgbench.
type method interface {
	// runner follows a recipe. counts is set if its samples are the result's, and not those of a check.
	runner(how recipe.Recipe, counts bool) timing.Runner
	// slack and checkWork are as in timing.Job.
	slack() time.Duration
	checkWork(ctx context.Context) (*record.Unsteady, error)
	// describe adds what the samples have shown besides their times, and returns any warnings.
	describe(timed *record.Timed) []record.Diagnostic
}

// timingPass is one call of timing.Rounds, on some of a session's results.
type timingPass struct {
	*Session
	results  []*result
	methods  map[*result]method
	earlier  record.Timings
	forecast *forecast
	// blocks counts those that have begun, and cpu is the one that the present block's backends share.
	blocks, cpu int
	// linking is how long the pass has waited for layouts.
	linking time.Duration
	// walPositions has each server's at the start of the last block.
	walPositions map[*site]int64
	// revised are the results that need another pass.
	revised []*result
}

// run returns its timings, joined to the earlier ones.
func (p *timingPass) run(
	ctx context.Context, budget time.Duration, watch timing.Watch,
) (record.Timings, error) {
	p.methods = map[*result]method{}
	p.walPositions = map[*site]int64{}
	var jobs []timing.Job
	for _, r := range p.results {
		jobs = append(jobs, p.job(r))
	}
	schedule := timing.Schedule{
		Budget: budget, Overtime: p.overtime(budget), Seed: p.opts.Seed + int64(p.earlier.Timing.Blocks),
		Now:   p.now,
		Renew: p.renew, ShortBlocks: len(p.serversInUse()) > 1 || len(p.relinked) > 0, Revise: p.revise,
		Complete: p.complete, Watch: watch,
		AfterRound: func(elapsed, left time.Duration) {
			p.forecast.tell(time.Duration(p.earlier.Timing.Seconds*float64(time.Second))+elapsed, left)
		},
	}
	schedule.Contrasts = slices.DeleteFunc(slices.Clone(watch.Contrasts), func(c record.Contrast) bool {
		return !slices.Contains(p.results, p.result(c.New))
	})
	return timing.Rounds(ctx, jobs, schedule)
}

// mostBudgets is how many times the budget all passes together may take for undecided results.
const mostBudgets = 3

func (p *timingPass) overtime(budget time.Duration) time.Duration {
	return mostBudgets*p.opts.Budget - budget - time.Duration(p.earlier.Timing.Seconds*float64(time.Second))
}

func (p *timingPass) job(r *result) timing.Job {
	var m method = &ownClient{result: r, pass: p}
	if r.load != nil {
		m = newPgbenchClient(r, p)
	}
	p.methods[r] = m
	job := timing.Job{
		Key: r.key, Refined: m.runner(r.recipe, true), Plain: m.runner(r.recipe.Plain(), false),
		Slack: m.slack(), InStep: r.recipe.InStep, Units: r.Units, Lifetime: r.recipe.Lifetime,
		Steady: p.plan.Steady,
	}
	if r.facts.Writes {
		job.CheckWork = m.checkWork
	}
	if r.own != nil && p.plan.Restore != experiment.RestoreOff {
		onCopy := r.recipe
		onCopy.Lifetime = math.MaxInt
		job.Fresh = m.runner(onCopy, false)
	}
	return job
}

func (p *timingPass) renew(ctx context.Context, isRough bool) (int, error) {
	layout, err := p.nextLayout(ctx)
	if err != nil {
		return layout, err
	}
	p.blocks++
	err = p.restart(ctx, p.serversToRestart(isRough), layout)
	for i := 0; i < len(p.sites) && err == nil; i++ {
		err = p.reserveWAL(ctx, p.sites[i])
	}
	p.cpu = wire.FreeCPU()
	return layout, err
}

// reserveWAL readies a server for half as much WAL again as the last block wrote, or as the trials suggest.
// Copies of the data bring checkpoints, after which the server has files of its own to recycle.
func (p *timingPass) reserveWAL(ctx context.Context, at *site) error {
	var expected int64
	for _, r := range p.results {
		if r.site == at && r.own != nil {
			turn := max(p.opts.Budget/time.Duration(timing.FewestBlocks*len(p.results)), 3*r.facts.Execution)
			expected += int64(r.walPerSecond * min(turn, timing.LongestTurn).Seconds())
		}
	}
	if expected == 0 {
		return nil
	}
	position, err := at.Server.ReserveWAL(ctx, 0)
	if last, known := p.walPositions[at]; known {
		expected = position - last
	}
	p.walPositions[at] = position
	if err == nil {
		_, err = at.Server.ReserveWAL(ctx, expected*3/2)
	}
	return err
}

func (p *timingPass) revise(misfit timing.Misfit) bool {
	if !p.learn(misfit) {
		return false
	}
	p.revised = append(p.revised, p.groupOf(p.result(misfit.Key))...)
	return true
}

// complete adds to the pass's timings what only the session knows, and joins them to the earlier ones.
func (p *timingPass) complete(timings record.Timings) record.Timings {
	for _, r := range p.results {
		timed := timings.Of[r.key]
		timings.Diagnostics = append(timings.Diagnostics, p.methods[r].describe(&timed)...)
		timed.Unpinned = r.recipe.Unpinned
		if r.recipe.Lifetime > 0 && r.copyTimes != nil {
			timed.Restore = &record.Restore{Every: r.recipe.Lifetime, Ns: int64(stats.Median(r.copyTimes))}
			if r.facts.Unsteady != nil {
				timed.Restore.Reason = r.facts.Unsteady.How
			}
		}
		timings.Of[r.key] = timed
	}
	return p.earlier.Then(timings)
}

// serversToRestart are those to restart before each block.
//
// Backends inherit their postmaster's address layout and shared memory, so fresh
// backends alone do not share out that luck when results have data of their own, on
// several servers or in several databases. A restart does. It also changes the layout.
// But its checkpoint makes a writer's next change to each page cost more, so a single server with
// a writer is restarted only for its layouts. So is one of which only rough ratios are wanted.
func (s *Session) serversToRestart(isRough bool) []cluster.Server {
	homes := map[*dataset.Database]bool{}
	servers := s.serversInUse()
	for _, r := range s.results {
		if r.recipe.Lifetime == 0 {
			homes[r.home()] = true
		}
	}
	hasWriter := slices.ContainsFunc(s.results, func(r *result) bool { return r.own != nil })
	if len(servers) > 1 || len(s.relinked) > 0 || len(homes) > 1 && !hasWriter && !isRough && s.mayRestart() {
		return servers
	}
	return nil
}

func (s *Session) serversInUse() []cluster.Server {
	return slices.DeleteFunc(slices.Clone(s.servers), func(srv cluster.Server) bool {
		return s.firstOn(srv) == nil
	})
}

// mayRestart is false for a single server without the probe. A restart would empty its
// shared buffers, which is too much to pay there.
func (s *Session) mayRestart() bool {
	servers := s.serversInUse()
	return len(servers) > 1 || servers[0].Extension(build.Probe) == nil
}

// firstOn returns the first result on a server, or nil if it has none.
func (s *Session) firstOn(srv cluster.Server) *result {
	for _, r := range s.results {
		if r.site.Server == srv {
			return r
		}
	}
	return nil
}
