package profiler

import (
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// Bytes of stack that perf copies with each sample. Every sample takes that
// much room however shallow it is, so the most is asked for only when needed.
const (
	usualStack = 16384
	mostStack  = 65528
)

// mostCut is the share of stacks that may be cut short before more is asked for. About 2% fail to unwind
// however much is copied.
const mostCut = 0.05

// touchStack recurses through well over mostStack bytes. The kernel's copy of a
// stack stops at the first page that has never been used, such as the middle of
// a large local array. PL/Lua has some.
const touchStack = "select (pg_catalog.repeat('[', 3000) || pg_catalog.repeat(']', 3000))::json is null"

// perf samples backends from outside with the Linux tool of that name.
type perf struct {
	// userOnly is set once the kernel has refused to be sampled.
	userOnly bool
	// rings are the sizes left to try for each backend's ring buffer. An
	// ordinary user may lock little memory.
	rings []string
	// minPeriod keeps well below the rate at which the kernel drops samples.
	minPeriod time.Duration
}

func newPerf(ctx context.Context, host host.Host) *perf {
	p := &perf{rings: []string{"8M", "1M", "128K"}}
	if rate, ok := readSysctl(ctx, host, "perf_event_max_sample_rate"); ok && rate > 0 {
		p.minPeriod = 2 * time.Second / time.Duration(rate)
	}
	return p
}

func readSysctl(ctx context.Context, host host.Host, name string) (int, bool) {
	text, err := host.ReadFile(ctx, "/proc/sys/kernel/"+name)
	if err != nil {
		return 0, false
	}
	value, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return value, err == nil
}

func (*perf) mode() Mode { return Perf }

func (p *perf) record(ctx context.Context, j *job) (*recording, error) {
	for _, backend := range j.backends {
		// A low max_stack_depth may refuse it, and anything worse will recur.
		_ = backend.Conn().Exec(ctx, touchStack)
	}
	stack, err := p.firstStack(ctx, j)
	if err != nil {
		return nil, err
	}
	r, cut, err := p.recordWith(ctx, j, stack)
	if err == nil && cut > mostCut && stack < mostStack {
		r, _, err = p.recordWith(ctx, j, mostStack)
	}
	return r, err
}

// firstStack is how much of each stack to copy at the first attempt. A long job is tried briefly,
// so that it is not recorded twice, and one that uses up its data cannot be.
func (p *perf) firstStack(ctx context.Context, j *job) (int, error) {
	const (
		longJob = 3 * time.Second
		brief   = 300 * time.Millisecond
	)
	if j.usesUpData {
		return mostStack, nil
	}
	if j.budget < longJob || j.warmUp > longJob/2 {
		return usualStack, nil
	}
	trial := &job{host: j.host, backends: j.backends, budget: brief, hasProbe: j.hasProbe}
	_, cut, err := p.recordWith(ctx, trial, usualStack)
	if cut > mostCut {
		return mostStack, err
	}
	return usualStack, err
}

// recordWith also returns the share of stacks that were too deep to fit.
func (p *perf) recordWith(ctx context.Context, j *job, stack int) (*recording, float64, error) {
	r := newRecording(j, max(j.period(basePeriod), p.minPeriod))
	file := path.Join(j.host.Dir(), "perf-"+rand.Text()+".data")
	defer remove(ctx, j.host, file)

	recorder, err := p.start(ctx, j, file, r.period, stack)
	if err != nil {
		return nil, 0, err
	}
	defer recorder.abandon()
	// This comes first, as events before a backend's first run are ignored.
	cost, err := switchCost(ctx, j, recorder)
	if err != nil {
		return nil, 0, err
	}
	gates := make([]perfGate, len(j.backends))
	r.backends = make([][]run, len(j.backends))
	followed := make([]*process, len(j.backends))
	for i, backend := range j.backends {
		gates[i] = perfGate{process: recorder, period: r.period, hasProbe: j.hasProbe}
		if r.backends[i], err = j.repeat(ctx, backend, &gates[i]); err != nil {
			return nil, 0, err
		}
		if followed[i], err = r.follow(ctx, backend.Conn(), r.backends[i]); err != nil {
			return nil, 0, err
		}
	}
	if err := recorder.finish(ctx); err != nil {
		return nil, 0, err
	}
	s, err := runScript(ctx, j.host, file)
	if err != nil {
		return nil, 0, err
	}
	for i, backend := range j.backends {
		pid := backend.Conn().PID()
		space, err := symbol.ReadAddressSpace(ctx, j.host, pid)
		if err != nil {
			return nil, 0, err
		}
		reader := eventReader{recording: r, script: s, space: space, process: followed[i], switchCost: cost}
		reader.read(r.backends[i], gates[i].opened, s.events[pid])
	}
	if s.lost > 0 {
		r.warn(record.LostStacks, fmt.Sprintf("perf lost %d records and kept %d stacks", s.lost, s.samples),
			"quieten the machine, or allow more locked memory (ulimit -l)")
	}
	return r, float64(s.cut) / float64(max(s.samples, 1)), nil
}

// start runs perf record on all of the job's backends, with its events off.
func (p *perf) start(
	ctx context.Context, j *job, file string, period time.Duration, stack int,
) (*perfProcess, error) {
	var pids []string
	for _, backend := range j.backends {
		pids = append(pids, strconv.Itoa(backend.Conn().PID()))
	}
	args := []string{
		"--pid", strings.Join(pids, ","), "--per-thread", "--delay", "-1",
		"--count", strconv.FormatInt(int64(period), 10),
		"--call-graph", "dwarf," + strconv.Itoa(stack),
		"--switch-events", "--timestamp", "--clockid", "CLOCK_REALTIME",
		// Each of these takes time, and the first writes to ~/.debug.
		"--no-buildid-cache", "--no-buildid", "--no-bpf-event",
	}
	for {
		event := []string{"--event", "cpu-clock"}
		if p.userOnly {
			// perf falls back to :u by itself, but still asks for the kernel's
			// part of each stack, which newer kernels refuse.
			event = []string{"--event", "cpu-clock:u", "--user-callchains"}
		}
		process, err := startPerf(ctx, j.host, file,
			slices.Concat(args, event, []string{"--mmap-pages", p.rings[0]}))
		switch {
		case perfSaid(err, "perf_event_paranoid") && !p.userOnly:
			p.userOnly = true
		case perfSaid(err, "mapping pages") && len(p.rings) > 1:
			p.rings = p.rings[1:]
		default:
			return process, err
		}
	}
}

// switchCost measures how much longer perf makes each stay off the CPU, by
// stopping its timer and starting it again. In a virtual machine that can be
// more than a short statement takes.
func switchCost(ctx context.Context, j *job, process *perfProcess) (time.Duration, error) {
	var trips [2]time.Duration
	for i, command := range []string{"enable", "disable"} {
		err := process.command(ctx, command)
		if err == nil {
			trips[i], _, err = j.roundTrip(ctx)
		}
		if err != nil {
			return 0, err
		}
	}
	return max(trips[0]-trips[1], 0), nil
}

// remove frees a large file early. Should it fail, the file goes with the server.
func remove(ctx context.Context, host host.Host, file string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), perfGrace)
	defer cancel()
	_ = host.Observer(ctx, "rm", "-f", file).Run()
}

// perfGate turns perf's events on and off. perf marks neither in its output,
// so the gate notes the time by the server's clock, which is also perf's.
type perfGate struct {
	process  *perfProcess
	period   time.Duration
	hasProbe bool
	opened   []time.Duration // since 1970
}

func (g *perfGate) open(ctx context.Context, conn *wire.Conn) error {
	sql := "select (extract(epoch from pg_catalog.clock_timestamp()) * 1000000)::bigint"
	if g.hasProbe {
		sql += ", " + startPlaces(g.period, true)
	}
	text, err := conn.Value(ctx, sql)
	if err != nil {
		return err
	}
	micros, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return fmt.Errorf("cannot read the server's clock: %w", err)
	}
	g.opened = append(g.opened, time.Duration(micros)*time.Microsecond)
	return g.process.command(ctx, "enable")
}

func (g *perfGate) close(ctx context.Context, conn *wire.Conn) (used usage, err error) {
	if err := g.process.command(ctx, "disable"); err != nil || !g.hasProbe {
		return used, err
	}
	return clockGate{}.close(ctx, conn)
}
