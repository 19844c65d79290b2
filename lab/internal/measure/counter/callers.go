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
	stacks := newStacks(space, work)
	for _, row := range rows {
		var numbers []int64
		for field := range strings.FieldsSeq(row[0]) {
			number, err := strconv.ParseInt(field, 10, 64)
			if err != nil {
				return nil, fmt.Errorf("count_callers returned %.80q: %w", row[0], err)
			}
			numbers = append(numbers, number)
		}
		stacks.add(numbers[0], numbers[1], numbers[2:])
		total.Add(record.Amount{Calls: -float64(numbers[0]), Bytes: -float64(numbers[1])})
	}
	if total.Calls > 0 {
		s := stacks.add(int64(total.Calls), int64(total.Bytes), nil)
		s.Location = append(s.Location, stacks.builder.Location(record.Site{Name: record.Workers}))
	}
	return stacks.builder.Profile, nil
}

// stacks builds a profile of calls and bytes from the addresses that the probe gives.
type stacks struct {
	builder *record.ProfileBuilder
	space   symbol.AddressSpace
	leaf    *profile.Location
}

func newStacks(space symbol.AddressSpace, work string) stacks {
	builder := record.NewProfileBuilder()
	p := builder.Profile
	p.SampleType = []*profile.ValueType{{Type: "calls", Unit: "count"}, {Type: "bytes", Unit: "bytes"}}
	record.NoteSampler(p, memoryMeter.name)
	leaf := builder.Location(record.Site{Region: record.Region{File: "postgres"}, Name: work})
	return stacks{builder, space, leaf}
}

func (b stacks) add(calls, bytes int64, addresses []int64) *profile.Sample {
	s := &profile.Sample{Location: []*profile.Location{b.leaf}, Value: []int64{calls, bytes}}
	for _, address := range addresses {
		// Code that is mapped no more was the JIT compiler's, and went with its query.
		place := record.Site{Name: record.Generated}
		if region, mapped := b.space.Find(uint64(address)); mapped {
			place = record.Site{Region: region, Address: uint64(address)}
		}
		s.Location = append(s.Location, b.builder.Location(place))
	}
	b.builder.Profile.Sample = append(b.builder.Profile.Sample, s)
	return s
}

// name gives the stacks their functions.
func (c callers) name(ctx context.Context, symbols *symbol.Resolver) error {
	if err := symbols.Resolve(ctx, c.allocations); err != nil {
		return err
	}
	return symbols.Resolve(ctx, c.copies)
}
