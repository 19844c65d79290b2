package session

import (
	"context"

	"splab/lab/internal/measure"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

const hasFunctionsInC = `
select exists (select from pg_catalog.pg_proc p join pg_catalog.pg_language l on l.oid = p.prolang
  where p.oid >= 16384 and l.lanname = 'c' and p.probin !~ 'splab_') as found`

// watchMemory finds the memory that piles up in a result's backend.
func (p *profiling) watchMemory(
	ctx context.Context, r *result, data *spareData, symbols *symbol.Resolver,
) (record.MemoryGrowth, error) {
	if r.Pgbench != nil || r.site.Server.Extension(build.Probe) != nil {
		return record.MemoryGrowth{}, nil
	}
	found, err := r.site.Value(ctx, r.home().Name, hasFunctionsInC)
	callsC := found == "t"
	needed := counter.FewestForGrowth
	if lifetime := r.recipe.Lifetime; lifetime > 0 && lifetime < needed {
		needed = 1 // which shows only the peak within an execution
	}
	if err != nil || needed == 1 && !callsC {
		return record.MemoryGrowth{}, err
	}
	open := func(ctx context.Context) (measure.Backend, error) {
		return data.open(ctx, needed, uint64(p.opts.Seed))
	}
	watched := counter.Result{Server: r.site.Server, Open: open, Symbols: symbols}
	return counter.Growth(ctx, watched, callsC)
}
