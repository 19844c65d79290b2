package profiler

import (
	"context"
	"time"

	"splab/lab/internal/measure"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// basePeriod is about 1 kHz. It divides no scheduler tick, so that samples
	// do not keep step with the kernel's own work.
	basePeriod = 1009 * time.Microsecond
	// maxSamples bounds a recording's size: a long one is sampled more slowly.
	maxSamples = 12000

	// A job whose data soon runs out is sampled more often, for so many stacks. It has no profile if even
	// that gives fewer than fewestStacks.
	wantedStacks   = 300
	shortestPeriod = 103 * time.Microsecond
	fewestStacks   = 40

	// One backend cannot show how backends differ, and two show it poorly.
	minBackends   = 2
	usualBackends = 4
	maxBackends   = 6
	// maxCopies is for backends that use up their data. All hold their own copy at once.
	maxCopies = 24
	// copyPatience is how long copies are made, whatever the budget, for a job that might get no profile.
	copyPatience = 5 * time.Second
)

// job is the backends of one recording, and the time that they share.
type job struct {
	host     host.Host
	backends []measure.Backend
	budget   time.Duration
	warmUp   time.Duration // of all backends; each ran at least one sample
	// usesUpData is set if each backend's data serves only so many executions. supply is then the time that
	// all of those take, or zero if that is not known.
	usesUpData bool
	supply     time.Duration
	hasProbe   bool // which can follow the backends through their SQL
}

// newJob opens backends: more than the least while warming them costs little
// beside the budget.
func newJob(
	ctx context.Context, host host.Host, open measure.Opener, budget, execution time.Duration,
) (*job, error) {
	j := &job{host: host, budget: budget}
	start := time.Now()
	for j.wantsAnother() {
		backend, err := open(ctx)
		if err != nil {
			j.close()
			return nil, err
		}
		j.backends = append(j.backends, backend)
		j.warmUp = time.Since(start)
		if j.usesUpData = backend.Room() != measure.Unlimited; j.usesUpData {
			j.supply += time.Duration(backend.Room()) * execution
		}
	}
	return j, nil
}

func (j *job) wantsAnother() bool {
	switch n := len(j.backends); {
	case n < minBackends:
		return true
	case j.mayBeThin() && n < maxCopies && j.warmUp < copyPatience:
		return true
	case n < usualBackends:
		return j.warmUp < j.budget
	case j.usesUpData && j.supply < j.budget:
		return n < maxCopies && j.warmUp < j.budget/2
	default:
		return n < maxBackends && j.warmUp < j.budget/4
	}
}

// mayBeThin reports whether the data may run out before there are enough stacks for a profile, although
// more copies could give those. It allows for executions that are three times as quick as expected.
func (j *job) mayBeThin() bool {
	const least = fewestStacks * shortestPeriod
	return j.usesUpData && j.supply < 3*least && j.supply/time.Duration(len(j.backends))*maxCopies >= least
}

// TimeFor is about how long a recording takes to get so many stacks.
func TimeFor(stacks int) time.Duration { return time.Duration(stacks) * basePeriod }

// Forecast is about how long a recording takes, given the times of a backend's warm-up and of a sample.
func Forecast(budget, warmUp, sample time.Duration) time.Duration {
	backends := min(max(minBackends, budget/max(warmUp, 1)+1), usualBackends)
	recording := max(budget, backends*sample)
	// Starting a sampler takes a moment, and reading its stacks a part of the time that they cover.
	return backends*warmUp + 300*time.Millisecond + recording + recording/6
}

func (j *job) close() {
	for _, backend := range j.backends {
		backend.Close()
	}
}

// period is the time between stacks: usual, or a multiple for a long job, or less for a short one.
func (j *job) period(usual time.Duration) time.Duration {
	if short := j.supply / wantedStacks; short > 0 && short < usual {
		return max(short, shortestPeriod)
	}
	return usual * (1 + max(j.budget, j.warmUp)/(maxSamples*usual))
}

// roundTrip times requests that ask for nothing. The quickest is free of a busy
// machine's delays, and the mean shows them.
func (j *job) roundTrip(ctx context.Context) (quickest, mean time.Duration, err error) {
	const trips = 200
	sync, err := wire.Encode(&pgproto3.Sync{})
	if err != nil {
		return 0, 0, err
	}
	quickest = handover
	for range trips {
		played, err := j.backends[0].Conn().Play(ctx, []wire.Request{sync})
		if err != nil {
			return 0, 0, err
		}
		quickest = min(quickest, played.Took)
		mean += played.Took / trips
	}
	return quickest, mean, nil
}

// gate opens the window in which a backend is observed, and closes it.
type gate interface {
	open(ctx context.Context, conn *wire.Conn) error
	close(ctx context.Context, conn *wire.Conn) (usage, error)
}

// repeat runs samples on one backend for its part of the budget, each inside
// the gate. The caller fills in what was seen.
func (j *job) repeat(ctx context.Context, backend measure.Backend, g gate) ([]run, error) {
	var runs []run
	conn := backend.Conn()
	start := time.Now()
	for {
		if err := backend.Reset(ctx); err != nil {
			return nil, err
		}
		if err := g.open(ctx, conn); err != nil {
			return nil, err
		}
		before := conn.Requests()
		took, err := backend.Run(ctx)
		if err != nil {
			return nil, err
		}
		x := run{took: took, executions: backend.Executions(), requests: conn.Requests() - before}
		if x.usage, err = g.close(ctx, conn); err != nil {
			return nil, err
		}
		runs = append(runs, x)
		if err := backend.Finish(ctx); err != nil {
			return nil, err
		}
		// Stop at the whole number of runs that comes nearest.
		spent := time.Since(start)
		if measure.IsSpent(backend) ||
			spent+spent/time.Duration(2*len(runs)) >= j.budget/time.Duration(len(j.backends)) {
			return runs, nil
		}
	}
}
