package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// restoring says which results got fresh data, why, and at what cost.
func (r *run) restoring() []doc.Lead {
	var restored, reasons []string
	var costs []float64
	for _, res := range r.Results {
		if res.Restore == nil {
			continue
		}
		restored = append(restored, res.Name)
		costs = append(costs, float64(res.Restore.Ns))
		if res.Restore.Reason != "" {
			reasons = append(reasons, res.Name+" "+res.Restore.Reason)
		}
	}
	if restored == nil {
		return nil
	}
	what := fmt.Sprintf("The data of %s was restored before each sample, untimed, in about %s",
		several(restored, mostNamed), number.Duration(slices.Max(costs)))
	if reasons == nil {
		return []doc.Lead{claim(what)}
	}
	return []doc.Lead{finding(what, ":", "without that, "+record.Some(reasons, "; "))}
}

// priming says which results ran twice for each sample, by the one that most needed it.
func (r *run) priming() []doc.Lead {
	primed := r.resultsWith(func(res *record.Result) bool { return res.Primed != nil })
	if len(primed) == 0 {
		return nil
	}
	factor := func(res *record.Result) float64 {
		return float64(max(res.Primed.AfterOthersNs, res.Primed.AloneNs)) /
			float64(min(res.Primed.AfterOthersNs, res.Primed.AloneNs))
	}
	most := slices.MaxFunc(primed, func(a, b *record.Result) int { return cmp.Compare(factor(a), factor(b)) })
	return []doc.Lead{
		finding("Each sample of "+several(names(primed), mostNamed)+" followed an untimed one", ":",
			fmt.Sprintf("%s took %s just after another result, and %s after itself", most.Name,
				number.Duration(float64(most.Primed.AfterOthersNs)),
				number.Duration(float64(most.Primed.AloneNs)))),
	}
}

// conditions are all that was done to time the results, beyond what the user wrote.
// A short report has what was done, and a full one also why.
func (r *run) conditions() []string {
	var sentences []string
	for _, s := range slices.Concat(r.priming(), r.slicing(), r.notSliced(), r.rationing(), r.pinning()) {
		if r.Full {
			sentences = append(sentences, s.String())
		} else {
			sentences = append(sentences, strings.TrimRight(s.Claim, ".:")+".")
		}
	}
	return sentences
}

func (r *run) resultsWith(test func(*record.Result) bool) []*record.Result {
	return slices.DeleteFunc(slices.Clone(r.found.Ladder), func(res *record.Result) bool {
		return !test(res)
	})
}

// slicing says which results took turns, with the check on the first of their ratios.
func (r *run) slicing() []doc.Lead {
	sliced := r.resultsWith(func(res *record.Result) bool { return res.TimingMethod == record.Sliced })
	if len(sliced) == 0 {
		return nil
	}
	what := "The samples of " + several(names(sliced), mostNamed) + " were sliced, taking turns on one CPU"
	for _, res := range r.found.Compared {
		if res.WholeRatio != nil {
			value, interval := r.ratio(*res.WholeRatio)
			return []doc.Lead{finding(what, ".", fmt.Sprintf(
				"As a check, whole samples gave %s for %s (95%% interval %s)", value, res.Name, interval))}
		}
	}
	return []doc.Lead{claim(what)}
}

// notSliced gives the reasons where slicing might have settled a verdict.
func (r *run) notSliced() []doc.Lead {
	reasons := notSlicedReasons(r.found.Unclear)
	if reasons == "" {
		return nil
	}
	return []doc.Lead{
		finding("Long samples were timed whole, which is less precise than slicing them", ":", reasons),
	}
}

func notSlicedReasons(results []*record.Result) string {
	var reasons []string
	for _, res := range results {
		if res.NotSliced != "" && !slices.Contains(reasons, res.NotSliced) {
			reasons = append(reasons, res.NotSliced)
		}
	}
	return record.Some(reasons, "; ")
}

// rationing says which results were in few rounds.
func (r *run) rationing() []doc.Lead {
	rationed := r.resultsWith(func(res *record.Result) bool { return res.Rationed })
	if len(rationed) == 0 {
		return nil
	}
	fewest := slices.MinFunc(rationed, func(a, b *record.Result) int {
		return len(a.Samples) - len(b.Samples)
	})
	what := several(names(rationed), mostNamed) + " sat out rounds, to leave time for quicker results"
	detail := fmt.Sprintf("%s was in %d of the %d", fewest.Name, len(fewest.Samples), r.Timing.Rounds)
	return []doc.Lead{finding(what, ":", detail)}
}
