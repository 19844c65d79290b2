package web

import (
	"slices"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
)

type stacks struct {
	Bars   doc.Stacks
	Legend []string
	// AsShares draws all the bars as long at first, as to scale most would show nothing.
	AsShares bool
}

const (
	// leastInLegend is the share of any one bar that gets a category into the legend.
	leastInLegend = 0.01
	// sliver is the length of a bar whose parts cannot be made out.
	sliver = 0.1
)

func newStacks(bars doc.Stacks) stacks {
	s := stacks{Bars: bars}
	for _, c := range attribute.Categories() {
		matters := func(bar doc.Stack) bool {
			return slices.ContainsFunc(bar.Parts, func(p doc.Part) bool {
				return p.Category == c.ID && p.Share >= leastInLegend
			})
		}
		if slices.ContainsFunc(bars, matters) {
			s.Legend = append(s.Legend, c.ID)
		}
	}
	slivers := 0
	for _, bar := range bars {
		if bar.Length < sliver {
			slivers++
		}
	}
	s.AsShares = 2*slivers >= len(bars)
	return s
}
