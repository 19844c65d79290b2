package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/measure"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// Time is the timing pass. It returns the finished rounds even with an error.
func (s *Session) Time(ctx context.Context, watch timing.Watch) (record.Timings, error) {
	later := s.profileBudget() * time.Duration(len(s.results))
	tell := func(elapsed time.Duration) {
		left := max(0, s.opts.Budget-elapsed) + later
		s.opts.Progress.Tell(progress.News{Stage: "timing", Left: left, Total: s.opts.Budget + later})
	}
	tell(0)
	b := &bench{session: s, restarted: s.serversToRestart()}
	return timing.Rounds(ctx, b, timing.Schedule{
		Budget: s.opts.Budget, Seed: s.opts.Seed, Now: time.Now, AfterRound: tell, Watch: watch,
	})
}

// serversToRestart are those to restart before each block.
//
// Backends inherit their postmaster's address layout and shared memory, so fresh
// backends alone do not share out that luck when results have data of their own, on
// several servers or in several databases. A restart does, and also gives all data
// the same start in shared buffers.
func (s *Session) serversToRestart() []cluster.Server {
	first := s.results[0]
	apart := func(r *result) bool { return r.server != first.server || r.database != first.database }
	if !slices.ContainsFunc(s.results, apart) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.servers), func(srv cluster.Server) bool {
		return s.firstOn(srv) == nil
	})
}

// firstOn returns the first result on a server, or nil if it has none.
func (s *Session) firstOn(srv cluster.Server) *result {
	for _, r := range s.results {
		if r.server == srv {
			return r
		}
	}
	return nil
}

// bench is a session as package timing sees it.
type bench struct {
	session     *Session
	restarted   []cluster.Server
	cpu         int // that the present block's backends share
	diagnostics []record.Diagnostic
}

func (b *bench) Keys() []record.Key {
	keys := make([]record.Key, len(b.session.results))
	for i, r := range b.session.results {
		keys[i] = r.key
	}
	return keys
}

func (b *bench) Diagnostics() []record.Diagnostic { return b.diagnostics }

func (b *bench) Renew(ctx context.Context) error {
	err := cluster.InParallel(b.restarted, func(srv cluster.Server) error { return srv.Restart(ctx) })
	b.cpu = wire.FreeCPU()
	return err
}

func (b *bench) Open(ctx context.Context, key record.Key, seed uint64) (timing.Timer, error) {
	opened, err := b.session.result(key).openWarm(ctx, b.cpu, seed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return timer{backend: opened, bench: b}, nil
}

// timer is a backend that tells its bench of caches that stayed warm.
type timer struct {
	*backend
	bench *bench
}

func (t timer) Time(ctx context.Context) (time.Duration, error) {
	return measure.Sample(ctx, t.backend)
}

func (t timer) Close() {
	t.backend.Close()
	t.bench.diagnostics = record.Distinct(t.bench.diagnostics, t.notCold)
}
