package analysis

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// SweepValues lists a swept parameter's values: ascending if they are all numbers,
// else as they were given.
func SweepValues(run *record.Run, param string) []string {
	var values []string
	numbers := map[string]float64{}
	for _, result := range run.Results {
		value := result.Params[param]
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
		if n, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(n) {
			numbers[value] = n
		}
	}
	if len(numbers) == len(values) {
		slices.SortStableFunc(values, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
	}
	return values
}

// pointOrder returns the order of a sweep's points.
func pointOrder(run *record.Run) func(a, b *record.Result) int {
	values := map[string][]string{}
	for _, param := range run.Swept {
		values[param] = SweepValues(run, param)
	}
	return func(a, b *record.Result) int {
		for _, param := range run.Swept {
			if order := byPlace(values[param], a.Params[param], b.Params[param]); order != 0 {
				return order
			}
		}
		return 0
	}
}

// GroupTimed splits the results that have a time by key, keeping their order.
func GroupTimed[K comparable](results []*record.Result, key func(*record.Result) K) [][]*record.Result {
	timed := slices.DeleteFunc(slices.Clone(results), func(r *record.Result) bool { return r.Ns() <= 0 })
	return stats.GroupBy(timed, key)
}

// Series is one variant on one build, along a sweep.
type Series struct {
	Key         record.Key
	Best, Worst *record.Result
	// Clear says that the intervals of those two keep them apart.
	Clear bool
	// NearBest and NearWorst are the other points that could as well be the best, or the worst.
	NearBest, NearWorst []*record.Result
}

func sweepSeries(run *record.Run, ladder []*record.Result) []Series {
	keyOf := func(result *record.Result) record.Key { return run.KeyOf(result).Series() }
	byTime := func(a, b *record.Result) int { return cmp.Compare(spacing(a).Value, spacing(b).Value) }
	var all []Series
	for _, points := range GroupTimed(ladder, keyOf) {
		if len(run.Swept) == 0 || len(points) < 2 {
			continue
		}
		s := Series{
			Key:   keyOf(points[0]),
			Best:  slices.MinFunc(points, byTime),
			Worst: slices.MaxFunc(points, byTime),
		}
		s.Clear = !overlap(s.Best, s.Worst)
		s.NearBest = near(points, s.Best)
		s.NearWorst = near(points, s.Worst)
		all = append(all, s)
	}
	apart := func(s Series) float64 { return spacing(s.Worst).Low / spacing(s.Best).High }
	slices.SortStableFunc(all, func(a, b Series) int { return cmp.Compare(apart(b), apart(a)) })
	return all
}

func overlap(a, b *record.Result) bool {
	return spacing(a).Low <= spacing(b).High && spacing(b).Low <= spacing(a).High
}

// spacing is the time from one unit of work to the next. With several clients, that is less than
// the time of one, so the best point is that with the most throughput.
func spacing(result *record.Result) record.Estimate {
	return stats.Scale(*result.NsPerUnit, 1/float64(max(1, result.ClientCount())))
}

func near(points []*record.Result, end *record.Result) []*record.Result {
	return slices.DeleteFunc(slices.Clone(points), func(p *record.Result) bool {
		return p == end || !overlap(p, end)
	})
}
