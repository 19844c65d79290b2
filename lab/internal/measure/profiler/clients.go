package profiler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// The backends of pgbench sample themselves, on orders from another; extension/probe/src/clients/clients.c
// has that side. A transaction's time is that of its backend, whether running or not, so the
// profile's shares are of all the backends' time. Time without a CPU counts as a wait here,
// since the other clients are what takes it.

// cpuWait is no event of the server's.
const cpuWait = unseenWait - 1

// NewForClients returns a sampler that can only do ForClients.
func NewForClients(srv cluster.Server) (*Sampler, error) {
	s, err := newSampler(srv)
	if err != nil {
		return nil, err
	}
	if s.noProbe != nil {
		return nil, fmt.Errorf("the backends cannot sample themselves: %w", s.noProbe)
	}
	s.method = &self{}
	return s, nil
}

// Clients is a recording of pgbench's backends, over several runs of that.
type Clients struct {
	*recording
	sampler *Sampler
	// crowded is set if there are more clients than CPUs, or parallel workers.
	crowded bool
}

// ForClients begins a recording whose windows will take about that long in all.
func (s *Sampler) ForClients(clients, cpus int, length time.Duration) *Clients {
	// A backend ticks even while it sleeps, and a CPU should not have more ticks for that.
	perCPU := time.Duration((clients + cpus - 1) / cpus)
	j := &job{budget: time.Duration(clients) * length, hasProbe: true}
	r := newRecording(j, max(j.period(basePeriod), perCPU*basePeriod))
	r.ofClients = true
	r.waits[cpuWait] = record.CPUWait
	return &Clients{recording: r, sampler: s, crowded: clients > cpus}
}

// Add records one pgbench. drive must start it, call keep at both ends of a window, and return
// once its backends have gone, with the number of all its transactions.
func (c *Clients) Add(
	ctx context.Context, observer *wire.Conn, drive func(keep func(bool) error) (int64, error),
) error {
	if err := observer.Exec(ctx,
		fmt.Sprintf("select splab.clients_start(%d)", c.period.Microseconds())); err != nil {
		return err
	}
	transactions, err := drive(func(keep bool) error {
		return observer.Exec(ctx, fmt.Sprintf("select splab.clients_record(%t)", keep))
	})
	if err != nil {
		return err
	}
	reports, err := askForReports(ctx, observer, "splab.clients_stop()")
	if err != nil {
		return err
	}
	c.followed += int(transactions)
	c.backends = append(c.backends, []run{c.merge(reports)})
	return c.nameWaits(ctx, observer)
}

// merge makes one run of all the backends, each of which its workers follow.
func (c *Clients) merge(reports []*report) (all run) {
	c.crowded = c.crowded || slices.ContainsFunc(reports, func(r *report) bool { return r.Window > 0 })
	var leader *process
	for _, r := range reports {
		switch {
		case r.Window > 0 && leader != nil:
			all.workers.add(c.readWorker(r, leader.id(leader.launcherOf(r))))
		case r.Window == 0 && len(r.Ticks) > 0:
			leader = c.tree.add(r, rootPlace)
			all.add(c.readClient(leader))
		default: // as pgbench's first connection, which only looks around
			leader = nil
		}
	}
	return all
}

// readClient takes from the backend's clocks how long it ran. Whatever else its ticks found it
// running for, it was only ready to.
func (c *Clients) readClient(p *process) (x run) {
	discountWakeUps(p.Ticks)
	for i, t := range p.Ticks {
		if !c.crowded {
			p.Ticks[i].Queued = 0
		}
		x.usage.CPU += t.CPU
		x.took += time.Duration(t.Periods) * c.period
	}
	reader := tickReader{recording: c.recording, space: symbol.ParseMaps(p.Maps), process: p}
	reader.read(&x, p.Ticks)
	x.preempted = 0
	x.waiting = x.took - x.usage.CPU
	for _, h := range x.hits {
		if h.stack[0] == c.waiting() {
			x.waiting -= time.Duration(h.periods) * c.period
			continue
		}
		ready := hit{stack: []*profile.Location{c.waiting()}, periods: h.periods, place: h.place,
			wait: cpuWait}
		x.asleep = append(x.asleep, ready)
	}
	x.waiting = max(x.waiting, 0)
	if !c.crowded { // so it was pgbench that had the CPU
		x.forClient = x.waiting
	}
	return x
}

// discountWakeUps takes out what it cost to wake a sleeping backend for a tick. That would be
// most of the CPU time of one that waits for locks. Ticks that it slept from and to show the cost.
func discountWakeUps(ticks []tick) {
	wasWoken := func(i int) bool { return i > 0 && ticks[i-1].InKernel && ticks[i-1].Wait != 0 }
	isIdle := func(i int) bool {
		return wasWoken(i) && ticks[i].Sleeps == 1 && ticks[i].InKernel &&
			ticks[i].Wait == ticks[i-1].Wait && ticks[i].Place == ticks[i-1].Place
	}
	var costs []time.Duration
	for i, t := range ticks {
		if isIdle(i) {
			costs = append(costs, t.CPU)
		}
	}
	// A few may be work that only looks idle, as when it was begun by the tick itself.
	if len(costs) < max(fewestTicks, len(ticks)/4) {
		return
	}
	usual := stats.Median(costs)
	for i := range ticks {
		t := &ticks[i]
		var cost time.Duration
		if isIdle(i) && t.CPU < 4*usual {
			cost = t.CPU
			t.Queued = 0
		} else if wasWoken(i) {
			cost = min(usual, t.CPU)
		}
		t.CPU -= cost
		t.Off += cost
	}
}

// Profile ends the recording.
func (c *Clients) Profile(ctx context.Context) (*profile.Profile, error) {
	return c.sampler.finish(ctx, c.recording)
}
