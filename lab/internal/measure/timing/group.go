package timing

import (
	"cmp"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// result is what the pass knows of one job.
type result struct {
	Job
	timed record.Timed
	// pace is the time of an execution, as its last connection has seen it.
	pace time.Duration
	// measured has the same samples as its runner gave them.
	measured []Measured
	// refills has the refill time of each sample that followed another result's.
	refills []time.Duration
	// blocks counts those that it has samples from, and spent is the time that those took.
	blocks int
	spent  time.Duration
	// sampling is the part of spent that went to its samples, and rounds counts those.
	sampling time.Duration
	rounds   int
	// done is set while it needs no more samples for its own sake, and isEarly if the goal has found that.
	done, isEarly bool
	// latest is the last turn that it had samples from.
	latest *turn
	// gaps has the outcome of each plain check; see plainGap.
	gaps []float64
	// skewedChecks counts the plain checks in which outliers took much of the time.
	skewedChecks int
	// wasSkewed is set if the last one was such, and hadWholeCheck once one has had the usual length.
	wasSkewed, hadWholeCheck bool
	// checkedAt is the number of its samples when a change in its time was last looked into.
	checkedAt int
}

// executions counts those that were timed, in samples or in plain checks.
func (r *result) executions() int { return count(r.timed.Samples) + count(r.timed.Plain) }

func count(samples []record.Sample) int { return int(stats.Executions(samples)) }

// nsPerUnit is its mean time so far. Before it has a sample, its pace must do.
func (r *result) nsPerUnit() float64 {
	ns := float64(r.pace)
	if len(r.timed.Samples) > 0 {
		ns = stats.MeanNs(r.timed.Samples)
	}
	return max(1, ns) / cmp.Or(r.Units, 1)
}

// group is a baseline and the results that are compared with it. The baseline comes first.
type group struct {
	members []*result
	// spent is the time of all its turns, and turns counts them.
	spent time.Duration
	turns int
	// revised is set once it has left the pass, to be timed in another way.
	revised bool
	// livesLong is set once a goal has seen that its turns are those for a rare cost.
	livesLong bool
}

func (g *group) base() *result { return g.members[0] }

// asked are the members that are timed for their own sake. A baseline is timed only for that of others.
func (g *group) asked() []*result { return g.members[min(1, len(g.members)-1):] }

func (g *group) hasRareCost() bool {
	return slices.ContainsFunc(g.members, func(r *result) bool { return r.skewedChecks > 1 })
}

func (g *group) meanTurn() time.Duration { return g.spent / time.Duration(max(1, g.turns)) }

// arrange gives the groups in the order of their baselines among jobs.
func arrange(jobs []Job, contrasts []record.Contrast) (groups []*group) {
	bases := map[record.Key]record.Key{}
	for _, c := range contrasts {
		bases[c.New] = c.Base
	}
	ofBase := map[record.Key]*group{}
	for _, job := range jobs {
		if _, hasBase := bases[job.Key]; !hasBase {
			ofBase[job.Key] = &group{members: []*result{{Job: job}}}
			groups = append(groups, ofBase[job.Key])
		}
	}
	for _, job := range jobs {
		if base, hasBase := bases[job.Key]; hasBase {
			ofBase[base].members = append(ofBase[base].members, &result{Job: job})
		}
	}
	return groups
}

// withBase gives the asked members that are wanted, after the baseline. It is empty if none is.
func (g *group) withBase(wanted func(*result) bool) []*result {
	kept := slices.DeleteFunc(slices.Clone(g.asked()), func(r *result) bool { return !wanted(r) })
	if len(kept) == 0 || kept[0] == g.base() {
		return kept
	}
	return slices.Insert(kept, 0, g.base())
}
