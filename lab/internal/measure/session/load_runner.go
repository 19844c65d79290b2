package session

import (
	"cmp"
	"context"
	"time"

	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/pgbench"
	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// pgbenchClient runs a result with pgbench. It is a method.
type pgbenchClient struct {
	result  *result
	pass    *timingPass
	writing writing
}

// newPgbenchClient keeps the failures of earlier passes, which happened however they were sampled.
func newPgbenchClient(r *result, pass *timingPass) *pgbenchClient {
	clear(r.load.Latencies)
	r.load.Fruitless = 0
	return &pgbenchClient{result: r, pass: pass, writing: r.load.writing}
}

func (c *pgbenchClient) runner(how recipe.Recipe, counts bool) timing.Runner {
	return pgbenchRunner{pgbenchClient: c, how: how, counts: counts}
}

func (c *pgbenchClient) slack() time.Duration {
	r := c.result
	if !r.recipe.Pinned {
		return 0
	}
	clientsOfCPU := max(1, r.Clients/r.site.pgbench.CPUs)
	return wakeUp * time.Duration(max(1, len(r.load.script.Statements))*clientsOfCPU)
}

func (c *pgbenchClient) checkWork(context.Context) (*record.Unsteady, error) {
	if c.writing.ranOut != "" {
		return &record.Unsteady{Vanishes: true, How: c.writing.ranOut}, nil
	}
	if first := c.result.first.Unsteady; first != nil && first.Vanishes {
		return first, nil
	}
	return nil, nil
}

func (c *pgbenchClient) describe(timed *record.Timed) []record.Diagnostic {
	timed.Served = c.result.served()
	return nil
}

func (l *load) sampleLength(how recipe.Recipe) time.Duration {
	if how.Paused {
		return l.pace.Turn()
	}
	return l.pace.Whole()
}

// pgbenchRunner is a timing.Runner. pgbench runs for a time and not for a number of executions, so a burst is
// the time in which each client should do so many.
type pgbenchRunner struct {
	*pgbenchClient
	how recipe.Recipe
	// counts is set if its samples are the result's, and not those of a check.
	counts bool
}

func (p pgbenchRunner) Open(ctx context.Context, seed uint64) (timing.Connection, error) {
	if !p.how.Paused {
		return &separatePgbenches{pgbenchRunner: p, seed: seed}, nil
	}
	r := p.result
	d, err := r.openDrive(ctx, r.home(), p.cpu())
	if err != nil {
		return nil, err
	}
	if err = d.start(ctx, r.Clients, 0, seed); err == nil {
		err = d.Wait(ctx, r.load.pace.WarmUp)
	}
	if err == nil {
		_, err = d.pause(ctx)
	}
	if err = d.explain(ctx, err); err != nil {
		d.close()
		return nil, err
	}
	return &pausedPgbench{pgbenchRunner: p, drive: d}, nil
}

func (p pgbenchRunner) cpu() int { return cpuFor(p.how, p.pass.cpu) }

func (p pgbenchRunner) Pace() timing.Pace {
	l := p.result.load
	return timing.Pace{Execution: l.pace.Usual, Sample: l.sampleLength(p.how)}
}

func (p pgbenchRunner) length(burst timing.Burst) time.Duration {
	pace := p.Pace()
	return max(time.Duration(burst.Timed)*pace.Execution, pace.Sample*3/4)
}

// measured makes a sample of a window, in which clients spent that time on so many transactions that
// succeeded. If none did, the time is the least that it can be: that for one.
func (p pgbenchRunner) measured(
	log *pgbench.Log, w pgbench.Window, spent time.Duration, succeeded float64,
) timing.Measured {
	if l := p.result.load; p.counts {
		log.AddLatencies(w, l.Latencies)
		if succeeded == 0 {
			l.Fruitless++
		}
	}
	return timing.Measured{Took: spent, Executions: cmp.Or(succeeded, 1),
		Typical: cmp.Or(log.Typical(w), spent)}
}

// separatePgbenches starts one for each sample.
type separatePgbenches struct {
	pgbenchRunner
	seed uint64
	// data has no database until the first sample.
	data    dataset.Lease
	samples []timing.Measured
}

func (s *separatePgbenches) Run(ctx context.Context, burst timing.Burst) (err error) {
	if burst.Timed == 0 {
		return nil
	}
	r := s.result
	l := r.load
	length := s.length(burst)
	expected := r.Clients * int((l.pace.WarmUp+length)/max(1, l.pace.Usual))
	if s.data.Database == nil || s.data.Room() <= expected {
		s.Close()
		if s.data, err = r.lease(ctx, s.how.Lifetime); err != nil {
			return err
		}
	}
	seed := s.seed + toNextSeed*uint64(len(s.samples)) // which is the same for a whole round
	return r.withDrive(ctx, s.data.Database, s.cpu(), func(d *drive) error {
		seen, err := d.watch(ctx, seed, l.pace.WarmUp, length, nil)
		if err != nil {
			return err
		}
		var sample timing.Measured
		if l.warmFrom(seen.Log, seen.window.From) <= seen.window.From {
			spent, succeeded := seen.Through(seen.window)
			sample = s.measured(seen.Log, seen.window, spent, succeeded)
			sample.Age = s.data.Executions + max(0, int(seen.Transactions)-int(succeeded))
		}
		s.samples = append(s.samples, sample)
		s.data.Executions += int(seen.Transactions)
		if s.counts {
			s.writing.add(seen.writes.Transactions, seen.Succeeded(seen.window))
		}
		return nil
	})
}

func (s *separatePgbenches) Samples(context.Context) ([]timing.Measured, error) {
	return s.samples, nil
}

func (s *separatePgbenches) Close() {
	if s.data.Database != nil {
		s.data.End()
		s.data = dataset.Lease{}
	}
}

// pausedPgbench is one that stands still between its samples.
type pausedPgbench struct {
	pgbenchRunner
	drive   *drive
	windows []pgbench.Window
	// overruns has, for each window, the time for which backends went on working after the pause.
	overruns []time.Duration
}

func (p *pausedPgbench) Run(ctx context.Context, burst timing.Burst) error {
	if burst.Timed == 0 {
		return nil
	}
	d := p.drive
	var window pgbench.Window
	var overrun time.Duration
	err := d.Resume(ctx)
	if err == nil {
		err = d.Wait(ctx, time.Duration(burst.LeadIn)*p.Pace().Execution)
	}
	if err == nil {
		window, err = d.Sample(ctx, p.length(burst))
	}
	if err == nil {
		overrun, err = d.pause(ctx)
	}
	if err == nil {
		p.windows = append(p.windows, window)
		p.overruns = append(p.overruns, overrun)
	}
	return d.explain(ctx, err)
}

// pausedBackends counts those that are still working, and says whether an idle one holds a lock that could
// stop another result's clients, or make them skip their work.
const pausedBackends = `
select count(*) filter (where works) as working,
       bool_or(not works and pid in (select pid from pg_catalog.pg_locks
                                     where granted and locktype <> 'virtualxid'
                                       and mode <> 'AccessShareLock'))
         as locked
from (select pid, state = 'active' and wait_event_type is distinct from 'Client' as works
      from pg_catalog.pg_stat_activity
      where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend') b`

// pause lets the statements that were under way end. It returns the time that those took beyond the usual,
// which pgbench's own clock does not see.
func (d *drive) pause(ctx context.Context) (overrun time.Duration, _ error) {
	r := d.result
	if err := d.Pause(ctx); err != nil {
		return 0, err
	}
	ctx, cancel := wire.Within(ctx, r.site.Timeout, 0, r.load.script.Name+": a transaction is still running")
	defer cancel()
	for working := 0; ; {
		began := time.Now()
		if err := d.Wait(ctx, 2*r.load.pace.Usual); err != nil {
			return 0, err
		}
		state, err := wire.SelectOne[struct {
			Working int
			Locked  bool
		}](ctx, d.observer, pausedBackends)
		overrun += time.Duration(max(working, state.Working)) * time.Since(began)
		if state.Locked {
			return 0, &timing.Misfit{Key: r.key, Kind: timing.PausedWithLock}
		}
		if working = state.Working; working == 0 || err != nil {
			return overrun, err
		}
	}
}

func (p *pausedPgbench) Samples(ctx context.Context) ([]timing.Measured, error) {
	d := p.drive
	if len(p.windows) == 0 {
		return nil, nil
	}
	if err := d.ResumeToEnd(ctx); err != nil {
		return nil, d.explain(ctx, err)
	}
	log, err := d.finish(ctx)
	if err != nil {
		return nil, d.explain(ctx, err)
	}
	warm := p.result.load.warmFrom(log, p.windows[0].From)
	samples := make([]timing.Measured, len(p.windows))
	for i, w := range p.windows {
		if warm <= w.From {
			spent, succeeded := log.Within(w)
			samples[i] = p.measured(log, w, spent+p.overruns[i], succeeded)
		}
	}
	return samples, nil
}

func (p *pausedPgbench) Close() { p.drive.close() }
