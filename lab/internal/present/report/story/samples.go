package story

import (
	"cmp"
	"maps"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// strips shows every timed sample against its result's median.
func (r *run) strips() []doc.Block {
	var figure doc.Strips
	starts := map[int]float64{}
	for _, res := range r.found.Ladder {
		if len(res.Samples) == 0 {
			continue
		}
		median := analysis.MedianSample(res)
		strip := doc.Strip{Name: res.Name, Median: r.times.Say(median)}
		for _, s := range res.Samples {
			strip.Dots = append(strip.Dots, doc.Dot{At: s.At, Ratio: float64(s.Ns) / res.Units / median})
			figure.Seconds = max(figure.Seconds,
				s.At+float64(s.Ns)*s.Count()/float64(max(1, res.ClientCount()))/1e9)
			if at, ok := starts[s.Block]; !ok || s.At < at {
				starts[s.Block] = s.At
			}
		}
		figure.Rows = append(figure.Rows, strip)
	}
	if figure.Seconds <= 0 {
		return nil
	}
	figure.Blocks = slices.Sorted(maps.Values(starts))[1:]
	return []doc.Block{figure}
}

func (r *run) flames() []doc.Block {
	for _, res := range r.found.Ladder {
		if res.Profile != "" {
			return []doc.Block{doc.Flames{
				New:          r.explained().Name,
				Differential: r.acrossBuilds() && r.found.Focus.Verdict.IsChange(),
			}}
		}
	}
	return nil
}

// Culprits gives the functions that a report names for a difference, by their bare names.
func Culprits(d record.Diff) map[string]doc.Culprit {
	culprits := map[string]doc.Culprit{}
	changes, withCalls := d.Functions, onlyWaitsChange(d)
	if withCalls {
		changes = d.Callers
	}
	// The largest change comes last, so it decides between a name that was read and one that was inferred.
	for _, c := range slices.Backward(first(beyondNoise(d, changes), mostMovers)) {
		culprits[record.Symbol(c.Name).Bare()] = doc.Culprit{
			Sign: cmp.Compare(c.Delta.Value, 0), WithCalls: withCalls,
		}
	}
	for _, cause := range d.Causes {
		for _, function := range cause.Functions {
			culprits[function.Bare()] = doc.Culprit{
				Sign: cmp.Compare(d.Total.Delta.Value, 0), WithCalls: true,
			}
		}
	}
	return culprits
}
