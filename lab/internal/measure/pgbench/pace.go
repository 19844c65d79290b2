package pgbench

import (
	"cmp"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
)

// docs/pgbench.md gives the reasons for turns and whole samples.
const (
	// warmTransactions are those after which the plan cache may have changed to a generic plan.
	warmTransactions = 6
	// longestForPlans ends a client's warm-up after fewer, but after at least one.
	longestForPlans = time.Second

	// transactionsInSample is what each client should do in a sample.
	transactionsInSample = 20
	// longInSample is how many of its long transactions a sample should have room for.
	longInSample = 4

	shortestTurn = 16 * time.Millisecond
	longestTurn  = 200 * time.Millisecond

	shortestWhole = 100 * time.Millisecond
	// longestEven and longestBursty bound a whole sample, unless one transaction takes longer.
	longestEven   = 500 * time.Millisecond
	longestBursty = 3 * time.Second
)

// Pace is what a log has shown of how to sample its script.
type Pace struct {
	// WarmUp runs from pgbench's start until it can be timed.
	WarmUp time.Duration
	// Usual is the mean length of a transaction. Those longer than Long take a tenth of the time.
	Usual, Long time.Duration
	// Uneven says that some clients may wait for very long, so that a warm-up cannot wait for all.
	Uneven bool
}

// Turn is the length of a sample between pauses. It is zero if a pause would outlast too
// much of the work, which would then go on during the others' turns.
func (p Pace) Turn() time.Duration {
	turn := max(shortestTurn, transactionsInSample*p.Usual, longInSample*p.Long)
	if turn > longestTurn || p.Uneven {
		return 0
	}
	return turn
}

// Whole is the length of a sample that has a pgbench of its own.
func (p Pace) Whole() time.Duration {
	const burst = 3 // times the usual length
	whole := max(shortestWhole, min(transactionsInSample*p.Usual, longestEven), p.Usual)
	if p.Uneven || p.Long > burst*p.Usual {
		return max(whole, min(longInSample*p.Long, longestBursty))
	}
	return whole
}

// WarmAt is when all clients had connected and done their first transactions, or with uneven
// set, when one had. It reports whether that came about.
func (l *Log) WarmAt(uneven bool) (time.Duration, bool) {
	var times []time.Duration
	for _, own := range l.clients {
		for i, t := range own {
			if i+1 == warmTransactions || t.end-own[0].begin > longestForPlans {
				times = append(times, t.end)
				break
			}
		}
	}
	if uneven && times != nil {
		return slices.Min(times), true
	}
	if len(times) < len(l.clients) {
		return 0, false
	}
	return slices.Max(times), true
}

// Pace reads a log whose pgbench was told to finish at end. It reports whether that ran for long
// enough to tell: warm, for most of its time at a steady rate, and for several of its long transactions.
func (l *Log) Pace(end time.Duration, uneven bool) (p Pace, enough bool) {
	const leastSeen = 150 * time.Millisecond
	p.Uneven = uneven || l.Failures.Deadlock > 0
	warm, isWarm := l.WarmAt(p.Uneven)
	seen := Window{From: l.steadyFrom(Window{From: warm, To: end}), To: end}
	p.WarmUp = seen.From + seen.From/4 // as connecting may take longer next time

	var lengths []time.Duration
	l.each(Window{From: seen.From, To: l.Ran}, func(t transaction) { lengths = append(lengths, t.length()) })
	if l.Failures.Deadlock > 0 { // which may all have come early
		l.each(Window{To: seen.From}, func(t transaction) { lengths = append(lengths, t.length()) })
	}
	p.Usual, p.Long = weigh(lengths)
	steady := seen.Length() >= max(leastSeen, seen.From-warm)
	// One stall of the machine's would pass for a long transaction.
	confirmed := longInSample*p.Long <= max(shortestTurn, transactionsInSample*p.Usual) || end >= time.Second
	return p, isWarm && lengths != nil && (p.Uneven || steady && confirmed)
}

// weigh gives a Pace's Usual and Long.
func weigh(lengths []time.Duration) (usual, long time.Duration) {
	var total, longer time.Duration
	for _, length := range lengths {
		total += length
	}
	slices.SortFunc(lengths, func(a, b time.Duration) int { return cmp.Compare(b, a) })
	for _, length := range lengths {
		if longer += length; longer >= total/10 {
			return total / time.Duration(len(lengths)), length
		}
	}
	return 0, 0
}

// steadyFrom is when the rate first came near to that at the end of w. It rises for as long as
// caches fill, as the catalogs' do over thousands of transactions if there are many partitions.
func (l *Log) steadyFrom(w Window) time.Duration {
	const (
		parts  = 10
		last   = 4
		near   = 0.8
		fewest = 20 // transactions in a part, to tell its rate by
	)
	step := w.Length() / parts
	rates := make([]float64, parts)
	for i := range rates {
		from := w.From + time.Duration(i)*step
		rates[i] = l.Succeeded(Window{From: from, To: from + step})
	}
	steady := stats.Median(rates[parts-last:])
	if step <= 0 || steady < fewest {
		return w.From
	}
	first := slices.IndexFunc(rates, func(rate float64) bool { return rate >= near*steady })
	return w.From + time.Duration(first)*step
}
