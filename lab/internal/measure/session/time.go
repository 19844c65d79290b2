package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/measure"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// Time is the timing pass. It returns the finished rounds even with an error.
func (s *Session) Time(ctx context.Context, watch timing.Watch) (record.Timings, error) {
	expected := forecast{Session: s}
	expected.start()
	unseen, err := s.watchReaders(ctx)
	if err != nil {
		return record.Timings{}, err
	}
	b := &bench{
		session:   s,
		restarted: s.serversToRestart(),
		layouts:   slices.Clone(s.layoutOrder),
		asides:    map[*result]*aside{},
	}
	schedule := timing.Schedule{
		Budget: s.opts.Budget, Seed: s.opts.Seed, Now: time.Now, Restarts: len(b.restarted) > 0,
		AfterRound: expected.tell, Watch: watch,
	}
	var timings record.Timings
	if s.plan.UsesPgbench() {
		timings, err = timing.LoadRounds(ctx, b, schedule)
	} else {
		timings, err = timing.Rounds(ctx, b, schedule)
	}
	b.addAsides(&timings)
	s.noteTimes(timings)
	if err == nil { // the other passes need the debug information, which layouts lack
		err = s.restart(ctx, s.relinked, build.AsLinked)
	}
	if err != nil {
		return timings, err
	}
	found, err := unseen()
	timings.Diagnostics = append(timings.Diagnostics, found...)
	return timings, err
}

// noteTimes replaces the trials' rough times.
func (s *Session) noteTimes(timings record.Timings) {
	s.timed = time.Duration(timings.Timing.Seconds * float64(time.Second))
	for _, r := range s.results {
		if samples := timings.Samples[r.key]; len(samples) > 0 && r.load == nil {
			r.took = time.Duration(samples[len(samples)-1].Ns)
		}
	}
}

// serversToRestart are those to restart before each block.
//
// Backends inherit their postmaster's address layout and shared memory, so fresh
// backends alone do not share out that luck when results have data of their own, on
// several servers or in several databases. A restart does. It also changes the layout.
func (s *Session) serversToRestart() []cluster.Server {
	homes := map[*database]bool{}
	servers := s.serversInUse()
	for _, r := range s.results {
		if !r.restored {
			homes[r.home()] = true
		}
	}
	if len(servers) > 1 || len(s.relinked) > 0 || len(homes) > 1 && s.mayRestart() {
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

// bench is a session as package timing sees it.
type bench struct {
	session     *Session
	restarted   []cluster.Server
	layouts     []int // in the order in which they come next
	cpu         int   // that the present block's backends share
	diagnostics []record.Diagnostic
	asides      map[*result]*aside
}

// aside is what a result's samples showed besides their times.
type aside struct {
	restores []time.Duration
	// laps has each statement's times in the latest samples.
	laps [][]time.Duration
	seen int
}

func (a *aside) addLaps(laps []time.Duration) {
	const mostKept = 201
	if a.laps == nil {
		a.laps = make([][]time.Duration, len(laps))
	}
	for i, lap := range laps {
		if a.seen < mostKept {
			a.laps[i] = append(a.laps[i], lap)
		} else {
			a.laps[i][a.seen%mostKept] = lap
		}
	}
	a.seen++
}

func (b *bench) addAsides(timings *record.Timings) {
	timings.Restores = map[record.Key]record.Restore{}
	timings.Statements = map[record.Key][]record.Statement{}
	for r, a := range b.asides {
		if a.restores != nil {
			restore := record.Restore{Ns: stats.Median(a.restores).Nanoseconds()}
			if r.first.Unsteady != nil {
				restore.Reason = r.first.Unsteady.How
			}
			timings.Restores[r.key] = restore
		}
		for i, laps := range a.laps {
			statement := record.Statement{SQL: r.shownText(r.SQL[i]), Ns: float64(stats.Median(laps))}
			timings.Statements[r.key] = append(timings.Statements[r.key], statement)
		}
	}
}

func (b *bench) Keys() []record.Key { return b.session.keys() }

func (b *bench) Diagnostics() []record.Diagnostic { return b.diagnostics }

func (b *bench) Repeatable(key record.Key) bool {
	r := b.session.result(key)
	return !r.restored && !r.cold
}

func (b *bench) Renew(ctx context.Context) (int, error) {
	layout := build.AsLinked
	if len(b.layouts) > 0 {
		layout = b.layouts[0]
		b.layouts = append(b.layouts[1:], layout)
	}
	err := b.session.restart(ctx, b.restarted, layout)
	b.cpu = wire.FreeCPU()
	return layout, err
}

func (b *bench) Open(ctx context.Context, key record.Key, seed uint64) (timing.Timer, error) {
	r := b.session.result(key)
	if b.asides[r] == nil {
		b.asides[r] = &aside{}
	}
	if r.restored {
		return restoringTimer{result: r, bench: b, rng: rand.New(rand.NewPCG(seed, 0))}, nil
	}
	opened, err := b.open(ctx, r, seed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return opened, nil
}

func (b *bench) open(ctx context.Context, r *result, seed uint64) (timing.Timer, error) {
	if b.isLong(r) && b.Unsliceable(r.key) == "" {
		return b.openSlicer(ctx, r, seed)
	}
	opened, err := r.openWarm(ctx, b.cpu, seed)
	return timer{backend: opened, bench: b}, err
}

// timer is a backend that tells its bench what it sees.
type timer struct {
	*backend
	bench *bench
}

func (t timer) Time(ctx context.Context) (time.Duration, error) {
	took, err := measure.Sample(ctx, t.backend)
	if err == nil && t.laps != nil {
		t.bench.asides[t.result].addLaps(t.laps)
	}
	return took, err
}

func (t timer) Close() {
	t.backend.Close()
	t.bench.diagnostics = record.Distinct(t.bench.diagnostics, t.notCold)
}

// restoringTimer has a backend only for the length of each sample.
type restoringTimer struct {
	result *result
	bench  *bench
	rng    *rand.Rand
}

func (t restoringTimer) Time(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	opened, err := t.result.openWarm(ctx, t.bench.cpu, t.rng.Uint64())
	if err != nil {
		return 0, fmt.Errorf("%s: %w", t.result.key, err)
	}
	once := timer{backend: opened, bench: t.bench}
	took, err := once.Time(ctx)
	once.Close()
	a := t.bench.asides[t.result]
	a.restores = append(a.restores, time.Since(start)-took)
	return took, err
}

func (restoringTimer) Close() {}
