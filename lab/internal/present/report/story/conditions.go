package story

import (
	"cmp"
	"fmt"
	"slices"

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
	primed := slices.DeleteFunc(slices.Clone(r.found.Ladder), func(res *record.Result) bool {
		return res.Primed == nil
	})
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
