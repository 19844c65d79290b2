package pgbench

import (
	"sort"
	"time"

	"splab/lab/internal/analysis/stats"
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

// Within gives the time of all the clients within w, and the transactions that succeeded in it.
func (l *Log) Within(w Window) (spent time.Duration, succeeded float64) {
	return time.Duration(len(l.clients)) * w.Length(), l.Succeeded(w)
}

// AddLatencies counts the transactions that succeeded and ended within w, by pgbench's microseconds.
func (l *Log) AddLatencies(w Window, counts map[time.Duration]int64) {
	l.each(w, func(t transaction) {
		if !t.failed && t.end <= w.To {
			counts[t.latency.Round(time.Microsecond)]++
		}
	})
}

// Through is Within, but goes on to the end of the last transaction that began within w. So it has the whole
// of a stall, such as a deadlock's.
func (l *Log) Through(w Window) (spent time.Duration, succeeded float64) {
	spent, succeeded = l.Within(w)
	l.each(Window{From: w.To, To: w.To + 1}, func(t transaction) {
		spent += t.end - w.To
		if !t.failed && t.length() > 0 {
			succeeded += float64(t.end-w.To) / float64(t.length())
		}
	})
	return spent, succeeded
}

// Typical is the median length of the transactions that are at least partly in w, or zero.
func (l *Log) Typical(w Window) time.Duration {
	var lengths []time.Duration
	l.each(w, func(t transaction) { lengths = append(lengths, t.length()) })
	if lengths == nil {
		return 0
	}
	return stats.Median(lengths)
}
