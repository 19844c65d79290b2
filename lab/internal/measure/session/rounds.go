package session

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
	// Size is the number of results.
	Size() int
	// Renew readies the servers for a block.
	Renew(ctx context.Context) error
	// Open starts a fresh backend for the result at that index.
	Open(ctx context.Context, result int, seed uint64) (Timer, error)
}

// Schedule says how long to measure.
type Schedule struct {
	Budget time.Duration
	Seed   int64
	Now    func() time.Time
	// AfterRound and AfterBlock, which may be nil, see the samples so far.
	// AfterBlock stops the pass by returning true: it is precise enough.
	AfterRound func(elapsed time.Duration)
	AfterBlock func(*Samples) (precise bool)
}

// Samples are those of the finished rounds.
type Samples struct {
	Timing record.Timing
	Of     [][]record.Sample // by result
}

const (
	// fewestBlocks is run whatever the budget, so that there is an interval.
	fewestBlocks = 3
	// wantedBlocks makes blocks shorter when the budget is tight, since the
	// interval's width rests on their number.
	wantedBlocks = 12
	usualRounds  = 5
	mostRounds   = 99
)

// Rounds times bench until the budget is spent or the results are precise
// enough. It returns the finished rounds even with an error.
func Rounds(ctx context.Context, bench Bench, schedule Schedule) (*Samples, error) {
	p := pass{Schedule: schedule, bench: bench, start: schedule.Now(), rng: rand.New(rand.NewPCG(uint64(schedule.Seed), 2))}
	p.samples.Of = make([][]record.Sample, bench.Size())
	for block := 0; ; block++ {
		err := p.block(ctx, block)
		p.samples.Timing.Seconds = p.elapsed().Seconds()
		if err != nil {
			return &p.samples, err
		}
		precise := p.AfterBlock != nil && p.AfterBlock(&p.samples)
		// Another block is run if at least half of it fits.
		switch blocks := time.Duration(block + 1); {
		case blocks < fewestBlocks:
		case precise:
			p.samples.Timing.StoppedBy = "precision"
			return &p.samples, nil
		case p.elapsed()+p.elapsed()/blocks/2 >= p.Budget:
			p.samples.Timing.StoppedBy = "budget"
			return &p.samples, nil
		}
	}
}

type pass struct {
	Schedule
	bench   Bench
	rng     *rand.Rand
	start   time.Time
	samples Samples
	// opening and sampling are the time spent on each, which sets a block's length.
	opening, sampling time.Duration
}

func (p *pass) elapsed() time.Duration { return p.Now().Sub(p.start) }

func (p *pass) block(ctx context.Context, block int) error {
	began := p.elapsed()
	if err := p.bench.Renew(ctx); err != nil {
		return err
	}
	timers := make([]Timer, p.bench.Size())
	for _, i := range p.rng.Perm(len(timers)) {
		timer, err := p.bench.Open(ctx, i, p.rng.Uint64())
		if err != nil {
			return err
		}
		defer timer.Close()
		timers[i] = timer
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
	round := max(p.sampling.Seconds()/float64(p.samples.Timing.Rounds), 1e-9)
	wanted := min(max(usualRounds, 2*open/round), mostRounds)
	affordable := (p.Budget.Seconds()/wantedBlocks - open) / round
	// However tight the budget, timing should get as long as opening took.
	worthOpening := min(open/round, (p.Budget.Seconds()/fewestBlocks-open)/round)
	return int(max(1, min(wanted, max(affordable, worthOpening))))
}

func (p *pass) round(ctx context.Context, block int, timers []Timer) error {
	began := p.elapsed()
	taken := make([]record.Sample, len(timers))
	for _, i := range p.rng.Perm(len(timers)) {
		at := p.elapsed().Round(time.Microsecond)
		took, err := timers[i].Time(ctx)
		if err != nil {
			return err
		}
		taken[i] = record.Sample{Block: block, Round: p.samples.Timing.Rounds, At: float64(at.Microseconds()) / 1e6, Ns: took.Nanoseconds()}
	}
	for i, sample := range taken {
		p.samples.Of[i] = append(p.samples.Of[i], sample)
	}
	p.samples.Timing.Rounds++
	p.samples.Timing.Blocks = block + 1
	p.sampling += p.elapsed() - began
	if p.AfterRound != nil {
		p.AfterRound(p.elapsed())
	}
	return nil
}
