package lab

import (
	"errors"
	"fmt"
	"strings"

	"splab/lab/internal/record"
)

// ErrSlower matches, through errors.Is, the error of a Gate that judged all it
// should and found a result too slow.
var ErrSlower = errors.New("--fail-if-slower")

// Gate is --fail-if-slower. limit is a fraction: 0.02 is 2%. It fails with
// ErrSlower if a ratio's whole interval lies more than limit above its baseline.
//
// A pass must mean that everything was judged, so it fails with another error if
// the run is incomplete, if a result has no interval, or if a variant was skipped
// although it was asked for by name, was the baseline, or should have built.
// passedOver names the other skipped variants, each with its reason.
func (r *Run) Gate(limit float64) (passedOver []string, err error) {
	run := r.record
	var unjudged, slower []string
	if !run.Complete {
		unjudged = append(unjudged, "the run is incomplete: "+run.Error)
	}
	for _, skip := range run.Skipped {
		name := skip.Name(len(run.Servers))
		if objection := objectionTo(skip, len(run.Servers)); objection != "" {
			unjudged = append(unjudged, fmt.Sprintf("%s %s: %s", name, objection, skip.Reason))
		} else {
			passedOver = append(passedOver, name+": "+skip.Reason)
		}
	}
	compared := false
	for _, result := range run.Results {
		compared = compared || result.Baseline != ""
		switch ratio := result.Ratio; {
		case result.NsPerUnit == nil, result.Baseline != "" && ratio == nil:
			unjudged = append(unjudged, result.Name+" has no interval")
		case ratio != nil && ratio.Low > 1+limit:
			slower = append(slower, fmt.Sprintf("%s is %.1f%% to %.1f%% slower than %s",
				result.Name, 100*(ratio.Low-1), 100*(ratio.High-1), result.Baseline))
		}
	}

	switch {
	case unjudged != nil:
		err = fmt.Errorf("--fail-if-slower cannot judge this run:\n  %s", strings.Join(append(unjudged, slower...), "\n  "))
	case !compared:
		err = errors.New("--fail-if-slower had nothing to judge, as no result has a baseline; run two variants or two servers")
	case slower != nil:
		err = fmt.Errorf("%w %.6g%%: %s", ErrSlower, 100*limit, strings.Join(slower, "; "))
	}
	return passedOver, err
}

// objectionTo says why a gate cannot pass over a skipped variant, or is empty if it can.
func objectionTo(skip record.Skipped, servers int) string {
	switch {
	case skip.Named:
		return "was asked for by name, and skipped"
	case skip.StandIn != "" && servers == 1: // across servers it costs only its own comparison
		return "is the baseline, and was skipped"
	case skip.Cause == record.NotInstalled, skip.Cause == record.Unsupported:
		return ""
	case skip.Cause == record.BuildFailed:
		return "was lost to a failed build"
	}
	return "could not run"
}
