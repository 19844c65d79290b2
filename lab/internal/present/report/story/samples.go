package story

import (
	"maps"
	"slices"

	"splab/lab/internal/present/doc"
)

// strips shows every timed sample against its result's median.
func (r *run) strips() []doc.Block {
	var figure doc.Strips
	starts := map[int]float64{}
	for _, res := range r.results {
		var ns []int64
		for _, s := range res.Samples {
			ns = append(ns, s.Ns)
		}
		slices.Sort(ns)
		if len(ns) == 0 || ns[0] <= 0 || res.Units <= 0 {
			continue
		}
		median := float64(ns[len(ns)/2]+ns[(len(ns)-1)/2]) / 2
		strip := doc.Strip{Name: res.Name, Median: duration(median / res.Units)}
		for _, s := range res.Samples {
			strip.Dots = append(strip.Dots, doc.Dot{At: s.At, Ratio: float64(s.Ns) / median})
			figure.Seconds = max(figure.Seconds, s.At+float64(s.Ns)/1e9)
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
	for _, res := range r.results {
		if res.Profile != "" {
			return []doc.Block{doc.Flames{Base: r.focus.Baseline, New: r.focus.Name, Differential: r.across && differs(r.focus)}}
		}
	}
	return nil
}
