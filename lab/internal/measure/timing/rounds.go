// Package timing takes samples in paired rounds.
//
// A round takes one sample of every result, in random order, so that whatever the
// machine is doing strikes them all alike. A block is a few rounds on one set of
// backends. Each backend has its own luck in memory, which only a new one changes,
// so blocks are what is independent, and their number sets the precision.
//
// The clock and the backends are injected, so that tests can simulate a machine.
// docs/method.md gives the reasons for the figures here.
package timing

import (
	"context"
	"math/rand/v2"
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
	// Renew readies the servers for a block.
	Renew(ctx context.Context) error
	// Open starts a fresh backend for a result.
	Open(ctx context.Context, key record.Key, seed uint64) (Timer, error)
	// Repeatable reports whether a result's second sample in a row is as good as the first.
	Repeatable(key record.Key) bool
	// Diagnostics are the doubts about the blocks that have ended.
	Diagnostics() []record.Diagnostic
}

// Schedule says how long to measure.
type Schedule struct {
	Budget time.Duration
	Seed   int64
	Now    func() time.Time
	// AfterRound may be nil.
	AfterRound func(elapsed time.Duration)
	Watch
}

// Watch looks at the rounds so far, between blocks. Either function may be nil.
type Watch struct {
	// Checkpoint is called every few seconds.
	Checkpoint func(record.Timings)
	// Precise stops the pass by returning true.
	Precise func(record.Timings) bool
}

const (
	// fewestBlocks is run whatever the budget, so that there is an interval.
	fewestBlocks = 3
	// fewestToStop keeps a few lucky blocks from passing for precision.
	fewestToStop = 10
	// wantedBlocks makes blocks shorter when the budget is tight, since the
	// interval's width rests on their number.
	wantedBlocks = 12
	usualRounds  = 5
	mostRounds   = 99
	// checkpointEvery bounds what kill -9 can lose.
	checkpointEvery = 2 * time.Second
)

// Rounds times bench until the budget is spent or the results are precise
// enough. It returns the finished rounds even with an error.
func Rounds(ctx context.Context, bench Bench, schedule Schedule) (record.Timings, error) {
	p := pass{
		Schedule:  schedule,
		bench:     bench,
		keys:      bench.Keys(),
		rng:       rand.New(rand.NewPCG(uint64(schedule.Seed), 2)),
		start:     schedule.Now(),
		timings:   record.Timings{Samples: map[record.Key][]record.Sample{}},
		nextCheck: fewestToStop,
		primer:    primer{twice: map[record.Key]bool{}, pairs: map[record.Key]map[int]pair{}},
	}
	for _, key := range p.keys {
		if len(p.keys) == 1 || !bench.Repeatable(key) {
			p.primer.twice[key] = false
		}
	}
	err := p.run(ctx)
	p.primer.decide(&p.timings)
	return p.timings, err
}

func (p *pass) run(ctx context.Context) error {
	timing := &p.timings.Timing
	for block := 0; timing.StoppedBy == ""; block++ {
		err := p.block(ctx, block)
		timing.Seconds = p.elapsed().Seconds()
		p.timings.Diagnostics = p.bench.Diagnostics()
		if err != nil {
			return err
		}
		p.checkpoint()
		switch {
		case p.precise():
			timing.StoppedBy = record.ByPrecision
		case p.spent():
			timing.StoppedBy = record.ByBudget
		}
	}
	return nil
}

type pass struct {
	Schedule
	bench   Bench
	keys    []record.Key
	rng     *rand.Rand
	start   time.Time
	timings record.Timings
	primer  primer
	last    record.Key // whose backend ran last
	// opening and sampling are the time spent on each, which sets a block's length.
	opening, sampling time.Duration

	nextCheckpoint time.Duration
	nextCheck      int // of the precision, in blocks
}

func (p *pass) elapsed() time.Duration { return p.Now().Sub(p.start) }

func (p *pass) checkpoint() {
	if p.Checkpoint != nil && p.elapsed() >= p.nextCheckpoint {
		p.Checkpoint(p.timings)
		p.nextCheckpoint = p.elapsed() + checkpointEvery
	}
}

// precise asks after each 5% more blocks, so that asking stays a small part of the work.
func (p *pass) precise() bool {
	blocks := p.timings.Timing.Blocks
	if p.Precise == nil || blocks < p.nextCheck {
		return false
	}
	p.nextCheck = blocks + blocks/20 + 1
	return p.Precise(p.timings)
}

// spent reports whether less than half of another block fits the budget.
func (p *pass) spent() bool {
	blocks := p.timings.Timing.Blocks
	usualBlock := p.elapsed() / time.Duration(blocks)
	return blocks >= fewestBlocks && p.elapsed()+usualBlock/2 >= p.Budget
}

func (p *pass) block(ctx context.Context, block int) error {
	began := p.elapsed()
	if err := p.bench.Renew(ctx); err != nil {
		return err
	}
	timers := map[record.Key]Timer{}
	for _, i := range p.rng.Perm(len(p.keys)) {
		timer, err := p.bench.Open(ctx, p.keys[i], p.rng.Uint64())
		if err != nil {
			return err
		}
		defer timer.Close()
		timers[p.keys[i]] = timer
		p.last = p.keys[i]
	}
	p.opening += p.elapsed() - began
	for round := 0; round == 0 || round < p.blockLength(block+1); round++ {
		if err := p.round(ctx, block, timers); err != nil {
			return err
		}
	}
	return nil
}

// blockLength is a few rounds; more if opening backends would otherwise take
// over a third of the time, and fewer if too few blocks would fit the budget.
func (p *pass) blockLength(blocks int) int {
	open := p.opening.Seconds() / float64(blocks)
	round := max(p.sampling.Seconds()/float64(p.timings.Timing.Rounds), 1e-9)
	wanted := min(max(usualRounds, 2*open/round), mostRounds)
	affordable := (p.Budget.Seconds()/wantedBlocks - open) / round
	// However tight the budget, timing should get as long as opening took.
	worthOpening := min(open/round, (p.Budget.Seconds()/fewestBlocks-open)/round)
	return int(max(1, min(wanted, max(affordable, worthOpening))))
}

func (p *pass) sample(ctx context.Context, key record.Key, timer Timer) (time.Duration, error) {
	afterOther := p.last != key
	p.last = key
	first, err := timer.Time(ctx)
	if err != nil || !p.primer.again(key, first) {
		return first, err
	}
	second, err := timer.Time(ctx)
	if err == nil {
		p.primer.note(key, p.timings.Timing.Rounds, pair{
			first: first, second: second, afterOther: afterOther,
		})
	}
	return second, err
}

// round keeps its samples only once it has them all.
func (p *pass) round(ctx context.Context, block int, timers map[record.Key]Timer) error {
	began := p.elapsed()
	timing := &p.timings.Timing
	taken := make(map[record.Key]record.Sample, len(p.keys))
	for _, i := range p.rng.Perm(len(p.keys)) {
		key := p.keys[i]
		at := float64(p.elapsed().Round(time.Microsecond).Microseconds()) / 1e6
		took, err := p.sample(ctx, key, timers[key])
		if err != nil {
			return err
		}
		taken[key] = record.Sample{Block: block, Round: timing.Rounds, At: at, Ns: took.Nanoseconds()}
	}
	for key, sample := range taken {
		p.timings.Samples[key] = append(p.timings.Samples[key], sample)
	}
	timing.Rounds++
	timing.Blocks = block + 1
	if timing.Rounds == trialRounds {
		p.primer.decide(&p.timings)
	}
	p.sampling += p.elapsed() - began
	if p.AfterRound != nil {
		p.AfterRound(p.elapsed())
	}
	return nil
}
