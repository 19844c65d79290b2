package timing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"splab/lab/internal/record"
)

// turn is one group's part of a block.
type turn struct {
	*pass
	group *group
	// first has the numbers of the block, its layout and its first round.
	first record.Sample
	// began is when the group's part of the block did, and opened when its first connection was asked for.
	began, opened time.Duration
	// seed is the same for all members, so that they draw the same random values.
	seed uint64
	// present are the members that take part, and sizes has the executions of a usual sample of each.
	present []*result
	sizes   map[*result]float64
	// paces and connections are also those of the members that are present.
	paces       map[*result]Pace
	connections map[*result]Connection
	// needLeadIn are the members whose samples have one even if they are a single execution.
	needLeadIn map[*result]bool
	// rounds has, for each round, how each member's sample began.
	rounds []map[*result]start
	// last is the member that has taken the latest sample, or nil.
	last *result
}

// start is the time in the pass at which a sample began, and whether another result had just run.
type start struct {
	at         time.Duration
	afterOther bool
}

// take opens the connections, takes the rounds, and closes the connections again.
func (t *turn) take(ctx context.Context) error {
	t.opened = t.elapsed()
	t.seed = t.rng.Uint64()
	t.present = t.admit(t.group)
	if len(t.present) == 0 {
		return nil
	}
	t.connections = map[*result]Connection{}
	t.paces = map[*result]Pace{}
	t.needLeadIn = map[*result]bool{}
	for _, r := range shuffled(t.rng, t.present) {
		began := t.elapsed()
		connection, err := r.Refined.Open(ctx, t.seed)
		if err != nil {
			return naming(r, err)
		}
		defer connection.Close()
		t.connections[r] = connection
		r.spent += t.elapsed() - began
	}
	err := t.takeRounds(ctx)
	if _, isMisfit := errors.AsType[*Misfit](err); isMisfit {
		return err
	}
	return cmp.Or(err, t.keep(ctx))
}

func naming(r *result, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.Key, err)
}

func (t *turn) takeRounds(ctx context.Context) error {
	// The first sample's worth of executions is not timed. It ends the warm-up, and shows the true pace.
	t.size()
	for _, r := range t.present {
		began := t.elapsed()
		if err := t.connections[r].Run(ctx, Burst{LeadIn: int(t.sizes[r])}); err != nil {
			return naming(r, err)
		}
		r.spent += t.elapsed() - began
	}
	t.size()
	// A turn ends by what its rounds should cost, and only at worst by what they do cost. Otherwise a rare
	// cost would tend to end it, and so never to fall in a warm-up. Its length varies for the same reason.
	length := time.Duration(t.vary() * float64(t.Goal.shorten(t, t.length())))
	planned := t.elapsed() - t.began
	earliestEnd := t.earliestEnd()
	costs := map[*result]time.Duration{}
	for _, r := range t.present {
		costs[r] = t.sampleCost(r)
	}
	for staying := t.present; len(staying) > 0; staying = t.group.staying(staying) {
		if err := t.round(ctx, staying); err != nil {
			return err
		}
		if len(t.rounds) == 1 { // A warm-up of one execution may have given the pace of a cold backend.
			t.size()
		}
		if t.AfterRound != nil {
			t.AfterRound(t.elapsed(), t.left(t))
		}
		var cost time.Duration
		for _, r := range staying {
			cost += costs[r]
		}
		planned += cost
		isLate := t.elapsed()-t.began > 2*length || t.elapsed() > t.Budget+length/2
		if (planned+cost/2 >= length || isLate) && t.elapsed() >= earliestEnd {
			break
		}
	}
	return nil
}

// vary gives a random factor near 1.
func (t *turn) vary() float64 { return 0.75 + t.rng.Float64()/2 }

// sampleCost is the time that a member's samples have taken in earlier turns, or else should take.
func (t *turn) sampleCost(r *result) time.Duration {
	if r.rounds > 0 {
		return r.sampling / time.Duration(r.rounds)
	}
	burst := t.burst(r, 1)
	return time.Duration(burst.LeadIn+burst.Timed) * t.paces[r].Execution
}

// To keep in step, a sample may take up to longestInStep times its proper length, or shortestInStep of it.
// Results whose times are further apart than that allows do not keep in step.
const longestInStep, shortestInStep = 5, 0.25

// size sets the number of executions in each member's samples.
func (t *turn) size() {
	t.sizes = map[*result]float64{}
	least, most := math.Inf(1), 0.0
	for _, r := range t.present {
		pace := t.connections[r].Pace()
		// A rare cost in the first round must not shrink the other samples, among which it would then weigh
		// too much.
		if len(t.rounds) > 0 {
			pace.Execution = min(pace.Execution, t.paces[r].Execution)
		}
		t.paces[r] = pace
		r.pace = pace.Execution
	}
	for _, r := range t.present {
		var pace Pace
		pace, t.needLeadIn[r] = t.allowForRefill(r, t.paces[r])
		t.sizes[r] = float64(pace.Sample) / float64(max(1, pace.Execution))
		least, most = min(least, t.sizes[r]), max(most, t.sizes[r])
	}
	for _, r := range t.present {
		if r.InStep {
			t.sizes[r] = max(min(most, longestInStep*least), shortestInStep*t.sizes[r])
		}
	}
}

// leadInShare is a burst's lead-in, as a share of its timed executions.
const leadInShare = 0.2

// burst is a sample of so many times the usual size.
func (t *turn) burst(r *result, factor float64) Burst {
	size := factor * t.sizes[r]
	if t.needLeadIn[r] { // The number of timed executions must still vary, here between one and two.
		size = max(size, factor*1.5)
		return Burst{LeadIn: max(1, int(math.Round(leadInShare*size))), Timed: int(math.Round(size))}
	}
	return Burst{LeadIn: int(math.Round(leadInShare * size)), Timed: max(1, int(math.Round(size)))}
}

// round varies the size of its samples, so that no cost which recurs can keep falling in a lead-in.
func (t *turn) round(ctx context.Context, members []*result) error {
	factor := t.vary()
	began := map[*result]start{}
	for together := range slices.Chunk(shuffled(t.rng, members), t.atOnce(members)) {
		at := t.elapsed()
		if err := t.runTogether(ctx, together, factor); err != nil {
			return err
		}
		for _, r := range together {
			began[r] = start{at: at, afterOther: t.last != nil && t.last != r}
			t.last = r
			cost := (t.elapsed() - at) / time.Duration(len(together))
			r.spent += cost
			r.sampling += cost
			r.rounds++
		}
	}
	t.rounds = append(t.rounds, began)
	return nil
}

// keep takes the rounds in which every member that ran has a time. A member's rounds are the first ones,
// as one that leaves a turn does not come back.
func (t *turn) keep(ctx context.Context) error {
	measured := map[*result][]Measured{}
	for _, r := range t.present {
		var err error
		if measured[r], err = t.connections[r].Samples(ctx); err != nil {
			return naming(r, err)
		}
	}
	round := t.first.Round
	for i, began := range t.rounds {
		members := slices.DeleteFunc(slices.Clone(t.present), func(r *result) bool {
			_, ran := began[r]
			return !ran
		})
		if slices.ContainsFunc(members, func(r *result) bool { return measured[r][i].Executions == 0 }) {
			continue
		}
		for _, r := range members {
			if len(t.samplesOf(r)) == 0 {
				r.blocks++
				r.latest = t
			}
			sample := t.sample(measured[r][i], began[r].at)
			sample.Round = round
			r.timed.Samples = append(r.timed.Samples, sample)
			r.measured = append(r.measured, measured[r][i])
			if refill := measured[r][i].Refill; refill != nil && began[r].afterOther {
				r.refills = append(r.refills, *refill)
			}
		}
		round++
		t.timing.Rounds = max(t.timing.Rounds, round)
		t.timing.Blocks = t.first.Block + 1
	}
	return nil
}

func (t *turn) sample(m Measured, at time.Duration) record.Sample {
	sample := t.first
	sample.At = float64(at.Round(time.Microsecond).Microseconds()) / 1e6
	sample.Ns = int64(math.Round(float64(m.Took) / m.Executions))
	sample.Executions = math.Round(m.Executions*1000) / 1000
	return sample
}

// samplesOf gives those that a member has from this turn.
func (t *turn) samplesOf(r *result) []record.Sample {
	from, _ := slices.BinarySearchFunc(r.timed.Samples, t.first.Block, func(s record.Sample, block int) int {
		return s.Block - block
	})
	return r.timed.Samples[from:]
}
