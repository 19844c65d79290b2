package session

import (
	"context"
	"errors"
	"maps"

	"splab/lab/internal/measure/counter"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

// Count is the counting pass, of everything or of memory alone. It goes on after a variant
// that fails, so it returns the other counts even with an error.
func (s *Session) Count(ctx context.Context, onlyMemory bool) (record.Counts, error) {
	if err := renewData(ctx, s.results); err != nil {
		return nil, err
	}
	collect := counter.Collect
	if onlyMemory {
		collect = counter.CollectMemory
	}
	symbols := map[cluster.Server]*symbol.Resolver{}
	for _, srv := range s.servers {
		symbols[srv] = symbol.New(srv.Host())
	}
	counts := record.Counts{}
	var failures []error
	for _, group := range s.acrossBuilds() {
		s.opts.Progress.Stage("counting " + group[0].key.OnAnyBuild().String())
		var results []counter.Result
		for _, r := range group {
			results = append(results, counter.Result{
				Key: r.key, Server: r.site.Server, Open: r.opener(s.opts.Seed, 0),
				Symbols: symbols[r.site.Server],
			})
		}
		counted, err := collect(ctx, results...)
		for _, r := range group {
			if of, ok := counted[r.key]; ok && len(of.Repeats) > 0 && !onlyMemory {
				of.Repeats[record.RowsWritten] = []float64{float64(r.first.RowsWritten())}
			}
		}
		maps.Copy(counts, counted)
		if err == nil {
			continue
		}
		failures = append(failures, err)
		// A server may have crashed, or a backend may still be running, with its locks.
		if err := restart(ctx, group); err != nil {
			return counts, errors.Join(append(failures, err)...)
		}
	}
	return counts, errors.Join(failures...)
}

// acrossBuilds groups the results that differ only in their build, as the counts
// of those are compared.
func (s *Session) acrossBuilds() [][]*result {
	var groups [][]*result
	for i, r := range s.results {
		if i == 0 || r.position != s.results[i-1].position {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

func restart(ctx context.Context, results []*result) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, r := range results {
		if err := r.site.Server.Restart(ctx, build.AsLinked); err != nil {
			return err
		}
	}
	return nil
}
