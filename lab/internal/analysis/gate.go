package analysis

import (
	"fmt"

	"splab/lab/internal/record"
)

// Ruling is what the gate makes of a run. Each list has a clause for each reason.
//
// A pass must mean that everything was judged, so any reason in Unjudged fails the
// gate, whatever the other results say.
type Ruling struct {
	// Slower are the results whose whole interval lies above the limit.
	Slower []string
	// Unjudged is what the user wanted judged and that could not be.
	Unjudged []string
	// PassedOver are the skipped variants that nobody counted on.
	PassedOver []string
	// Compared is false when no result has a baseline.
	Compared bool
}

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
		r.Compared = r.Compared || result.Baseline != ""
		switch ratio := result.Ratio; {
		case result.NsPerUnit == nil, result.Baseline != "" && ratio == nil:
			r.Unjudged = append(r.Unjudged, result.Name+" has no interval")
		case run.Voided(&result):
			r.Unjudged = append(r.Unjudged, result.Name+" has no verdict; the report begins with the reason")
		case ratio != nil && ratio.Low > 1+limit:
			r.Slower = append(r.Slower, slowerBy(result.Name, *ratio, result.Baseline))
		}
	}
	if b := run.Bisection; b != nil && b.Ends != nil && b.Ends.Low > 1+limit {
		name := b.Followed().String() + " at the bad end"
		r.Slower = append(r.Slower, slowerBy(name, *b.Ends, "at the good one"))
	}
	return r
}

func slowerBy(name string, ratio record.Estimate, baseline string) string {
	return fmt.Sprintf("%s is %.1f%% to %.1f%% slower than %s",
		name, 100*(ratio.Low-1), 100*(ratio.High-1), baseline)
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
