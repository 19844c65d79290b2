package counter

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// callers are the stacks that asked for allocations and for copies, not yet named.
type callers struct{ allocations, copies *profile.Profile }

// readCallers follows a reading of the memory meter, which gave those counts.
func readCallers(
	ctx context.Context, h host.Host, conn *wire.Conn, counts map[record.Count]float64,
) (callers, error) {
	space, err := symbol.ReadAddressSpace(ctx, h, conn.PID())
	if err != nil {
		return callers{}, err
	}
	allocations, err := readStacks(ctx, conn, space, "not is_copy", "palloc",
		record.Amount{Calls: counts[record.Allocations], Bytes: counts[record.AllocatedBytes]})
	if err != nil {
		return callers{}, err
	}
	copies, err := readStacks(ctx, conn, space, "is_copy", "memcpy",
		record.Amount{Calls: counts[record.MemcpyCalls], Bytes: counts[record.MemcpyBytes]})
	return callers{allocations, copies}, err
}

// readStacks ends each stack in a frame for the work itself, as a sampled stack would.
// What they leave of the total was asked for in parallel workers, which keep no stacks.
func readStacks(
	ctx context.Context, conn *wire.Conn, space symbol.AddressSpace, which, work string, total record.Amount,
) (*profile.Profile, error) {
	rows, err := conn.Rows(ctx,
		"select pg_catalog.array_to_string(array[calls, bytes] operator(pg_catalog.||) stack, ' ') "+
			"from splab.count_callers() where "+which)
	if err != nil {
		return nil, err
	}
	builder := record.NewProfileBuilder()
	p := builder.Profile
	p.SampleType = []*profile.ValueType{{Type: "calls", Unit: "count"}, {Type: "bytes", Unit: "bytes"}}
	record.NoteSampler(p, memoryMeter.name)
	leaf := builder.Location(record.Site{Region: record.Region{File: "postgres"}, Name: work})
	for _, row := range rows {
		s := &profile.Sample{Location: []*profile.Location{leaf}}
		for i, field := range strings.Fields(row[0]) {
			number, err := strconv.ParseInt(field, 10, 64)
			if err != nil {
				return nil, fmt.Errorf("count_callers returned %.80q: %w", row[0], err)
			}
			if i < len(p.SampleType) {
				s.Value = append(s.Value, number)
				continue
			}
			// Code that is mapped no more was the JIT compiler's, and went with its query.
			place := record.Site{Name: record.Generated}
			if region, mapped := space.Find(uint64(number)); mapped {
				place = record.Site{Region: region, Address: uint64(number)}
			}
			s.Location = append(s.Location, builder.Location(place))
		}
		p.Sample = append(p.Sample, s)
		total.Add(record.Amount{Calls: -float64(s.Value[0]), Bytes: -float64(s.Value[1])})
	}
	if total.Calls > 0 {
		p.Sample = append(p.Sample, &profile.Sample{
			Location: []*profile.Location{leaf, builder.Location(record.Site{Name: record.Workers})},
			Value:    []int64{int64(total.Calls), int64(total.Bytes)},
		})
	}
	return p, nil
}

// name gives the stacks their functions.
func (c callers) name(ctx context.Context, symbols *symbol.Resolver) error {
	if err := symbols.Resolve(ctx, c.allocations); err != nil {
		return err
	}
	return symbols.Resolve(ctx, c.copies)
}
