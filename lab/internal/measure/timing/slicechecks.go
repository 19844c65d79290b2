package timing

import (
	"fmt"
	"math"

	"splab/lab/internal/analysis/stats"
)

const (
	// mostWaiting is the share of a sample that may be off the CPU. A wait goes on during
	// the others' turns, so this bounds the error.
	mostWaiting = 0.02
	// likeness is by how much two results that use memory alike may differ, in that and in time.
	likeness = 0.15
	// fewPagesPerSecond take under 1% of the time, even from the kernel's cache.
	fewPagesPerSecond = 2000
)

// objection is why a sample with that usage cannot be sliced, or "".
func (u Usage) objection() string {
	if u.Parallel {
		return "has parallel workers"
	}
	if share := u.Waited.Seconds() / u.Time().Seconds(); share > mostWaiting {
		return fmt.Sprintf("waited for %.0f%% of its time, as for a disk, a lock or the client", 100*share)
	}
	return ""
}

// isLike reports whether two samples asked for about as many pages, and as much memory.
func (u Usage) isLike(other Usage) bool {
	return near(u.PagesUsed, other.PagesUsed, fewPagesPerSecond*u.Time().Seconds()) &&
		near(u.PeakBytes, other.PeakBytes, 0)
}

// near reports whether a and b are within likeness of each other, or within slack.
func near(a, b int64, slack float64) bool {
	return math.Abs(float64(a-b)) <= max(likeness*float64(max(a, b)), slack)
}

// sliceObjection is why a sliced sample was not the job that a whole one is, or "".
func sliceObjection(whole, sliced Usage, err error) string {
	if err != nil {
		return err.Error()
	}
	if !near(sliced.PagesRead, whole.PagesRead, fewPagesPerSecond*whole.Time().Seconds()) {
		return fmt.Sprintf("read %d pages into shared buffers beside the others, and %d alone",
			sliced.PagesRead, whole.PagesRead)
	}
	return sliced.objection()
}

// checkSlices follows each block.
func (p *pass) checkSlices() {
	for _, g := range p.groups {
		for _, r := range g.others {
			if !g.sliced {
				break
			}
			if reason := p.bias(r); reason != "" {
				p.fallBack(g, reason)
			}
		}
	}
}

// bias says how slicing was seen to change a result's ratio, or is "". It also notes an unlike time.
func (p *pass) bias(r *result) string {
	base := r.group.base.key
	own, bases := stats.Shared(p.timings.Samples[r.key], p.timings.Samples[base])
	if len(own) > 0 && math.Abs(math.Log(medianRatio(own, bases))) > likeness {
		r.group.alike = false // as when they read the same pages in another order
	}
	if change, clear := stats.SliceEffect(own, bases); clear {
		return fmt.Sprintf("shorter turns moved the ratio of %s to %s by %+.1f%%, "+
			"as when each evicts the other from the CPU's caches", r.key, base, 100*(change-1))
	}
	wholeOwn, wholeBases := stats.Shared(p.timings.Whole[r.key], p.timings.Whole[base])
	if change, clear := stats.AgainstWhole(own, bases, wholeOwn, wholeBases); clear {
		return fmt.Sprintf("taking turns moved the ratio of %s to %s by %+.1f%% from that of whole samples",
			r.key, base, 100*(change-1))
	}
	return ""
}
