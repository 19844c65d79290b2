package attribute

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// mostListings bounds the functions that are listed for one profile.
const mostListings = 8

// Listings gives the source of the costliest functions, with the figures of some rows by line or by
// source in the margin. The view's own function comes first, and then the costliest.
func Listings(p *profile.Profile, view record.View, rows []record.Row) (listings []record.Listing) {
	if view.By != record.ByLine && view.By != record.BySource {
		return nil
	}
	byName := map[string]record.Row{}
	for _, row := range rows {
		byName[row.Name] = row
	}
	places := map[string]record.Place{}
	for _, place := range record.ExecutionOf(p).Places {
		if place.Kind == record.InFunction {
			places[place.Name] = place
		}
	}
	isAskedFor := func(l record.Listing) bool {
		return l.Function == view.Under || !l.InC && places[l.Function].IsFunction(view.Under)
	}
	for _, function := range record.FunctionTextsOf(p) {
		if function.InC != (view.By == record.BySource) {
			continue
		}
		if l, hasRows := listing(function, byName); hasRows || isAskedFor(l) {
			if !l.InC {
				l.Signature = places[l.Function].Signature
			}
			listings = append(listings, l)
		}
	}
	rank := func(l record.Listing) float64 {
		if isAskedFor(l) {
			return 1 + l.Share
		}
		return l.Share
	}
	slices.SortStableFunc(listings, func(a, b record.Listing) int { return cmp.Compare(rank(b), rank(a)) })
	listings = listings[:min(len(listings), mostListings)]
	if view.By == record.BySource && len(listings) > 0 {
		addCallsInC(p, view.Under, listings)
	}
	for i := range listings {
		listings[i].Lines = withoutIdleLines(listings[i].Lines)
	}
	return listings
}

// listingsOf is Listings, for a source whose rows are not at hand.
func listingsOf(source Source, view record.View) []record.Listing {
	if view.By != record.ByLine && view.By != record.BySource {
		return nil
	}
	var e record.Explanation
	NewTally(source, record.Wall).explain(&e, source, view)
	return Listings(source.Profile, view, e.Rows)
}

func listing(function record.FunctionText, rows map[string]record.Row) (l record.Listing, hasRows bool) {
	l = record.Listing{
		Function: function.Name, InC: function.InC, File: function.File, Share: rows[function.Name].Share,
	}
	for i, text := range strings.Split(strings.TrimRight(function.Text, " \t\r\n"), "\n") {
		line := record.ListedLine{Text: strings.TrimRight(text, " \t\r")}
		if function.File != "" {
			line.FileLine = function.FileLine + i
		}
		name := lineName(record.Line{File: function.File, Number: int64(line.FileLine)})
		if !function.InC {
			line.Number = i + 1
			name = record.Place{Kind: record.InLine, Name: function.Name, Number: line.Number}.Title()
		}
		row, found := rows[name]
		hasRows = hasRows || found
		line.Share, line.ShareWithCalls = row.Share, row.ShareWithCalls
		if row.Amount != nil {
			line.Calls = row.Calls
		}
		l.Share += line.Share
		if line.Text != "" || len(l.Lines) > 0 {
			l.Lines = append(l.Lines, line)
		}
	}
	return l, hasRows
}

// lineName is the name of a line's row by source.
func lineName(line record.Line) string { return fmt.Sprintf("%s:%d", line.File, line.Number) }

// addCallsInC gives each line the share of all the stacks that pass through it. A line that only calls
// another function of its extension has no row to take that from.
func addCallsInC(p *profile.Profile, under string, listings []record.Listing) {
	t := newTotals(p, record.Wall, ownNames, nil)
	shares := map[record.Line]float64{}
	seen := map[record.Line]bool{}
	t.eachStack(true, func(_ *profile.Sample, stack []frame, weight float64) {
		clear(seen)
		for _, f := range below(stack, under) {
			if !seen[f.line] {
				seen[f.line] = true
				shares[f.line] += weight / t.all.weight
			}
		}
	})
	for _, l := range listings {
		for i, line := range l.Lines {
			l.Lines[i].ShareWithCalls = shares[record.Line{File: l.File, Number: int64(line.FileLine)}]
		}
	}
}

// withoutIdleLines keeps a function whole, unless it is very long. It then keeps its first lines,
// and those around the lines that take time.
func withoutIdleLines(lines []record.ListedLine) (kept []record.ListedLine) {
	const (
		longest = 300
		around  = 8
		least   = 0.002
	)
	if len(lines) <= longest {
		return lines
	}
	takesTime := func(line record.ListedLine) bool { return max(line.Share, line.ShareWithCalls) >= least }
	for i, line := range lines {
		if i < around || slices.ContainsFunc(lines[i-around:min(i+around+1, len(lines))], takesTime) {
			kept = append(kept, line)
		}
	}
	return kept
}
