package counter

import (
	"cmp"
	"context"
	"slices"

	"splab/lab/internal/measure"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

// Tracing slows every system call, and the same work makes the same calls, so
// a sample that makes this many is traced on as few backends as will do.
const manySyscalls = 20_000

// A tally gathers one result's readings.
type tally struct {
	Result
	meters   []meter
	obstacle string               // why nothing can be counted, if so
	readings map[string][]reading // by meter
}

func newTally(result Result, meters []meter) *tally {
	t := &tally{Result: result, meters: meters, readings: map[string][]reading{}}
	if result.Server.Host() == nil {
		t.obstacle = "splab only times a server that it did not start; use --pg local, conda:N or docker:N"
	} else if err := result.Server.Extension(build.Probe); err != nil {
		t.obstacle = "counting needs splab's extension: " + err.Error()
	}
	return t
}

// addBackend takes a reading of each meter on a fresh backend. An optional
// backend may skip what is costly.
func (t *tally) addBackend(ctx context.Context, optional bool) error {
	if t.obstacle != "" {
		return nil
	}
	backend, err := t.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { backend.Close() }()

	for i, m := range t.meters {
		if m.name == syscallMeter.name && optional && t.slowToTrace() {
			continue
		}
		if i > 0 && measure.IsSpent(backend) {
			next, err := t.Open(ctx)
			if err != nil {
				return err
			}
			backend.Close()
			backend = next
		}
		r, err := m.take(ctx, backend)
		if _, counted := r.counts[record.Allocations]; counted && err == nil {
			r.callers, err = readCallers(ctx, t.Server.Host(), backend.Conn(), r.counts)
		}
		if err != nil {
			return err
		}
		t.readings[m.name] = append(t.readings[m.name], r)
	}
	return nil
}

func (t *tally) slowToTrace() bool {
	return slices.ContainsFunc(t.readings[syscallMeter.name], func(r reading) bool {
		return r.counts[record.Syscalls] > manySyscalls
	})
}

func (t *tally) counted(ctx context.Context) (record.Counted, error) {
	r := record.Counted{Repeats: map[record.Count][]float64{}, Missing: map[record.Count]string{}}
	for _, m := range t.meters {
		merge(&r, t.readings[m.name])
		if t.obstacle != "" {
			for _, name := range m.counts {
				r.Missing[name] = t.obstacle
			}
		}
	}
	typical := t.typicalCallers()
	if typical.allocations == nil {
		return r, nil
	}
	r.Allocations = typical.allocations
	r.Copies = typical.copies
	return r, typical.name(ctx, cmp.Or(t.Symbols, symbol.New(t.Server.Host())))
}

// typicalCallers are those of the backend with the median number of allocations.
func (t *tally) typicalCallers() callers {
	readings := slices.SortedFunc(slices.Values(t.readings[memoryMeter.name]), func(a, b reading) int {
		return cmp.Compare(a.counts[record.Allocations], b.counts[record.Allocations])
	})
	if len(readings) == 0 {
		return callers{}
	}
	return readings[len(readings)/2].callers
}

// merge adds the readings of one meter. A count is missing only if no reading
// has it. A system call that only some readings name was made zero times in
// the others, unless the tracer failed in those.
func merge(r *record.Counted, readings []reading) {
	names := map[record.Count]bool{}
	for _, one := range readings {
		for name := range one.counts {
			names[name] = true
		}
	}

	for _, one := range readings {
		for name := range names {
			if _, failed := one.missing[name]; !failed && len(one.counts) > 0 {
				r.Repeats[name] = append(r.Repeats[name], one.counts[name])
			}
		}
		for name, reason := range one.missing {
			if !names[name] && (len(one.counts) > 0 || len(names) == 0) {
				r.Missing[name] = reason
			}
		}
		r.Diagnostics = record.Distinct(r.Diagnostics, one.diagnostics)
	}
}
