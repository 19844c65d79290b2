package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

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

// sweptSizes finds the swept parameters that are amounts of work.
func sweptSizes(run *record.Run, rules Rules) (sizes []string) {
	for _, param := range run.Swept {
		isNoSize := func(result record.Result) bool { return !(sizeOf(&result, param) >= 0) }
		if !slices.ContainsFunc(run.Results, isNoSize) && !changesSetting(run, rules, param) &&
			(param != record.ClientsParam || !run.UsedPgbench()) {
			sizes = append(sizes, param)
		}
	}
	return sizes
}

// sizeOf is NaN if the parameter's value is not a finite number.
func sizeOf(result *record.Result, param string) float64 {
	size, err := strconv.ParseFloat(result.Params[param], 64)
	if err != nil || math.IsInf(size, 0) {
		return math.NaN()
	}
	return size
}

// changesSetting passes over the custom settings that scripts set, as that is a way to hand a size to a
// function or a DO block.
func changesSetting(run *record.Run, rules Rules, param string) bool {
	settings := func(result *record.Result) map[string]string {
		all := map[string]string{}
		maps.Copy(all, result.Settings)
		maps.DeleteFunc(all, func(name, _ string) bool { return strings.Contains(name, ".") })
		maps.Copy(all, rules.Settings[run.KeyOf(result).Point])
		return all
	}
	for _, series := range seriesAlong(run, param) {
		for _, result := range series[1:] {
			if !maps.Equal(settings(result), settings(series[0])) {
				return true
			}
		}
	}
	return false
}

// seriesAlong groups the results that differ only in one swept parameter.
func seriesAlong(run *record.Run, param string) [][]*record.Result {
	var results []*record.Result
	for i := range run.Results {
		results = append(results, &run.Results[i])
	}
	return stats.GroupBy(results, func(result *record.Result) record.Key {
		return keyWithout(run, result, param)
	})
}

// keyWithout leaves one swept parameter out of a result's key.
func keyWithout(run *record.Run, result *record.Result, param string) record.Key {
	others := slices.DeleteFunc(slices.Clone(run.Swept), func(name string) bool { return name == param })
	key := run.KeyOf(result)
	key.Point = record.PointOf(others, result.Params)
	return key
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
	// Spread is the worst point's time over the best one's. Under pgbench it is the best tps over the worst.
	Spread record.Estimate
	// Clear says that those two points differ by more than chance.
	Clear bool
	// NearBest are the other points that could as well be the best.
	NearBest []*record.Result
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
		s.Spread, s.Clear = spread(run, s.Best, s.Worst)
		s.NearBest = slices.DeleteFunc(slices.Clone(points), func(point *record.Result) bool {
			_, isClear := spread(run, s.Best, point)
			return point == s.Best || isClear
		})
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b Series) int { return cmp.Compare(b.Spread.Low, a.Spread.Low) })
	return all
}

// spread gives the ratio of two points' spacings. The better one was picked for being so, which an interval
// does not allow for. So the two are clearly apart only if their own intervals are, or if they are a contrast
// whose verdict has stood out among all the run's.
func spread(run *record.Run, better, worse *record.Result) (ratio record.Estimate, isClear bool) {
	if worse.Baseline == better.Name || better.Baseline == worse.Name {
		if paired, ok := Pair(run, better, worse); ok && better.ClientCount() == worse.ClientCount() {
			return paired.Ratio, paired.Verdict == record.Slower
		}
	}
	return stats.Quotient(spacing(worse), spacing(better)),
		spacing(better).High < spacing(worse).Low && !run.VoidsPair(better.Name, worse.Name)
}

// spacing is the time from one unit of work to the next. With several clients, that is less than
// the time of one, so the best point is that with the most throughput.
func spacing(result *record.Result) record.Estimate {
	return stats.Scale(*result.NsPerUnit, 1/float64(max(1, result.ClientCount())))
}
