package ingest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

var errPerfDiff = errors.New("this is the output of perf diff; give splab diff the two profiles that " +
	"went into it")

// table is one profile in the text of perf report or perf top.
type table struct {
	events    []string // several when perf printed a group side by side
	samples   int64    // from the heading; 0 unless it is exact
	refreshed bool     // it is one screen of perf top --stdio
	columns   columns
	quotes    int
	rows      []reportRow
	seen      map[string]int // the first row with each label
	lastBreak int            // the last row that came after a gap, or was out of order
	roseThere bool           // it was out of order
}

func (t *table) place() string {
	return fmt.Sprintf("lines %d to %d", t.rows[0].line, t.rows[len(t.rows)-1].line)
}

// profile reads the figures of the table's nth event.
func (t *table) profile(nth int) (*profile.Profile, error) {
	if slices.Contains(t.columns.names, "Baseline") || slices.ContainsFunc(t.rows, reportRow.isChange) {
		return nil, errPerfDiff
	}
	var frames frames
	tally := newTally(&frames)
	commands := commands{}
	samplesAt := t.column(nth, "Samples")
	var rounding int64
	for _, row := range t.rows {
		share, ok := t.share(row, nth)
		if !ok {
			return nil, fmt.Errorf("line %d: cannot tell which figure is the function's own share; "+
				"include perf's headings, or run perf report --no-children", row.line)
		}
		samples := int64(math.Round(float64(t.samples) * float64(share.value) / whole))
		if samplesAt >= 0 {
			if samplesAt >= len(row.figures) || row.figures[samplesAt].percent {
				return nil, fmt.Errorf("line %d: the row has no figure under Samples", row.line)
			}
			samples = row.figures[samplesAt].value
		}
		if share.value == 0 {
			continue
		}
		rounding += share.rounding
		commands.add([]byte(row.command), share.value)
		if err := tally.add(stack{}.push(frames.id(row.frame)), samples, share.value); err != nil {
			return nil, err
		}
	}
	switch listed := tally.weight; {
	case listed > whole+rounding:
		return nil, fmt.Errorf("the rows on %s add up to %.2f%%, so they are several profiles, "+
			"or count the functions that each calls; give one profile, with its Self column", t.place(),
			100*float64(listed)/whole)
	case listed == 0:
		return nil, fmt.Errorf("no row on %s has a share of its own; run perf report --no-children",
			t.place())
	case listed < whole:
		// Even when it is only rounding, the rest keeps every share as perf printed it.
		samples := math.Round(min(float64(tally.samples)*float64(whole-listed)/float64(listed), 1<<62))
		if err := tally.add(stack{}.push(frames.id(frame{name: record.Unlisted})), int64(samples),
			whole-listed); err != nil {
			return nil, err
		}
	}
	// A group's heading counts the samples of all its events together.
	counted := samplesAt >= 0 || t.samples > 0 && len(t.events) == 1
	p := tally.profile(counted, &profile.ValueType{Type: "share", Unit: "ppm"})
	commands.warnOfSeveral(p)
	return p, nil
}

// column returns which figure of a row is under a heading, or -1.
func (t *table) column(nth int, name string) int {
	if i := slices.Index(t.columns.figures, name); i >= 0 {
		return i*len(t.events) + nth
	}
	return -1
}

// share returns the time spent in a row's function itself.
func (t *table) share(row reportRow, nth int) (figure, bool) {
	percents := 0
	for percents < len(row.figures) && row.figures[percents].percent {
		percents++
	}
	at := t.column(nth, "Self")
	if at < 0 {
		at = t.column(nth, "Overhead")
	}
	if t.columns.names == nil {
		// By their number: Overhead; Children, Self; and each with sys and usr.
		n := len(t.events)
		switch percents {
		case n, 3 * n:
			at = nth
		case 2 * n, 4 * n:
			at = n + nth
			if row.figures[at].value > row.figures[nth].value {
				return figure{}, false
			}
		}
	} else if at >= 0 && len(t.events) == 1 && percents > len(t.columns.figures) {
		return figure{}, false // a group, whose events are not named
	}
	if at < 0 || at >= len(row.figures) || !row.figures[at].percent {
		return figure{}, false
	}
	return row.figures[at], true
}
