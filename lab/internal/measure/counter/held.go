package counter

import (
	"context"
	"fmt"
	"regexp"

	"github.com/google/pprof/profile"

	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// These meters have no counts. Both note the peak of a backend's memory, and the second, which is slower,
// also notes who allocated each chunk.
var (
	peakMeter    = meter{name: "peak"}
	holdersMeter = meter{name: "holders"}
)

// held is a row of count_held(). Without a stack, it is for all the contexts of a name.
type held struct {
	Context                 string
	Count, Bytes, UsedBytes int64
	Stack                   []int64
}

// census is the memory that a backend held at one moment.
type census struct {
	contexts map[string]held
	holders  []held
}

type moment bool

const now, atPeak moment = false, true

func takeCensus(ctx context.Context, conn *wire.Conn, when moment) (census, error) {
	rows, err := wire.Select[held](ctx, conn, fmt.Sprintf("select * from splab.count_held(%t)", when))
	c := census{contexts: map[string]held{}}
	for _, row := range rows {
		if row.Stack == nil {
			c.contexts[row.Context] = row
		} else {
			c.holders = append(c.holders, row)
		}
	}
	return c, err
}

// ofInterpreter matches the contexts of procedural languages. Those grow until a garbage collector runs.
var ofInterpreter = regexp.MustCompile(`(?i)^(pl/|pllua|plperl)`)

// growthSince has the contexts that have grown, with what they have gained in each of so many executions.
func (c census) growthSince(earlier census, executions int) map[string]record.Amount {
	growth := map[string]record.Amount{}
	for name, after := range c.contexts {
		before := earlier.contexts[name]
		// One context takes its blocks in ever larger steps, but a new context takes its first at once.
		more, bytes := after.Count-before.Count, after.UsedBytes-before.UsedBytes
		if more > 0 {
			bytes = after.Bytes - before.Bytes
		}
		if n := float64(executions); bytes > 0 && !ofInterpreter.MatchString(name) {
			growth[name] = record.Amount{Calls: float64(more) / n, Bytes: float64(bytes) / n}
		}
	}
	return growth
}

// holdersIn gives the named stacks that hold memory in those contexts of a backend.
func (c census) holdersIn(
	ctx context.Context, contexts map[string]record.Amount, result Result, conn *wire.Conn,
) (*profile.Profile, error) {
	space, err := symbol.ReadAddressSpace(ctx, result.Server.Host(), conn.PID())
	if err != nil {
		return nil, err
	}
	stacks := newStacks(space, "palloc")
	for _, h := range c.holders {
		if _, isWanted := contexts[h.Context]; isWanted {
			sample := stacks.add(h.Count, h.Bytes, h.Stack)
			sample.Label = map[string][]string{record.ContextLabel: {h.Context}}
		}
	}
	return stacks.builder.Profile, result.Symbols.Resolve(ctx, stacks.builder.Profile)
}
