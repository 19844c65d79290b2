package session

import (
	"fmt"
	"math"
)

// writing finds a script that stops writing, as when it empties a queue. It goes by the
// transaction ids that the server hands out.
type writing struct {
	// share is the least that its first transactions can be taken to have used, on average.
	share float64
	// onlyFirst is set while no transaction has written but the very first.
	onlyFirst bool
	// wrote and succeeded are of the last samples in a row that wrote far less than share.
	wrote, succeeded float64
	// ranOut says how its writes dwindled, as words that follow its name. It is empty if they did not.
	ranOut string
}

// newWriting takes the ids used by a session of one transaction, and by a second one of so many.
// Both have whatever a new session writes, such as a temporary table.
func newWriting(once, later int64, transactions int) writing {
	more := float64(later - once)
	switch {
	case once > 0 && later == 0:
		return writing{onlyFirst: true}
	case more >= float64(transactions-1):
		return writing{share: 0.5}
	case more > 0: // some that write by chance may have been too many, by two standard errors
		return writing{share: math.Pow(math.Sqrt(more)-1, 2) / float64(transactions)}
	}
	return writing{}
}

// add takes a sample.
func (w *writing) add(wrote int64, succeeded float64) {
	const (
		fall = 4
		// So many writes must be expected for their absence to tell, or after only one, so many transactions.
		fewestWrites       = 8
		fewestTransactions = 3
	)
	if w.onlyFirst && wrote > 0 {
		*w = writing{}
	}
	w.wrote += float64(wrote)
	w.succeeded += succeeded
	switch expected := w.share * w.succeeded; {
	case w.onlyFirst && w.succeeded >= fewestTransactions:
		w.ranOut = fmt.Sprintf("wrote in its first transaction, and in none of %.0f that were timed",
			w.succeeded)
	case w.onlyFirst:
	case fall*w.wrote >= expected:
		w.wrote = 0
		w.succeeded = 0
	case expected >= fewestWrites:
		w.ranOut = fmt.Sprintf("wrote in its first transactions, and later in %.0f of %.0f", w.wrote,
			w.succeeded)
	}
}
