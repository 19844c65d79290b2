package profiler

import (
	"slices"
	"strings"
	"time"

	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// eventReader sorts one backend's perf events into its runs.
type eventReader struct {
	*recording
	script  *script
	space   symbol.AddressSpace
	process *process
	// switchCost is the part of each gap that is perf's own doing.
	switchCost time.Duration
}

// read gives each run the events from its opening to the next run's.
func (r *eventReader) read(runs []run, opened []time.Duration, events []event) {
	for i := len(runs) - 1; i >= 0; i-- {
		from := len(events)
		for from > 0 && events[from-1].at >= opened[i] {
			from--
		}
		r.readRun(&runs[i], events[from:])
		events = events[:from]
	}
}

// readRun takes waiting from the context switches. Only a gap with work on
// both sides counts, so the idle time before and after the run does not.
func (r *eventReader) readRun(into *run, events []event) {
	events = withoutEpilogue(events)
	if len(events) == 0 {
		return
	}
	var asleep, brief, long, off, seen time.Duration
	for i, e := range events {
		switch {
		case e.kind == sampled && slices.ContainsFunc(e.stack, entersInterrupt):
			into.preempted += r.period
		case e.kind == sampled:
			stack := r.stack(e.stack)
			into.hits = append(into.hits, hit{stack: stack, periods: 1, place: r.placeOf(e, stack)})
			seen += r.period
		case e.kind == lost:
			seen += time.Duration(e.lost) * r.period
		case e.kind == switchedIn && i > 0 && (events[i-1].kind == slept || events[i-1].kind == preempted):
			off += e.at - events[i-1].at
			switch gap := max(e.at-events[i-1].at-r.switchCost, 0); {
			case events[i-1].kind == slept:
				asleep += gap
			case gap <= handover:
				brief += gap
			default:
				long += gap
			}
		}
	}
	span := events[len(events)-1].at - events[0].at
	turns := min(brief, into.handovers())
	into.preempted += long + brief - turns
	// The backend may have been slow to fall asleep after the statement before
	// the run, but it cannot have waited for longer than the client did.
	into.waiting = max(asleep+turns-max(span-into.took, 0), 0)
	into.forClient = min(turns, into.waiting)
	r.readGlances(into, events)
	if r.script.userOnly {
		into.kernel = span - off - seen
	}
}

// entersInterrupt recognises the entry points on x86-64 and arm64. What runs
// beneath them, such as the switch to another process and back, was not asked
// for by the backend, and grows with the machine's load.
//
// With FRED, x86-64's newer way in, system calls and faults share the outermost
// frames with interrupts, so it is known by the dispatcher and the handlers.
func entersInterrupt(f *scriptFrame) bool {
	name, _, _ := strings.Cut(f.Symbol, ".") // as in fred_extint.constprop.0
	return f.inKernel() &&
		(strings.HasPrefix(name, "asm_sysvec_") || strings.HasPrefix(name, "fred_sysvec_") ||
			slices.Contains([]string{
				"asm_common_interrupt", "common_interrupt", "fred_extint", "el0t_64_irq", "el1h_64_irq",
			}, name))
}

// withoutEpilogue drops the end of a run in which the last reply woke the
// client, which preempted the backend, which came back only to fall asleep.
func withoutEpilogue(events []event) []event {
	n := len(events)
	if n > 3 && events[n-3].kind == preempted && events[n-2].kind == switchedIn &&
		events[n-1].kind == slept &&
		events[n-1].at-events[n-2].at < handover {
		return events[:n-2]
	}
	return events
}

// stack needs no adjusting: perf has stepped return addresses back already.
func (r *eventReader) stack(frames []*scriptFrame) []*profile.Location {
	stack := make([]*profile.Location, 0, len(frames))
	for _, f := range frames {
		switch {
		case f.inKernel() && f.Symbol == record.Unknown:
			if len(stack) == 0 || stack[len(stack)-1] != r.kernel("") {
				stack = append(stack, r.kernel(""))
			}
		case f.inKernel():
			stack = append(stack, r.kernel(f.Symbol))
		case f.generated():
			stack = append(stack, r.running(r.space, f.Address))
		case r.script.absolute || f.Address>>32 != 0:
			stack = append(stack, r.at(r.space, f.Address))
		default:
			stack = append(stack, r.at(r.space, r.space.Address(f.Module, f.Address)))
		}
	}
	if len(stack) == 0 {
		stack = append(stack, r.unknown())
	}
	return stack
}
