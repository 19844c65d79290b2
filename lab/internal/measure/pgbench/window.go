package pgbench

import (
	"cmp"
	"sort"
	"time"
)

// Window is the stretch of a pgbench's clock that is one sample.
type Window struct{ From, To time.Duration }

// Length is negative for a window that is over before it begins.
func (w Window) Length() time.Duration { return w.To - w.From }

// each visits the transactions that are at least partly in w.
func (l *Log) each(w Window, visit func(transaction)) {
	for _, own := range l.clients {
		first := sort.Search(len(own), func(i int) bool { return own[i].end > w.From })
		for _, t := range own[first:] {
			if t.begin >= w.To {
				break
			}
			visit(t)
		}
	}
}

// Succeeded counts the transactions that did, within w. One that crosses an edge counts for
// its part, or slow ones would give only a few possible times.
func (l *Log) Succeeded(w Window) (count float64) {
	l.each(w, func(t transaction) {
		switch {
		case t.failed:
		case t.length() <= 0:
			count++
		default:
			count += float64(min(t.end, w.To)-max(t.begin, w.From)) / float64(t.length())
		}
	})
	return count
}

// Time is that of a transaction within w. The time of those that failed goes to the others.
// If none succeeded, it is the least that it can be: that for one.
func (l *Log) Time(w Window) time.Duration {
	return time.Duration(float64(len(l.clients)) * float64(w.Length()) / cmp.Or(l.Succeeded(w), 1))
}

// AddLatencies counts the transactions that succeeded and ended within w, by pgbench's microseconds.
func (l *Log) AddLatencies(w Window, counts map[time.Duration]int64) {
	l.each(w, func(t transaction) {
		if !t.failed && t.end <= w.To {
			counts[t.latency.Round(time.Microsecond)]++
		}
	})
}

// Since adds up the transactions that began after a moment, to their ends. So unlike a window, it
// has the whole of a stall.
func (l *Log) Since(from time.Duration) (spent time.Duration, succeeded int64) {
	l.each(Window{From: from, To: l.Ran}, func(t transaction) {
		if t.begin < from {
			return
		}
		spent += t.length()
		if !t.failed {
			succeeded++
		}
	})
	return spent, succeeded
}
