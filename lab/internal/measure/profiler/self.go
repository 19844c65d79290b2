package profiler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// selfBufferKB holds a backend's part of maxSamples at the greatest depth.
// Only the pages that are used take memory.
const selfBufferKB = 64 << 10

// self has each backend sample itself, with the functions of splab_probe.
type self struct {
	bufferKB int
	// period is zero until the first recording has shown what a tick costs.
	period time.Duration
}

func (*self) mode() Mode { return Self }

func (s *self) record(ctx context.Context, j *job) (*recording, error) {
	r := newRecording(j, j.period(cmp.Or(s.period, basePeriod)))
	var kept, dropped int
	for _, backend := range j.backends {
		g := &selfGate{period: r.period, bufferKB: s.bufferKB}
		runs, err := j.repeat(ctx, backend, g)
		if err != nil {
			return nil, err
		}
		space, err := symbol.ReadAddressSpace(ctx, j.host, backend.Conn().PID())
		if err != nil {
			return nil, err
		}
		ticks, err := readTicks(ctx, backend.Conn())
		if err != nil {
			return nil, err
		}
		last := g.stops[len(g.stops)-1]
		if len(ticks) != last.Ticks {
			return nil, errors.New("the variant itself uses splab's sampler; use --profile perf")
		}
		if s.period == 0 {
			s.period = affordablePeriod(ticks)
		}
		kept += last.Ticks
		dropped += last.Dropped

		process, err := r.follow(ctx, backend.Conn(), runs)
		if err != nil {
			return nil, err
		}
		reader := tickReader{recording: r, space: space, process: process}
		from := 0
		for i, stop := range g.stops {
			reader.read(&runs[i], ticks[from:stop.Ticks])
			from = stop.Ticks
			if stop.Dropped > 0 {
				runs = runs[:i+1] // later runs have a time but no ticks
				break
			}
		}
		r.backends = append(r.backends, runs)
	}
	if dropped > 0 {
		r.warn(record.LostStacks,
			fmt.Sprintf("the sampler's buffer was full for %d of %d stacks, "+
				"so the end of the recording is missing",
				dropped, kept+dropped),
			"make one sample of the variant shorter")
	}
	return r, checkSleeps(ctx, r, j)
}

const (
	// tickPercent is how much of a backend's time its ticks may take.
	tickPercent = 3
	// fewestTicks is how many show what one costs.
	fewestTicks = 5
)

// affordablePeriod keeps ticks to about tickPercent. An interrupt costs several
// times more in some virtual machines than on bare hardware. It returns zero if
// there are too few ticks to tell.
func affordablePeriod(ticks []tick) time.Duration {
	if len(ticks) < fewestTicks {
		return 0
	}
	overheads := make([]time.Duration, len(ticks))
	for i, t := range ticks {
		overheads[i] = t.Overhead
	}
	period := min(max(stats.Median(overheads)*100/tickPercent, basePeriod/2), 3*basePeriod/2)
	// A number of microseconds that ends in 3 divides no scheduler tick.
	return period.Truncate(10*time.Microsecond) + 3*time.Microsecond
}

// selfGate starts and stops the sampler, which itself leaves these statements out.
type selfGate struct {
	period   time.Duration
	bufferKB int
	stops    []selfStop
}

// selfStop has a backend's totals at the end of a run.
type selfStop struct{ Ticks, Dropped int }

func (g *selfGate) open(ctx context.Context, conn *wire.Conn) error {
	return conn.Exec(ctx, fmt.Sprintf("select %s, splab.sampler_start(%d, %d)",
		startPlaces(g.period, false), g.period.Microseconds(), g.bufferKB))
}

func (g *selfGate) close(ctx context.Context, conn *wire.Conn) (used usage, err error) {
	rows, err := conn.Rows(ctx, "select pg_catalog.to_json(splab.sampler_stop()), "+stopPlaces)
	if err != nil {
		return used, err
	}
	var stop selfStop
	err = errors.Join(json.Unmarshal([]byte(rows[0][0]), &stop), json.Unmarshal([]byte(rows[0][1]), &used))
	g.stops = append(g.stops, stop)
	return used, err
}

// checkSleeps warns when the sampler's signals have hurried the variant. The server's own waits resume after
// a signal, but pg_usleep() and Perl's sleep do not. One run without signals that is hardly longer off the
// CPU clears the suspicion. Its whole time would also show any change in the machine's speed.
func checkSleeps(ctx context.Context, r *recording, j *job) error {
	waited := func(x run) bool {
		return slices.ContainsFunc(x.hits, func(h hit) bool { return h.stack[0] == r.waiting() })
	}
	if !slices.ContainsFunc(r.backends[0], waited) {
		return nil
	}
	offCPU := func(x run) time.Duration { return x.took - x.usage.CPU }
	took := median(r.backends[0], func(x run) time.Duration { return x.took })
	most := median(r.backends[0], offCPU) + took/4
	once := &job{backends: j.backends}
	for range 5 {
		if runs, err := once.repeat(ctx, j.backends[0], clockGate{}); err != nil || offCPU(runs[0]) <= most {
			return err
		}
	}
	r.warn(record.SleepsCut, "the variant ran faster while it sampled itself, "+
		"so signals may cut its sleeps short and waiting be understated", "use --profile perf")
	return nil
}

// clockGate only reads the backend's CPU time.
type clockGate struct{}

func (clockGate) open(ctx context.Context, conn *wire.Conn) error {
	return conn.Exec(ctx, "select "+startPlaces(basePeriod, false))
}

func (clockGate) close(ctx context.Context, conn *wire.Conn) (used usage, err error) {
	text, err := conn.Value(ctx, "select "+stopPlaces)
	if err == nil {
		err = json.Unmarshal([]byte(text), &used)
	}
	return used, err
}
