package analysis

import (
	"cmp"
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// A bisection puts each ratio on a scale on which the good end is 0 and the bad end 1:
//
//	way = ln(ratio) / ln(ends)
//
// so that a slowdown and a speed-up are searched for alike.

const (
	halfWay = 0.5
	// mostOfTheWay is what one commit must make, to be called the cause.
	mostOfTheWay = 2.0 / 3
	// smallPart is what every range must be shown to stay under, for a change to be called gradual.
	smallPart = 0.25
	// betweenRuns is how far runs on other servers and at other times may disagree beyond their
	// intervals. A step that went the wrong way is off by far more.
	betweenRuns = 0.1
)

func way(ratio, ends record.Estimate) record.Estimate {
	whole := math.Log(ends.Value)
	low := math.Log(ratio.Low) / whole
	high := math.Log(ratio.High) / whole
	return record.Estimate{Value: math.Log(ratio.Value) / whole, Low: min(low, high), High: max(low, high)}
}

// reaches reports whether a ratio is so far from 1, whichever way round it is taken.
func reaches(ratio, threshold float64) bool { return max(ratio, 1/ratio) >= 1+threshold }

// Follow chooses what to bisect from a run of the two ends: the worst regression that reaches
// the threshold, or else the best win. If there is none, it sets the outcome.
func Follow(b *record.Bisection, ends *record.Run) {
	found := Find(ends)
	alike := len(found.Compared) > 0
	for _, result := range found.Compared {
		ratio := *result.Ratio
		switch changed := result.Verdict.IsChange(); {
		case changed && reaches(ratio.Value, b.Threshold) && b.Ends == nil:
			b.Variant = result.Variant
			b.Point = ends.KeyOf(result).Point
			b.Ends = &ratio
		case changed && reaches(ratio.Value, b.Threshold):
			if result.Variant != b.Variant && !slices.Contains(b.AlsoChanged, result.Variant) {
				b.AlsoChanged = append(b.AlsoChanged, result.Variant)
			}
		case ends.Voided(result), reaches(ratio.Low, b.Threshold), reaches(ratio.High, b.Threshold):
			alike = false
		}
	}
	switch {
	case b.Ends != nil:
	case alike:
		b.Outcome = record.EndsAlike
	default:
		b.Outcome = record.EndsUnclear
	}
}

// Followed is the one result with a baseline in a later run of a bisection. It is nil
// unless that has a ratio which means something.
func Followed(run *record.Run) *record.Result {
	compared := Find(run).Compared
	if len(compared) == 0 || run.Voided(compared[0]) {
		return nil
	}
	return compared[0]
}

// SideOf takes a commit's time over the good end's. It is sure if the whole interval is on that side.
func SideOf(ratio, ends record.Estimate) (side record.Side, sure bool) {
	w := way(ratio, ends)
	if w.Value < halfWay {
		return record.GoodSide, w.High < halfWay
	}
	return record.BadSide, w.Low > halfWay
}

// Undecided lists the results of a step's run until its side is sure. Stopping then can hardly
// err: a commit at one end would have to be measured beyond the middle by its whole margin.
func Undecided(run *record.Run, ends record.Estimate) []record.Key {
	if result := Followed(run); result != nil {
		if _, sure := SideOf(*result.Ratio, ends); sure {
			return nil
		}
	}
	return run.Keys()
}

// TooLoose lists the results of the ends' run, or of the last run, until their margins are a small part of
// the change that is searched for. A result that cannot reach the threshold will not be searched for.
func TooLoose(run *record.Run, b *record.Bisection) (keys []record.Key) {
	for _, c := range run.Contrasts() {
		_, result := run.Sides(c)
		if result.Ratio == nil || !isTight(*result.Ratio, b) {
			keys = append(keys, c.New)
		}
	}
	return keys
}

func isTight(ratio record.Estimate, b *record.Bisection) bool {
	if b.Ends == nil && !reaches(ratio.Low, b.Threshold) && !reaches(ratio.High, b.Threshold) {
		return true
	}
	change := math.Log(cmp.Or(b.Ends, &ratio).Value)
	return math.Log(ratio.High/ratio.Value) <= betweenRuns*math.Abs(change)
}

// Ranges gives a bisection's ranges, without their numbers of commits, once it has its suspects.
// base is the ends' merge base, whose step bounds no range unless it is like the good end.
func Ranges(b *record.Bisection, base record.Commit) []record.Range {
	good := []record.Step{{Commit: b.Good, Ratio: &record.Estimate{Value: 1, Low: 1, High: 1}}}
	bad := []record.Step{{Commit: b.Bad, Ratio: b.Ends}}
	for _, step := range b.Steps {
		if step.Side == record.GoodSide {
			good = append(good, step)
		} else if step.Side == record.BadSide && step.Commit != base {
			bad = slices.Insert(bad, 0, step)
		}
	}
	bad[0].Commit = b.Suspects[0] // which builds to the same program
	measured := slices.Concat(good, bad)
	var ranges []record.Range
	for i, to := range measured[1:] {
		from := measured[i]
		ranges = append(ranges,
			record.Range{From: from.Commit, To: to.Commit, Ratio: stats.Quotient(*to.Ratio, *from.Ratio)})
	}
	return ranges
}

// Conclude judges the suspects by a run of the newest against the commit before them. That run's
// ratio replaces the steps' for the suspects' range, if it is of the same commits.
func Conclude(b *record.Bisection, last *record.Run) {
	b.Outcome = record.Unconfirmed
	result := Followed(last)
	if result == nil {
		return
	}
	for i, r := range b.Ranges {
		if r.To == b.Suspects[0] && r.Commits == b.Compared {
			b.Ranges[i].Ratio = *result.Ratio
		}
	}
	own := way(*result.Ratio, *b.Ends)
	mayBeAll := own.Value >= halfWay && !LeavesSome(*result.Ratio, *b.Ends)
	confirmed := result.Verdict.IsChange() && (own.Value >= mostOfTheWay || mayBeAll)
	switch {
	case confirmed && len(b.Suspects) > 1:
		b.Outcome = record.AmongSkipped
	case confirmed:
		b.Outcome = record.Found
		b.Commit = &b.Suspects[0].Hash
	case LeavesSome(*result.Ratio, *b.Ends) && isSpread(b, own):
		b.Outcome = record.Divided
		mayHoldAJump := func(r record.Range) bool {
			part := way(r.Ratio, *b.Ends)
			return max(part.High, -part.Low) >= smallPart
		}
		if own.High < smallPart && !slices.ContainsFunc(b.Ranges, mayHoldAJump) {
			b.Outcome = record.Gradual
		}
	}
}

// isSpread reports whether the steps on either side of the suspects leave no room for one commit
// to make most of the change, before them or after. They must also agree with the suspects' own
// part of the way, or else one of them has gone wrong.
func isSpread(b *record.Bisection, own record.Estimate) bool {
	var before record.Estimate
	after := way(*b.Ends, *b.Ends)
	for _, step := range b.Steps {
		switch step.Side {
		case record.GoodSide:
			before = way(*step.Ratio, *b.Ends)
		case record.BadSide:
			after = way(*step.Ratio, *b.Ends)
		}
	}
	agree := after.Low-before.High <= own.High+betweenRuns
	return agree && before.High < mostOfTheWay && 1-after.Low < mostOfTheWay
}

// LeavesSome reports whether a commit's change is clearly less than that between the ends.
func LeavesSome(ratio, ends record.Estimate) bool { return way(ratio, ends).High < way(ends, ends).Low }

// LargestRanges lists those of a bisection's ranges that make a part of its change that is worth
// a search, the largest first.
func LargestRanges(b *record.Bisection) []record.Range {
	part := func(r record.Range) float64 { return way(r.Ratio, *b.Ends).Value }
	isSlight := func(r record.Range) bool { return part(r) < betweenRuns }
	ranges := slices.DeleteFunc(slices.Clone(b.Ranges), isSlight)
	slices.SortStableFunc(ranges, func(x, y record.Range) int { return cmp.Compare(part(y), part(x)) })
	return ranges
}
