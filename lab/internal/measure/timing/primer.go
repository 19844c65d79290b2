package timing

import (
	"math"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// A short sample takes longer after another result has had the CPU's caches than after
// itself. To find out, each is at first taken twice in a row. If the two differ, it goes
// on being primed with an untimed one, and so has the time that it takes alone.
const (
	// longestPrimed is far above the time that it takes to fill the caches.
	longestPrimed = 50 * time.Millisecond
	// trialRounds are enough for several that follow another result.
	trialRounds = 12
	fewestPairs = 3
	// notableCarryOver is by how much the two must differ, in most pairs.
	notableCarryOver = 1.1
	// likeLength keeps two results that differ by little from being timed in different ways:
	// any that is at most so many times as long as a primed one is primed too.
	likeLength = 4
)

// primer decides which results to run twice.
type primer struct {
	decided bool
	twice   map[record.Key]bool
	// pairs has, by round, the two times of each result that is still on trial.
	pairs map[record.Key]map[int]pair
}

type pair struct {
	first, second time.Duration
	afterOther    bool
}

// again reports whether a sample that took so long is to be followed by another.
func (p *primer) again(key record.Key, took time.Duration) bool {
	if _, known := p.twice[key]; !known {
		p.twice[key] = took < longestPrimed
	}
	return p.twice[key]
}

func (p *primer) note(key record.Key, round int, taken pair) {
	if p.decided {
		return
	}
	if p.pairs[key] == nil {
		p.pairs[key] = map[int]pair{}
	}
	p.pairs[key][round] = taken
}

// decide ends the trial. Results that need no priming get back the first of their two times.
func (p *primer) decide(timings *record.Timings) {
	if p.decided {
		return
	}
	p.decided = true
	found := map[record.Key]record.Primed{}
	var longest int64
	for key, pairs := range p.pairs {
		primed, depends := carryOver(pairs)
		found[key] = primed
		if depends {
			longest = max(longest, primed.AloneNs)
		}
	}
	timings.Primed = map[record.Key]record.Primed{}
	for key, pairs := range p.pairs {
		p.twice[key] = longest > 0 && found[key].AloneNs <= likeLength*longest
		if p.twice[key] {
			timings.Primed[key] = found[key]
			continue
		}
		for i, sample := range timings.Samples[key] {
			timings.Samples[key][i].Ns = pairs[sample.Round].first.Nanoseconds()
		}
	}
}

// carryOver reports whether three quarters of the pairs differ the same way, and the
// typical one by much.
func carryOver(pairs map[int]pair) (record.Primed, bool) {
	var alone, logRatios []float64
	for _, p := range pairs {
		alone = append(alone, float64(p.second))
		if p.afterOther {
			logRatios = append(logRatios, math.Log(float64(p.first)/float64(p.second)))
		}
	}
	primed := record.Primed{AloneNs: int64(stats.Median(alone))}
	primed.AfterOthersNs = primed.AloneNs
	if len(logRatios) < fewestPairs {
		return primed, false
	}
	typical := stats.Median(logRatios)
	primed.AfterOthersNs = int64(float64(primed.AloneNs) * math.Exp(typical))
	contrary := len(logRatios) - len(slices.DeleteFunc(slices.Clone(logRatios), func(x float64) bool {
		return x*typical <= 0
	}))
	return primed, math.Abs(typical) > math.Log(notableCarryOver) && 4*contrary <= len(logRatios)
}
