// Package timing takes samples in paired rounds.
//
// A round takes one sample of each result, in random order, so that whatever the
// machine is doing strikes them all alike. A block is a few rounds on one set of
// backends. Each backend has its own luck in memory, which only a new one changes,
// so blocks are what is independent, and their number sets the precision.
//
//	rounds.go   blocks and rounds
//	budget.go   how long a block is, and when the pass ends
//	share.go    which results sit out a block, so that the time goes where it is needed
//	slicer.go   long samples that take turns on the CPU; slicechecks.go checks that
//	primer.go   short samples that depend on what ran before
//	loads.go    blocks and rounds of results that pgbench runs
//
// The clock and the backends are injected, so that tests can simulate a machine.
// docs/method.md gives the reasons for this design.
package timing

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"splab/lab/internal/record"
)

// Timer is a warmed backend that takes samples of one result.
type Timer interface {
	Time(ctx context.Context) (time.Duration, error)
	Close()
}

// Bench is what Rounds measures.
type Bench interface {
	Keys() []record.Key
	// Renew readies the servers for a block, and returns its link layout, or 0.
	Renew(ctx context.Context) (layout int, err error)
	// Open starts a fresh backend for a result. It is a Slicer if the result may be sliced.
	Open(ctx context.Context, key record.Key, seed uint64) (Timer, error)
	// Repeatable reports whether a result's second sample in a row is as good as the first.
	Repeatable(key record.Key) bool
	// Unsliceable says why a result with long samples gets no Slicer, as words that
	// follow its name. It is empty for any other.
	Unsliceable(key record.Key) string
	// Diagnostics are the doubts about the blocks that have ended.
	Diagnostics() []record.Diagnostic
}

// Schedule says what to compare, and for how long.
type Schedule struct {
	Budget time.Duration
	Seed   int64
	Now    func() time.Time
	// Restarts says that Renew restarts servers.
	Restarts bool
	// AfterRound is told how long the pass has taken, and how much longer it will. It may be nil.
	AfterRound func(elapsed, left time.Duration)
	Watch
}

// Watch is what the pass needs of the analysis.
type Watch struct {
	Contrasts []record.Contrast
	// Checkpoint is called every few seconds, between blocks. It may be nil.
	Checkpoint func(record.Timings)
	// Imprecise lists the results that need more samples. The others sit out, and the
	// pass ends when there are none. It is nil if no precision was asked for.
	Imprecise func(record.Timings) []record.Key
}

// checkpointEvery bounds what kill -9 can lose.
const checkpointEvery = 2 * time.Second

// Rounds times bench until the budget is spent or the results are precise
// enough. It returns the finished rounds even with an error.
func Rounds(ctx context.Context, bench Bench, schedule Schedule) (record.Timings, error) {
	p := newPass(bench.Keys(), schedule)
	p.bench = bench
	for _, r := range p.results {
		if len(p.results) == 1 || !bench.Repeatable(r.key) {
			p.primer.twice[r.key] = false
		}
	}
	err := p.run(ctx)
	p.primer.decide(&p.timings)
	return p.timings, err
}

func newPass(keys []record.Key, schedule Schedule) *pass {
	p := &pass{
		Schedule: schedule,
		rng:      rand.New(rand.NewPCG(uint64(schedule.Seed), 2)),
		start:    schedule.Now(),
		timings: record.Timings{
			Samples:   map[record.Key][]record.Sample{},
			Whole:     map[record.Key][]record.Sample{},
			NotSliced: map[record.Key]string{},
			Rationed:  map[record.Key]bool{},
		},
		nextCheck: fewestToStop,
		primer:    primer{twice: map[record.Key]bool{}, pairs: map[record.Key]map[int]pair{}},
	}
	p.results, p.groups = arrange(keys, schedule.Contrasts)
	return p
}

type pass struct {
	Schedule
	bench   Bench
	results []*result
	groups  []*group
	rng     *rand.Rand
	start   time.Time
	timings record.Timings
	primer  primer
	last    *result // whose backend ran last

	// The numbers of the next block and round. Timing counts only those that have samples.
	nextBlock, nextRound int
	renewing             spending
	nextCheckpoint       time.Duration
	nextCheck            int // of the precision, in blocks
}

func (p *pass) elapsed() time.Duration { return p.Now().Sub(p.start) }

func (p *pass) run(ctx context.Context) error {
	timing := &p.timings.Timing
	for timing.StoppedBy == "" {
		err := p.block(ctx)
		timing.Seconds = p.elapsed().Seconds()
		p.timings.Diagnostics = p.bench.Diagnostics()
		if err != nil {
			return err
		}
		p.checkSlices()
		p.checkpoint()
		timing.StoppedBy = p.reasonToStop()
	}
	return nil
}

func (p *pass) checkpoint() {
	if p.Checkpoint != nil && p.elapsed() >= p.nextCheckpoint {
		p.Checkpoint(p.timings)
		p.nextCheckpoint = p.elapsed() + checkpointEvery
	}
}

// block is one set of backends.
type block struct {
	number, layout int
	// present are the results of the next round.
	present []*result
	timers  map[*result]Timer
}

// sample is one that begins at that time, and has no time of its own yet.
func (b *block) sample(round int, at time.Duration) record.Sample {
	return record.Sample{
		Block:  b.number,
		Round:  round,
		At:     float64(at.Round(time.Microsecond).Microseconds()) / 1e6,
		Layout: b.layout,
	}
}

func (p *pass) block(ctx context.Context) (err error) {
	b := &block{number: p.nextBlock, present: p.admit(), timers: map[*result]Timer{}}
	began := p.elapsed()
	if b.layout, err = p.bench.Renew(ctx); err != nil {
		return err
	}
	p.renewing.add(p.elapsed() - began)
	for _, r := range shuffled(p.rng, b.present) {
		began := p.elapsed()
		timer, err := p.bench.Open(ctx, r.key, p.rng.Uint64())
		if err != nil {
			return err
		}
		defer timer.Close()
		b.timers[r] = timer
		p.last = r
		r.opening.add(p.elapsed() - began)
	}
	p.chooseSlices(b)
	return p.rounds(ctx, b)
}

func (p *pass) rounds(ctx context.Context, b *block) error {
	for done := 0; done == 0 || done < p.blockLength(b.present); done++ {
		err := p.round(ctx, b)
		if errors.Is(err, errSpoiled) {
			return nil
		}
		if err != nil {
			return err
		}
		if done == 0 {
			p.ration()
			b.present = p.staying(b.present)
		}
		if p.AfterRound != nil {
			p.AfterRound(p.elapsed(), p.left())
		}
	}
	return nil
}

// round keeps its samples only once it has them all.
func (p *pass) round(ctx context.Context, b *block) error {
	timing := &p.timings.Timing
	taken := make(map[*result]record.Sample, len(b.present))
	for _, together := range p.order(b.present) {
		sample := b.sample(p.nextRound, p.elapsed())
		take := p.takeWhole
		if g := together[0].group; g.sliced {
			take = p.takeSliced
			sample.SliceNs = g.slice.Nanoseconds()
		}
		times, err := take(ctx, b, together)
		if err != nil {
			return err
		}
		for i, r := range together {
			sample.Ns = times[i].Nanoseconds()
			taken[r] = sample
		}
	}
	for r, sample := range taken {
		r.keep(sample, &p.timings)
	}
	timing.Rounds++
	p.nextRound++
	if p.nextBlock == b.number {
		timing.Blocks++
		p.nextBlock++
	}
	if p.nextRound == trialRounds {
		p.primer.decide(&p.timings)
	}
	return nil
}

// order gives a round's results in the order in which they run: a sliced group at once, and
// any other result alone. Those of a group follow each other, as the machine has then had
// the least time to change between them.
func (p *pass) order(present []*result) [][]*result {
	byGroup := map[*group][]*result{}
	for _, r := range shuffled(p.rng, present) {
		byGroup[r.group] = append(byGroup[r.group], r)
	}
	var order [][]*result
	for _, g := range shuffled(p.rng, p.groups) {
		together := 1
		if g.sliced {
			together = len(present)
		}
		order = slices.AppendSeq(order, slices.Chunk(byGroup[g], together))
	}
	return order
}

func (p *pass) takeWhole(ctx context.Context, b *block, alone []*result) ([]time.Duration, error) {
	r := alone[0]
	began := p.elapsed()
	took, err := p.primed(ctx, r, b.timers[r])
	r.sampling.add(p.elapsed() - began)
	return []time.Duration{took}, err
}

func (p *pass) primed(ctx context.Context, r *result, timer Timer) (time.Duration, error) {
	afterOther := p.last != r
	p.last = r
	first, err := timer.Time(ctx)
	if err != nil || !p.primer.again(r.key, first) {
		return first, err
	}
	second, err := timer.Time(ctx)
	if err == nil {
		p.primer.note(r.key, p.nextRound, pair{
			first: first, second: second, afterOther: afterOther,
		})
	}
	return second, err
}

func shuffled[T any](rng *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	rng.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
