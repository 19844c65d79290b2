package profiler

import (
	"errors"
	"slices"
	"testing"
	"time"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

const (
	ms = time.Millisecond
	us = time.Microsecond
)

// spent is where a run's time went.
type spent struct{ user, kernel, waiting, preempted time.Duration }

func spentIn(r *recording, x run) spent {
	s := spent{kernel: x.kernel, waiting: x.waiting, preempted: x.preempted}
	for _, h := range x.hits {
		switch weight := time.Duration(h.periods) * r.period; h.stack[0] {
		case r.waiting():
			s.waiting += weight
		case r.kernel(""):
			s.kernel += weight
		default:
			s.user += weight
		}
	}
	return s
}

func TestTicks(t *testing.T) {
	work := tick{Periods: 1, CPU: ms}
	for _, c := range []struct {
		name     string
		requests int
		ticks    []tick // after one of work
		want     spent
	}{
		{"preempted", 1, []tick{{Periods: 4, CPU: 1200 * us, Off: 3 * ms}}, spent{
			user: 2 * ms, preempted: 3 * ms,
		}},
		{"preempted in a system call", 1, []tick{{
			Periods: 4, CPU: 1200 * us, Off: 3 * ms, InKernel: true,
		}}, spent{user: ms, kernel: ms, preempted: 3 * ms}},
		{"long system call", 1, []tick{{Periods: 5, CPU: 5400 * us, InKernel: true}}, spent{
			user: ms, kernel: 5 * ms,
		}},
		{"long fsync", 1, []tick{{Periods: 5, CPU: ms, Off: 4 * ms, Sleeps: 1, InKernel: true}}, spent{
			user: ms, kernel: ms, waiting: 4 * ms,
		}},
		{"short reads between work", 1, slices.Repeat([]tick{
			{Periods: 1, CPU: 750 * us, Off: 250 * us, Sleeps: 3},
			{Periods: 1, CPU: 750 * us, Off: 250 * us, Sleeps: 3, InKernel: true},
		}, 4), spent{user: 5 * ms, kernel: 2 * ms, waiting: 2 * ms}},
		{"client on the same CPU", 100, slices.Repeat([]tick{{
			Periods: 1, CPU: 750 * us, Off: 250 * us, InKernel: true,
		}}, 8),
			spent{user: ms, kernel: 6 * ms, waiting: 2 * ms}},
		{"stranger on the same CPU", 1, slices.Repeat([]tick{{
			Periods: 1, CPU: 750 * us, Off: 250 * us, InKernel: true,
		}}, 8),
			spent{user: ms, kernel: 6 * ms, preempted: 2 * ms}},
		{"work beside a stranger that wakes often, then a sleep", 1, slices.Concat(
			slices.Repeat([]tick{{Periods: 1, CPU: 600 * us, Off: 400 * us}}, 10),
			slices.Repeat([]tick{{Periods: 1, Off: ms, Sleeps: 1, InKernel: true}}, 3),
		), spent{user: 7 * ms, waiting: 3 * ms, preempted: 4 * ms}},
		{"a stranger after the client's turns", 3, slices.Repeat([]tick{{
			Periods: 1, CPU: 600 * us, Off: 400 * us,
		}}, 8),
			spent{user: 6 * ms, preempted: 3 * ms}},
	} {
		r := &recording{locations: newLocations(), period: ms}
		x := run{requests: c.requests}
		ticks := append([]tick{work}, c.ticks...)
		for i := range ticks {
			ticks[i].Stack = []uint64{1}
		}
		(&tickReader{recording: r}).read(&x, ticks)
		if got := spentIn(r, x); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestEvents(t *testing.T) {
	on := func(from, to time.Duration, then eventKind) []event {
		return []event{{kind: switchedIn, at: from}, {kind: then, at: to}}
	}
	inKernel := func(symbols ...string) []event {
		e := event{kind: sampled}
		for _, symbol := range symbols {
			e.stack = append(e.stack, &scriptFrame{1 << 63, symbol, record.KernelFile})
		}
		return []event{e}
	}
	for _, c := range []struct {
		name     string
		requests int
		userOnly bool
		events   []event
		want     spent
	}{
		{"sleep", 1, false, slices.Concat(on(0, ms, slept), on(9*ms, 10*ms, slept)), spent{waiting: 8 * ms}},
		{"preempted", 1, false, slices.Concat(on(0, ms, preempted), on(9*ms, 10*ms, slept)), spent{
			preempted: 8 * ms,
		}},
		{"preempted after the reply", 1, false, slices.Concat(on(0, 10*ms, preempted),
			on(14*ms, 14*ms+us, slept)), spent{}},
		{"client on the same CPU", 2, false, slices.Concat(on(0, ms, preempted),
			on(ms+9*us, 10*ms, slept)), spent{waiting: 9 * us}},
		{"stranger on the same CPU", 1, false, slices.Concat(on(0, ms, preempted),
			on(ms+9*us, 10*ms, slept)), spent{preempted: 9 * us}},
		{"idle before the run", 1, false, slices.Concat(on(0, 0, slept), on(5*ms, 15*ms, slept)), spent{}},
		{"interrupt", 1, false, inKernel("asm_common_interrupt"), spent{preempted: ms}},
		{"interrupt, with FRED", 1, false, inKernel("fred_extint", "fred_entry_from_user"), spent{
			preempted: ms,
		}},
		{"system call, with FRED, keeps its stack", 1, false, inKernel("do_syscall_64",
			"fred_entry_from_user"), spent{user: ms}},
		{"hidden kernel", 1, true, []event{{kind: switchedIn}, {kind: sampled, at: ms}, {
			kind: lost, lost: 2, at: 4 * ms,
		}, {kind: slept, at: 10 * ms}},
			spent{user: ms, kernel: 7 * ms}},
	} {
		r := &recording{locations: newLocations(), period: ms}
		x := run{took: 10 * ms, requests: c.requests}
		(&eventReader{recording: r, script: &script{userOnly: c.userOnly}}).readRun(&x, c.events)
		if got := spentIn(r, x); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestARareCostCounts(t *testing.T) {
	r := &recording{locations: newLocations(), period: ms}
	work := hit{stack: []*profile.Location{r.unknown()}, periods: 9}
	usual := run{took: 10 * ms, waiting: ms, hits: []hit{work}}
	stalled := usual
	stalled.took = 510 * ms
	stalled.waiting = 501 * ms
	r.backends = [][]run{{usual, stalled}, {usual, usual}}
	p, err := r.profile("perf")
	must(t, err)
	wantShare(t, "waiting", share(p, leaf("[waiting]")), 0.93, 0.94)
}

func TestNoSamplesIsAnError(t *testing.T) {
	r := &recording{
		locations: newLocations(), period: ms, backends: [][]run{{{took: time.Second, kernel: time.Second}}},
	}
	if _, err := r.profile("perf"); !errors.Is(err, errNoSamples) {
		t.Errorf("got %v", err)
	}
}
