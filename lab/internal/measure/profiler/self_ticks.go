package profiler

import (
	"context"
	"encoding/json"
	"time"

	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/server/wire"

	"github.com/google/pprof/profile"
)

// tick is one firing of a backend's timer. Its times and its count of sleeps
// cover the interval since the tick before.
type tick struct {
	Periods  int64         // more than 1 if the signal came late
	CPU      time.Duration `json:"cpu_ns"`
	Off      time.Duration `json:"off_cpu_ns"`
	Queued   time.Duration `json:"queued_ns"`   // that part of Off, in a backend of pgbench's
	Overhead time.Duration `json:"overhead_ns"` // of the tick before
	Sleeps   int64
	InKernel bool `json:"in_kernel"`
	Place    int
	Wait     uint32
	Stack    []uint64
}

// readTicks empties the backend's buffer.
func readTicks(ctx context.Context, conn *wire.Conn) (ticks []tick, err error) {
	text, err := conn.Value(ctx, "select splab.sampler_ticks()")
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(text), &ticks)
	return ticks, err
}

// tickReader sorts one backend's ticks into running, waiting and preemption.
//
// A tick in a system call looks the same whether the call was working or asleep,
// but the clocks say how long the backend has slept. So ticks in the kernel count
// as waiting until they add up to that time. The totals are then the clocks', and
// running code is never blamed for a sleep that came before it.
//
// Preemption is kept the same way. A process that wakes often takes the CPU for less
// than a period at a time, so no tick comes late and only the clocks show it.
type tickReader struct {
	*recording
	space   symbol.AddressSpace
	process *process
	// asleep is the time that the clocks have shown, and no tick has yet been counted for.
	asleep time.Duration
	// queued is the same for the time without a free CPU.
	queued time.Duration
	// preempted is the same for the time off the CPU between ticks that had no sleep.
	preempted time.Duration
}

func (r *tickReader) read(into *run, ticks []tick) {
	handovers := into.handovers()
	for i, t := range ticks {
		running := t.Periods
		waiting := int64(0)
		if t.Periods > 1 {
			running = min(t.Periods, int64(t.CPU/r.period))
		}
		switch {
		case i == 0:
			// Its time off the CPU includes the wait for the run to begin.
			if t.InKernel && t.Sleeps > 0 {
				running = min(t.Periods-1, int64(t.CPU/r.period))
				waiting = t.Periods - running
			}
		case t.Sleeps > 0 && t.InKernel:
			r.asleep += t.Off
			waiting = r.take(&r.asleep, t.Periods)
			running = t.Periods - waiting
		default:
			// What a late tick's missed periods do not account for.
			off := t.Off - time.Duration(t.Periods-running)*r.period
			if t.Sleeps > 0 {
				r.asleep += max(off, 0)
			} else if turns := min(t.Off, handovers); t.Off < r.period && turns > 0 {
				r.asleep += turns
				r.preempted += off - turns
				handovers -= turns
			} else {
				r.preempted += off
			}
			if t.InKernel {
				waiting = r.take(&r.asleep, running)
				running -= waiting
			}
			// The backends of pgbench preempt each other, and these ticks say where.
			if !r.ofClients {
				running -= r.take(&r.preempted, running)
			}
		}
		into.preempted += time.Duration(t.Periods-running-waiting) * r.period

		stack := make([]*profile.Location, len(t.Stack))
		for k, address := range t.Stack {
			// The unwinder stops at JIT-compiled code, so that can also be the outermost frame.
			if k == 0 || k == len(t.Stack)-1 && r.tree != nil && r.tree.jit {
				stack[k] = r.running(r.space, address)
			} else {
				stack[k] = r.at(r.space, address)
			}
		}
		place := r.process.id(t.Place)
		asleep := append([]*profile.Location{r.waiting()}, stack...)
		// A backend that has been woken keeps its wait event until it gets a CPU.
		r.queued = max(r.queued+t.Queued-time.Duration(t.Periods-running-waiting)*r.period, 0)
		if ready := min(waiting, int64(r.queued/r.period)); ready > 0 {
			into.hits = append(into.hits, hit{stack: asleep, periods: ready, place: place, wait: cpuWait})
			r.queued -= time.Duration(ready) * r.period
			waiting -= ready
		}
		if waiting > 0 {
			into.hits = append(into.hits, hit{stack: asleep, periods: waiting, place: place, wait: t.Wait})
		}
		if t.InKernel {
			stack = append([]*profile.Location{r.kernel("")}, stack...)
		}
		if running > 0 {
			into.hits = append(into.hits, hit{stack: stack, periods: running, place: place})
		}
	}
}

// take returns how many of a tick's periods an uncounted time fills, and takes them off it.
func (r *tickReader) take(uncounted *time.Duration, periods int64) int64 {
	n := min(max(int64(uncounted.Round(r.period)/r.period), 0), periods)
	*uncounted -= time.Duration(n) * r.period
	return n
}
