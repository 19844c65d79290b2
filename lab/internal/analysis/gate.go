package analysis

import (
	"fmt"
	"math"

	"splab/lab/internal/record"
)

// Ruling is what the gate makes of a run. Each list has a clause for each reason.
//
// A pass must mean that everything was judged, so any reason in Unjudged fails the
// gate, whatever the other results say.
type Ruling struct {
	// Slower are the results whose whole interval lies above the limit.
	Slower []string
	// Undecided are those that are shown neither to be slower nor to be near enough to the limit.
	Undecided []string
	// Unjudged is what the user wanted judged and that could not be.
	Unjudged []string
	// PassedOver are the skipped variants that nobody counted on, and the results with another load than
	// their baselines.
	PassedOver []string
	// Compared is false when no result has a baseline with the same load.
	Compared bool
	// WorstCase is the most that any interval lets a result be slower than its baseline, as a fraction.
	// Only the ruling on a single run has it.
	WorstCase float64
}

// farthestBeyond is how far an interval may reach beyond the limit, if its estimate is within it.
const farthestBeyond = 0.10

// Gate judges a run against limit, which is a fraction: 0.02 is 2%.
func Gate(run *record.Run, limit float64) Ruling {
	var r Ruling
	if !run.Complete {
		r.Unjudged = append(r.Unjudged, "the run is incomplete: "+run.Error)
	}
	for _, skip := range run.Skipped {
		key := run.KeyOfSkipped(skip)
		if objection := objectionTo(skip, run.Axis()); objection != "" {
			r.Unjudged = append(r.Unjudged, fmt.Sprintf("%s %s: %s", key, objection, skip.Reason))
		} else {
			r.PassedOver = append(r.PassedOver, fmt.Sprintf("%s: %s", key, skip.Reason))
		}
	}
	for _, result := range run.Results {
		if HasOtherLoad(run, &result) {
			r.PassedOver = append(r.PassedOver,
				fmt.Sprintf("%s: it has another size or other clients than %s", result.Name, result.Baseline))
			continue
		}
		r.Compared = r.Compared || result.Baseline != ""
		if obstacle := obstacleTo(run, &result); obstacle != "" {
			r.Unjudged = append(r.Unjudged, result.Name+" "+obstacle)
		} else if result.Ratio != nil {
			r.judge(gatedResult(run, &result), limit)
		}
	}
	if b := run.Bisection; b != nil && b.Ends != nil {
		r.judge(gated{
			name: b.Followed().String() + " at the bad end", baseline: "at the good one", ratio: *b.Ends,
			byLayout: layoutCouldExplain(run, run.Servers[0].Name, run.Servers[len(run.Servers)-1].Name,
				*b.Ends),
		}, limit)
	}
	return r
}

// obstacleTo says why the gate cannot judge a result by its time, or is empty if it can.
func obstacleTo(run *record.Run, result *record.Result) string {
	for _, d := range run.Diagnostics {
		if fails := policies[d.Code].failsGate; fails != "" && d.IsAbout(result.Baseline, result.Name) {
			return fmt.Sprintf("%s %s; if that is meant, measure with --answers any", fails, result.Baseline)
		}
	}
	switch {
	case result.NsPerUnit == nil, result.Baseline != "" && result.Ratio == nil:
		return "has no interval"
	case result.Agreement != nil && result.Agreement.IsInconclusive():
		return "may not do the same job as " + result.Baseline +
			", as not all their rows could be compared; " +
			"measure with --check, --ignore or --answers any"
	case run.Voided(result):
		return "has no verdict; the report begins with the reason"
	}
	return ""
}

// gated is a ratio before the gate.
type gated struct {
	name, baseline string
	ratio          record.Estimate
	// byLayout is set if link layout alone could put the interval above 1.
	byLayout bool
}

func gatedResult(run *record.Run, result *record.Result) gated {
	return gated{
		name: result.Name, baseline: result.Baseline, ratio: *result.Ratio,
		byLayout: layoutCouldExplain(run, run.Result(result.Baseline).Server, result.Server, *result.Ratio),
	}
}

func (g gated) isSlower(limit float64) bool { return g.ratio.Low > 1+limit && !g.byLayout }

func (r *Ruling) judge(g gated, limit float64) {
	// The ends are rounded outwards, as in a report.
	value, low, high := 100*(g.ratio.Value-1), math.Floor(1000*g.ratio.Low+1e-6)/10-100,
		math.Ceil(1000*g.ratio.High-1e-6)/10-100
	r.WorstCase = max(r.WorstCase, g.ratio.High-1)
	slower := fmt.Sprintf("%s is %.1f%% to %.1f%% slower than %s", g.name, low, high, g.baseline)
	switch {
	case g.isSlower(limit):
		r.Slower = append(r.Slower, slower)
	case g.ratio.Low > 1+limit:
		r.Undecided = append(r.Undecided, slower+", which link layout alone could explain; "+
			"compare builds whose layouts splab varies")
	case g.ratio.Value > 1+limit || g.ratio.High > 1+limit+farthestBeyond:
		r.Undecided = append(r.Undecided, fmt.Sprintf("%s may be up to %.1f%% slower than %s "+
			"(%+.1f%%, 95%% interval %+.1f%% to %+.1f%%); raise --time", g.name, high, g.baseline, value,
			low, high))
	}
}

// UndecidedByGate gives the results that more samples may show to be on one side of the limit.
func UndecidedByGate(run *record.Run, limit float64) (keys []record.Key) {
	for _, c := range run.Contrasts() {
		_, result := run.Sides(c)
		if !HasOtherLoad(run, result) && obstacleTo(run, result) == "" && result.Ratio.High > 1+limit &&
			!gatedResult(run, result).isSlower(limit) {
			keys = append(keys, c.New)
		}
	}
	return keys
}

// objectionTo says why a gate cannot pass over a skipped variant, or is empty if it can.
func objectionTo(skip record.Skipped, axis record.Axis) string {
	switch {
	case skip.Named:
		return "was asked for by name, and skipped"
	case skip.StandIn != "" && axis == record.Variants: // across builds it costs only its own contrast
		return "is the baseline, and was skipped"
	case skip.Cause == record.NotInstalled, skip.Cause == record.Unsupported:
		return ""
	case skip.Cause == record.BuildFailed:
		return "was lost to a failed build"
	}
	return "could not run"
}
