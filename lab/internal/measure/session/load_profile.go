package session

import (
	"context"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/server/wire"
)

// The bounds on the runs of pgbench in a profile. Clients that run together share their luck,
// so it takes several to show how profiles differ.
const (
	fewestProfiled = 2
	mostProfiled   = 4
)

// profileLoad records all of pgbench's backends, for about budget in all.
func (r *result) profileLoad(
	ctx context.Context, sampler *profiler.Sampler, budget time.Duration, seed uint64,
) (*profile.Profile, error) {
	pace := r.load.pace
	runs := min(max(fewestProfiled, int(budget/(pace.WarmUp+pace.Whole()))), mostProfiled)
	length := max(budget/time.Duration(runs), pace.Whole())
	recording := sampler.ForClients(r.Clients, r.site.pgbench.CPUs, time.Duration(runs)*length)
	for i := range uint64(runs) {
		data, err := r.lease(ctx, r.recipe.Lifetime)
		if err != nil {
			return nil, err
		}
		err = r.withDrive(ctx, data.Database, cpuFor(r.recipe, wire.FreeCPU()), func(d *drive) error {
			return recording.Add(ctx, d.observer, func(keep func(bool) error) (int64, error) {
				seen, err := d.watch(ctx, seed+toNextSeed*i, pace.WarmUp, length, keep)
				if err != nil {
					return 0, err
				}
				return seen.Transactions, d.awaitBackends(ctx)
			})
		})
		data.End()
		if err != nil {
			return nil, err
		}
	}
	return recording.Profile(ctx)
}

// awaitBackends waits until pgbench's have gone, as each reports on its way out.
func (d *drive) awaitBackends(ctx context.Context) error {
	ctx, cancel := wire.Within(ctx, d.result.site.Timeout, wire.LeastForOwnWork,
		"pgbench's backends have not ended")
	defer cancel()
	for {
		pids, err := d.backends(ctx, "")
		if err != nil || len(pids) == 0 {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
