package analysis

import (
	"cmp"
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// growths fits a power of each swept size to the time of one execution. It leaves out a series in which a
// warning voids a result, as that may have been timed doing something else.
func growths(run *record.Run) (all []record.Growth) {
	for _, param := range run.Sizes {
		for _, series := range seriesAlong(run, param) {
			series = bySize(series, param)
			isVoided := func(result *record.Result) bool { return run.VoidsPair(series[0].Name, result.Name) }
			if len(series) < 2 || slices.ContainsFunc(series, isVoided) {
				continue
			}
			if growth := growthOf(run, series, param); !math.IsInf(growth.Exponent.High, 0) {
				all = append(all, growth)
			}
		}
	}
	return all
}

// bySize keeps one timed result for each positive size, in ascending order.
func bySize(series []*record.Result, param string) []*record.Result {
	series = slices.DeleteFunc(series, func(r *record.Result) bool {
		return r.Ns() <= 0 || sizeOf(r, param) <= 0
	})
	order := func(a, b *record.Result) int {
		return cmp.Compare(math.Log(sizeOf(a, param)), math.Log(sizeOf(b, param)))
	}
	slices.SortStableFunc(series, order)
	return slices.CompactFunc(series, func(a, b *record.Result) bool { return order(a, b) == 0 })
}

// executionTimes gives each result's time for one execution. If the results were compared with one of them,
// the intervals are those of the ratios, which lack the machine's drift. Each ratio also has the baseline's
// own error in it, so the narrowest one bounds that error. A lone ratio is already the whole of the error.
func executionTimes(series []*record.Result, param string) []stats.Sized {
	var points []stats.Sized
	var ratios []record.Estimate
	for _, result := range series {
		points = append(points,
			stats.Sized{Size: sizeOf(result, param), Time: stats.Scale(*result.NsPerUnit, result.Units)})
		isBase := func(other *record.Result) bool { return other.Name == result.Baseline }
		if result.Ratio != nil && slices.ContainsFunc(series, isBase) {
			ratios = append(ratios, *result.Ratio)
		}
	}
	if len(ratios) != len(series)-1 {
		return points
	}
	ofBase := record.Estimate{Value: 1, Low: 1, High: 1}
	if len(ratios) > 1 {
		ofBase = slices.MinFunc(ratios, func(a, b record.Estimate) int {
			return cmp.Compare(stats.Margin(a), stats.Margin(b))
		})
	}
	for i, result := range series {
		relative := *cmp.Or(result.Ratio, &ofBase)
		points[i].Time = stats.Scale(relative, points[i].Time.Value/relative.Value)
	}
	return points
}

func growthOf(run *record.Run, series []*record.Result, param string) record.Growth {
	points := executionTimes(series, param)
	key := keyWithout(run, series[0], param)
	growth := record.Growth{
		Variant: key.Variant, Server: key.Build, Param: param, At: key.Point, Points: len(points),
	}
	var fits bool
	growth.Exponent, fits = stats.Exponent(points)
	atLargest := growth.Exponent
	if !fits {
		atLargest, _ = stats.Exponent(points[len(points)-2:])
		growth.LastExponent = &atLargest
	}
	if atLargest.Low > 0 {
		growth.Part = fastestPart(series[0], series[len(series)-1])
	}
	return growth
}

// fastestPart names the line or the plan node whose share of the time has risen most from the smallest size
// to the largest. If no share has surely risen, all parts grow alike, and the largest adds the most time.
func fastestPart(smallest, largest *record.Result) string {
	const (
		leastRise  = 0.05
		leastShare = 0.2
	)
	rise := func(before, after record.Estimate) float64 { return after.Low - before.High }
	share := func(_, after record.Estimate) float64 { return after.Low }
	return cmp.Or(
		highestPart(smallest, largest, leastRise, rise), highestPart(smallest, largest, leastShare, share))
}

// highestPart names the part with the highest score of its two shares, if that is at least least. A line is
// what the user can edit, so a node must score twice as high as any line.
func highestPart(
	smallest, largest *record.Result, least float64, score func(before, after record.Estimate) float64,
) (name string) {
	for _, rowsOf := range []func(*record.Result) []record.Row{codeLines, planNodes} {
		if name != "" {
			least *= 2
		}
		for _, row := range rowsOf(largest) {
			before := shareOf(smallest, rowsOf(smallest), row.Name)
			after := shareOf(largest, rowsOf(largest), row.Name)
			if scored := score(before, after); scored > least {
				name, least = partName(row), scored
			}
		}
	}
	return name
}

// partName reads "tally line 4", "Sort", or for a node that a function runs, "tally line 4 (Sort)".
func partName(row record.Row) string {
	if row.Statement == "" || len(row.From) == 0 {
		return row.Name
	}
	return row.From[len(row.From)-1] + " (" + row.Name + ")"
}

// codeLines are a result's costliest lines of PL/pgSQL, and of the user's C.
func codeLines(result *record.Result) []record.Row {
	isNoLine := func(row record.Row) bool { return row.Line == 0 }
	return append(slices.DeleteFunc(slices.Clone(result.InSQL[record.ByLine]), isNoLine), result.Lines...)
}

// planNodes leaves out the nodes that only call a function.
func planNodes(result *record.Result) []record.Row {
	return slices.DeleteFunc(slices.Clone(result.InSQL[record.ByNode]), func(row record.Row) bool {
		return slices.Contains([]string{record.ByNode.Rest(), "Result", "ProjectSet"}, row.Name)
	})
}

// shareOf adds up the shares of the rows that have a name. It does not tell nodes apart by their statements,
// whose text may hold the size.
func shareOf(result *record.Result, rows []record.Row, name string) (share record.Estimate) {
	if result.ProfileSamples == 0 {
		return record.Estimate{High: 1}
	}
	for _, row := range rows {
		if row.Name == name {
			share.Value += row.Share
		}
	}
	// Two more stacks on each side keep a share of 0 or 1 from passing for certain.
	stacks := float64(result.ProfileSamples) + 4
	p := (min(share.Value, 1)*(stacks-4) + 2) / stacks
	margin := 2 * math.Sqrt(p*(1-p)/stacks)
	return record.Estimate{Value: share.Value, Low: p - margin, High: p + margin}
}
