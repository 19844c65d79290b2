package session

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"splab/lab/internal/measure/pgbench"
	"splab/lab/internal/record"
)

// account adds up what a result's logs show besides its samples' times.
type account struct {
	record.Served
	failedAt map[string]int
	// cpu is pgbench's own, while it ran for so long.
	cpu, ran time.Duration
	restores []time.Duration
	// spent is the time of all transactions from the first sample of each log on, of which so many succeeded.
	spent     time.Duration
	succeeded int64
	// stalledFor adds up each log's stall.
	stalledFor time.Duration

	// Of so many samples, stalled had far fewer transactions than usual.
	samples, stalled int
	// late counts the last logs in a row whose first sample came before the clients were warm.
	late int
}

func newAccount() account {
	return account{Served: record.Served{Latencies: map[time.Duration]int64{}}, failedAt: map[string]int{}}
}

func (a *account) addLog(log *pgbench.Log) {
	a.Transactions += log.Transactions
	a.Failures.Deadlock += log.Failures.Deadlock
	a.Failures.Serialization += log.Failures.Serialization
	for place, count := range log.FailedAt {
		a.failedAt[place] += count
	}
	a.cpu += log.CPU
	a.ran += log.Ran
}

// forgetSamples keeps the failures, which happened however they were sampled.
func (a *account) forgetSamples() {
	clear(a.Latencies)
	a.Fruitless = 0
	a.spent = 0
	a.succeeded = 0
	a.samples = 0
	a.stalled = 0
}

func (a *account) mostFailedAt() string {
	if len(a.failedAt) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(a.failedAt)), func(x, y string) int {
		return cmp.Compare(a.failedAt[x], a.failedAt[y])
	})
}

// times gives the time of each window of a log, or zero for one that came before the warm-up's end.
func (l *load) times(log *pgbench.Log, windows []pgbench.Window) []time.Duration {
	const (
		stall = 10 // times the usual time
		// mostLate is how often the warm-up is made longer, before it stops waiting for every client.
		mostLate = 6
	)
	l.addLog(log)
	warm, isWarm := log.WarmAt(l.pace.Uneven || l.late >= mostLate)
	if isWarm && warm <= windows[0].From {
		l.late = 0
	} else {
		l.late++
		l.pace.WarmUp += max(l.pace.WarmUp/2, 10*time.Millisecond)
	}
	spent, succeeded := log.Since(max(warm, windows[0].From))
	l.spent += spent
	l.succeeded += succeeded
	times := make([]time.Duration, len(windows))
	for i, w := range windows {
		// A stall from deadlocks is part of the work, and to pass over it would flatter the result.
		if (!isWarm || warm > w.From) && log.Failures.Deadlock == 0 {
			continue
		}
		times[i] = log.Time(w)
		log.AddLatencies(w, l.Latencies)
		l.samples++
		if log.Succeeded(w) == 0 {
			l.Fruitless++
		}
		if times[i] > stall*l.pace.Usual {
			l.stalled++
		}
	}
	return times
}

// served is the account so far.
func (r *result) served() record.Served {
	l := r.load
	served := l.Served
	served.Latencies = maps.Clone(l.Latencies)
	served.Clients = r.Clients
	served.RanOut = l.writing.ranOut
	served.Mean = l.spent / time.Duration(max(1, l.succeeded))
	served.FailedAt = l.mostFailedAt()
	served.Pgbench = r.describePgbench()
	usable := min(r.Clients, served.Pgbench.CPUs)
	served.Pgbench.Busy = float64(l.cpu) / float64(max(1, l.ran)) / float64(usable)
	served.Pgbench.Paused = r.turn() > 0
	served.Pgbench.WarmUpNs = l.pace.WarmUp.Nanoseconds()
	served.Pgbench.SampleNs = cmp.Or(r.turn(), l.pace.Whole()).Nanoseconds()
	return served
}

func (r *result) describePgbench() record.Pgbench {
	program := r.site.pgbench
	return record.Pgbench{
		Version:  program.Version,
		Protocol: r.Protocol,
		Threads:  program.Threads(r.Clients, program.placing),
		CPUs:     program.CPUs,
		Pinned:   program.placing != pgbench.Unpinned,
	}
}
