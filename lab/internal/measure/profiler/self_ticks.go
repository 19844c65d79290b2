package profiler

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/server/wire"

	"github.com/google/pprof/profile"
)

// tick is one firing of a backend's timer. Its times and its count of sleeps
// cover the interval since the tick before.
type tick struct {
	periods  int64 // more than 1 if the signal came late
	cpu, off time.Duration
	overhead time.Duration // of the tick before
	sleeps   int64
	inKernel bool
	stack    []uint64
}

// readTicks runs sql, which empties the backend's buffer.
func readTicks(ctx context.Context, conn *wire.Conn, sql string) ([]tick, error) {
	var ticks []tick
	var bad error
	err := conn.Each(ctx, sql, func([]uint32) {}, func(values [][]byte) {
		if t, err := parseTick(string(values[0])); err != nil {
			bad = fmt.Errorf("sampler_ticks returned %.80q: %w", values[0], err)
		} else {
			ticks = append(ticks, t)
		}
	})
	return ticks, errors.Join(err, bad)
}

// parseTick reads a row such as (1,503000,12,9000,0,f,"{94,95}").
func parseTick(row string) (tick, error) {
	fields := strings.FieldsFunc(row, func(r rune) bool { return strings.ContainsRune(`(),"{}`, r) })
	if len(fields) < 7 {
		return tick{}, errors.New("too few fields")
	}
	t := tick{inKernel: fields[5] == "t"}
	fields[5] = "0"
	numbers := make([]int64, len(fields))
	for i, field := range fields {
		var err error
		if numbers[i], err = strconv.ParseInt(field, 10, 64); err != nil {
			return tick{}, err
		}
	}
	t.periods = numbers[0]
	t.sleeps = numbers[4]
	t.cpu = time.Duration(numbers[1])
	t.off = time.Duration(numbers[2])
	t.overhead = time.Duration(numbers[3])
	for _, address := range numbers[6:] {
		t.stack = append(t.stack, uint64(address))
	}
	return t, nil
}

// tickReader sorts one backend's ticks into running, waiting and preemption.
//
// A tick in a system call looks the same whether the call was working or asleep,
// but the clocks say how long the backend has slept. So ticks in the kernel count
// as waiting until they add up to that time. The totals are then the clocks', and
// running code is never blamed for a sleep that came before it.
type tickReader struct {
	*recording
	space symbol.AddressSpace
	// asleep is the time that the clocks have shown, and no tick has yet been counted for.
	asleep time.Duration
}

func (r *tickReader) read(into *run, ticks []tick) {
	handovers := into.handovers()
	for i, t := range ticks {
		running := t.periods
		waiting := int64(0)
		if t.periods > 1 {
			running = min(t.periods, int64(t.cpu/r.period))
		}
		switch {
		case i == 0:
			// Its time off the CPU includes the wait for the run to begin.
			if t.inKernel && t.sleeps > 0 {
				running = min(t.periods-1, int64(t.cpu/r.period))
				waiting = t.periods - running
			}
		case t.sleeps > 0 && t.inKernel:
			r.asleep += t.off
			waiting = r.takeWaiting(t.periods)
			running = t.periods - waiting
		default:
			if t.sleeps > 0 {
				r.asleep += max(t.off-time.Duration(t.periods-running)*r.period, 0)
			} else if turns := min(t.off, handovers); t.off < r.period && turns > 0 {
				r.asleep += turns
				handovers -= turns
			}
			if t.inKernel {
				waiting = r.takeWaiting(running)
				running -= waiting
			}
		}
		into.preempted += time.Duration(t.periods-running-waiting) * r.period

		stack := make([]*profile.Location, len(t.stack))
		for k, address := range t.stack {
			if k == 0 {
				stack[k] = r.running(r.space, address)
			} else {
				stack[k] = r.at(r.space, address)
			}
		}
		if waiting > 0 {
			into.hits = append(into.hits, hit{append([]*profile.Location{r.waiting()}, stack...), waiting})
		}
		if t.inKernel {
			stack = append([]*profile.Location{r.kernel("")}, stack...)
		}
		if running > 0 {
			into.hits = append(into.hits, hit{stack, running})
		}
	}
}

// takeWaiting returns how many of a tick's periods were waiting, and takes them off r.asleep.
func (r *tickReader) takeWaiting(periods int64) int64 {
	n := min(max(int64(r.asleep.Round(r.period)/r.period), 0), periods)
	r.asleep -= time.Duration(n) * r.period
	return n
}
