package timing

import (
	"time"

	"splab/lab/internal/record"
)

// result is what the pass knows of one.
type result struct {
	key   record.Key
	group *group

	// blocks counts those that it has samples from.
	blocks            int
	opening, sampling spending
	// rate is the share of all rounds that its time should come to; 1 unless it is rationed.
	rate float64
	// precise is set while it needs no more samples for its own sake.
	precise bool
}

// group is a baseline and the results that are compared with it.
type group struct {
	base   *result
	others []*result
	slicing
}

func (g *group) members() []*result { return append([]*result{g.base}, g.others...) }

// arrange gives the results in the order of keys, and their groups.
func arrange(keys []record.Key, contrasts []record.Contrast) (results []*result, groups []*group) {
	byKey := map[record.Key]*result{}
	for _, key := range keys {
		r := &result{key: key, rate: 1}
		r.group = &group{base: r}
		byKey[key] = r
		results = append(results, r)
	}
	for _, c := range contrasts {
		g := byKey[c.Base].group
		g.others = append(g.others, byKey[c.New])
		byKey[c.New].group = g
	}
	for _, r := range results {
		if r == r.group.base {
			groups = append(groups, r.group)
		}
	}
	return results, groups
}

func (r *result) keep(sample record.Sample, timings *record.Timings) {
	kept := timings.Samples[r.key]
	if len(kept) == 0 || kept[len(kept)-1].Block != sample.Block {
		r.blocks++
	}
	timings.Samples[r.key] = append(kept, sample)
}

// spending is the time that a repeated step has taken.
type spending struct {
	total time.Duration
	times int
}

func (s *spending) add(took time.Duration) {
	s.total += took
	s.times++
}

func (s spending) mean() time.Duration { return s.total / time.Duration(max(1, s.times)) }
