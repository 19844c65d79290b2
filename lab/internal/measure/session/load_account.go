package session

import (
	"cmp"
	"maps"
	"math"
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

func (a *account) mostFailedAt() string {
	if len(a.failedAt) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(a.failedAt)), func(x, y string) int {
		return cmp.Compare(a.failedAt[x], a.failedAt[y])
	})
}

// warmFrom takes a log and the start of its first sample, and gives the time from which samples count. If
// that came too late, later logs get a longer warm-up.
func (l *load) warmFrom(log *pgbench.Log, first time.Duration) time.Duration {
	const mostLate = 6 // After so many, it no longer waits for every client.
	l.addLog(log)
	warm, isWarm := log.WarmAt(l.pace.Uneven || l.late >= mostLate)
	if isWarm && warm <= first {
		l.late = 0
		return warm
	}
	l.late++
	l.pace.WarmUp += max(l.pace.WarmUp/2, 10*time.Millisecond)
	switch {
	case log.Failures.Deadlock > 0: // Their stall is part of the work, and to pass over it would flatter it.
		return 0
	case isWarm:
		return warm
	}
	return math.MaxInt64
}

// served is the account so far.
func (r *result) served() *record.Served {
	l := r.load
	served := l.Served
	served.Latencies = maps.Clone(l.Latencies)
	served.Clients = r.Clients
	served.FailedAt = l.mostFailedAt()
	served.Pgbench = r.describePgbench()
	usable := min(r.Clients, served.Pgbench.CPUs)
	served.Pgbench.Busy = float64(l.cpu) / float64(max(1, l.ran)) / float64(usable)
	served.Pgbench.Paused = r.recipe.Paused
	served.Pgbench.WarmUpNs = l.pace.WarmUp.Nanoseconds()
	served.Pgbench.SampleNs = l.sampleLength(r.recipe).Nanoseconds()
	return &served
}

func (r *result) describePgbench() record.Pgbench {
	program := r.site.pgbench
	placing := program.placingFor(r.recipe.Pinned)
	return record.Pgbench{
		Version:  program.Version,
		Protocol: r.Protocol,
		Threads:  program.Threads(r.Clients, placing),
		CPUs:     program.CPUs,
		Pinned:   placing != pgbench.Unpinned,
	}
}
