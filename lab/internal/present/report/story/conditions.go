package story

import (
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// restoring says which results got fresh data, why, and at what cost.
func (r *run) restoring() []doc.Lead {
	var restored, reasons []string
	var costs []float64
	when := "before each sample"
	for _, res := range r.Results {
		if res.Restore == nil {
			continue
		}
		restored = append(restored, res.Name)
		costs = append(costs, float64(res.Restore.Ns))
		if every := res.Restore.Every; every > 1 {
			when = "after every " + counted(every, "execution")
		}
		if res.Restore.Reason != "" {
			reasons = append(reasons, res.Name+" "+res.Restore.Reason)
		}
	}
	if restored == nil {
		return nil
	}
	what := fmt.Sprintf("The data of %s was restored %s, untimed, in about %s",
		several(restored, mostNamed), when, number.Duration(slices.Max(costs)))
	if reasons == nil {
		return []doc.Lead{claim(what)}
	}
	return []doc.Lead{finding(what, ":", "without that, "+record.Some(reasons, "; "))}
}

// firstExecutions gives the time of those that were far slower than the rest.
func (r *run) firstExecutions() []doc.Lead {
	var clauses []string
	for _, res := range r.resultsWith(analysis.FirstStandsOut) {
		clauses = append(clauses, fmt.Sprintf("%s took %s at first, and then %s", res.Name,
			number.Duration(res.FirstNsPerUnit*res.Units), number.Duration(res.Ns()*res.Units)))
	}
	if clauses == nil {
		return nil
	}
	return []doc.Lead{claim("Times leave out a slower first execution: " + record.Some(clauses, "; "))}
}

// slicing says which results shared a CPU.
func (r *run) slicing() []doc.Lead {
	sliced := r.resultsWith(func(res *record.Result) bool { return res.TimingMethod == record.Sliced })
	if len(sliced) == 0 {
		return nil
	}
	return []doc.Lead{finding(several(names(sliced), mostNamed)+" took short turns on one CPU", ":",
		"a change in the machine's speed then strikes them alike")}
}

// unpinning says which results were timed again without pinning, and why.
func (r *run) unpinning() []doc.Lead {
	unpinned := r.resultsWith(func(res *record.Result) bool { return res.Unpinned != "" })
	if len(unpinned) == 0 {
		return nil
	}
	return []doc.Lead{claim(fmt.Sprintf("splab timed %s again without pinning or pausing, as %s",
		several(names(unpinned), mostNamed), unpinned[0].Unpinned))}
}

// wakeUps gives the ratio that pgbench by itself is likely to show, where that is another.
func (r *run) wakeUps() []doc.Lead {
	var clauses []string
	for _, res := range r.found.Ladder {
		if ratio, differs := analysis.RatioWithWakeUps(r.Run, res); differs && res.Load == nil {
			clauses = append(clauses, number.Fixed(ratio, number.DecimalsFor(ratio, 2))+"x for "+res.Name)
		}
	}
	if clauses == nil {
		return nil
	}
	return []doc.Lead{claim("The client shared a CPU with the backend. Apart, as they may be under " +
		"pgbench, each round trip also waits for a CPU to wake, and a short run gave " +
		record.Some(clauses, ", "))}
}

// conditions are all that was done to time the results, beyond what the user wrote.
// A short report has what was done, and a full one also why.
func (r *run) conditions() []string {
	var sentences []string
	for _, s := range slices.Concat(r.firstExecutions(), r.slicing(), r.unpinning(), r.wakeUps(),
		r.rationing(), r.pinning()) {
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

// rationing says which results were in few rounds.
func (r *run) rationing() []doc.Lead {
	rationed := r.resultsWith(func(res *record.Result) bool { return res.Rationed })
	if len(rationed) == 0 {
		return nil
	}
	fewest := slices.MinFunc(rationed, func(a, b *record.Result) int {
		return len(a.Samples) - len(b.Samples)
	})
	what := several(names(rationed), mostNamed) + " ran less often, to leave time for quicker results"
	detail := fmt.Sprintf("%s ran in %d of the %d rounds", fewest.Name, len(fewest.Samples), r.Timing.Rounds)
	return []doc.Lead{finding(what, ":", detail)}
}
