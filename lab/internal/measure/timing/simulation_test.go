package timing_test

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

// simulation is a machine with a fake clock. Its speed wanders, spells of slowness come and go, and each
// backend has its own luck.
type simulation struct {
	rng  *rand.Rand
	jobs []*job
	now  time.Time
	// drift is the logarithm of the machine's slowness, and spell is when the present slow spell ends.
	drift float64
	spell time.Time
	// open counts the connections that are, and samples those that were taken. The one numbered failAt fails.
	open, samples, failAt int
	last                  *job // which had the CPU's caches last
	choices               recipe.Choices
	// warmUp is the time that a backend's executions after the first may take to settle its plans.
	warmUp time.Duration
	// inPairs compares each second job with the one before it, as a survey does.
	inPairs bool

	// restartSpread is the deviation of a luck that lasts until a server restarts, if it does.
	restartSpread float64
	restarts      bool
	layouts       int
	layout        int
}

// state is all that the time of an execution may depend on.
type state struct {
	// onBackend and onData count the executions that those have had.
	onBackend, onData int
	pinned            bool
	// inARow counts the executions since another job ran.
	inARow int
	// amongOthers is set if another job's connection is open.
	amongOthers bool
}

// job is a result on a server of its own.
type job struct {
	key   record.Key
	cost  func(state) time.Duration
	facts recipe.Facts
	// runsOutAt is the number of executions for which it has work, or zero for any.
	runsOutAt int
	// age is that of the data on which it goes on, and oldest is the greatest of any data in this pass.
	age, oldest int
	serverLuck  float64
	// layoutLuck lasts for ever.
	layoutLuck []float64
}

var errPlanted = errors.New("planted")

func simulate(seed int64, costs ...time.Duration) *simulation {
	s := &simulation{rng: rand.New(rand.NewPCG(uint64(seed), 9)), warmUp: 5 * ms}
	for i, cost := range costs {
		s.jobs = append(s.jobs, &job{
			key: key(i), cost: func(state) time.Duration { return cost }, layoutLuck: []float64{0},
			facts: recipe.Facts{Execution: cost},
		})
	}
	return s
}

func key(index int) record.Key { return record.Key{Variant: string(rune('a' + index))} }

// onServers gives lucks as large as those measured on real ones.
func (s *simulation) onServers(restarts bool, layouts int, layoutSpread float64) {
	s.restarts = restarts
	s.restartSpread = 0.012
	s.layouts = layouts
	for _, j := range s.jobs {
		j.serverLuck = s.restartSpread * s.rng.NormFloat64()
		j.layoutLuck = nil
		for range layouts {
			j.layoutLuck = append(j.layoutLuck, layoutSpread*s.rng.NormFloat64())
		}
	}
}

func (s *simulation) renew(context.Context, bool) (int, error) {
	if s.restarts {
		s.now = s.now.Add(150 * time.Millisecond)
		for _, j := range s.jobs {
			j.serverLuck = s.restartSpread * s.rng.NormFloat64()
		}
	}
	if s.layouts > 1 {
		s.layout = s.layout%s.layouts + 1
	}
	return s.layout, nil
}

func (s *simulation) groupOf(j *job) []*job {
	if !s.inPairs {
		return s.jobs
	}
	first := slices.Index(s.jobs, j) / 2 * 2
	return s.jobs[first : first+2]
}

func (s *simulation) decide(j *job) recipe.Recipe {
	var facts []recipe.Facts
	for _, member := range s.groupOf(j) {
		facts = append(facts, member.facts)
	}
	return recipe.Decide(s.choices, facts)
}

// time runs passes as a session does, until no recipe changes.
func (s *simulation) time(ctx context.Context, schedule timing.Schedule) (all record.Timings, err error) {
	schedule.Now = func() time.Time { return s.now }
	schedule.Renew = s.renew
	schedule.ShortBlocks = s.restarts
	for next := s.jobs; len(next) > 0 && err == nil; {
		var jobs []timing.Job
		recipes := map[*job]recipe.Recipe{}
		schedule.Contrasts = nil
		for _, j := range next {
			j.age, j.oldest = 0, 0
			recipes[j] = s.decide(j)
			jobs = append(jobs, s.timingJob(j, recipes[j]))
			if base := s.groupOf(j)[0]; base != j {
				schedule.Contrasts = append(schedule.Contrasts, record.Contrast{Base: base.key, New: j.key})
			}
		}
		next = nil
		schedule.Revise = func(misfit timing.Misfit) bool {
			j := s.jobs[slices.IndexFunc(s.jobs, func(j *job) bool { return j.key == misfit.Key })]
			j.facts = j.facts.With(misfit)
			if s.decide(j).Equal(recipes[j]) {
				return false
			}
			next = append(next, s.groupOf(j)...)
			return true
		}
		var timings record.Timings
		timings, err = timing.Rounds(ctx, jobs, schedule)
		all = all.Then(timings)
	}
	return all, err
}

func (s *simulation) timingJob(j *job, how recipe.Recipe) timing.Job {
	timed := timing.Job{
		Key: j.key, Refined: runner{s, j, how}, Plain: runner{s, j, how.Plain()}, InStep: how.InStep,
		Lifetime: how.Lifetime,
	}
	if j.facts.Writes && how.Lifetime == 0 {
		how.Lifetime = math.MaxInt
		timed.Fresh = runner{s, j, how}
	}
	if j.facts.Writes {
		timed.CheckWork = func(context.Context) (*record.Unsteady, error) {
			if j.runsOutAt == 0 || j.oldest <= j.runsOutAt {
				return nil, nil
			}
			return &record.Unsteady{Vanishes: true}, nil
		}
	}
	return timed
}

type runner struct {
	*simulation
	job *job
	how recipe.Recipe
}

type connection struct {
	runner
	state state
	// age is that of its data, and luck that of its backend.
	age      *int
	luck     float64
	pace     time.Duration
	measured []timing.Measured
}

func (r runner) Open(context.Context, uint64) (timing.Connection, error) {
	r.open++
	c := &connection{runner: r, age: &r.job.age}
	c.connect()
	return c, nil
}

// connect gives the connection a new backend, and new data if its recipe says so.
func (c *connection) connect() {
	c.now = c.now.Add(3 * time.Millisecond)
	if c.how.Lifetime > 0 {
		c.now = c.now.Add(100 * time.Millisecond)
		c.age = new(int)
	}
	c.state = state{pinned: c.how.Pinned}
	c.luck = 0.015*c.rng.NormFloat64() + c.job.serverLuck + c.job.layoutLuck[max(0, c.layout-1)]
	c.pace = 100*time.Millisecond + c.job.facts.Execution
	if c.how.Lifetime == 1 {
		if c.how.Rehearse {
			c.state.onBackend = 6
		}
		return
	}
	for began := c.now; c.state.onBackend == 0 || c.state.onBackend < 6 && c.now.Sub(began) < c.warmUp; {
		c.pace = c.execute()
	}
}

func (c *connection) execute() time.Duration {
	c.state.onData = *c.age
	if c.last != c.job {
		c.state.inARow = 0
	}
	c.state.amongOthers = c.open > 1
	took := float64(c.job.cost(c.state)) * math.Exp(c.luck+c.drift)
	if c.now.Before(c.spell) {
		took *= 1.3
	}
	c.last = c.job
	c.state.onBackend++
	c.state.inARow++
	*c.age++
	c.job.oldest = max(c.job.oldest, *c.age)
	c.now = c.now.Add(time.Duration(took))
	return time.Duration(took)
}

func (c *connection) Pace() timing.Pace {
	switch {
	case c.how.Lifetime == 1:
		return timing.Pace{Execution: c.pace}
	case c.choices.Pgbench && !c.how.Paused:
		return timing.Pace{Execution: c.pace, Sample: 200 * time.Millisecond}
	}
	return timing.Pace{Execution: c.pace, Sample: cmp.Or(c.how.Sample, 20*ms), TimesEach: !c.choices.Pgbench}
}

func (c *connection) Run(_ context.Context, burst timing.Burst) error {
	c.drift = 0.998*c.drift + 0.005*c.rng.NormFloat64()
	if c.rng.Float64() < 0.01 {
		c.spell = c.now.Add(time.Duration(c.rng.ExpFloat64() * float64(200*time.Millisecond)))
	}
	if c.choices.Pgbench && !c.how.Paused && c.how.Lifetime == 0 {
		c.connect() // Each sample has a pgbench of its own.
	}
	sample := timing.Measured{Executions: float64(burst.Timed), Age: *c.age}
	var times []time.Duration
	for range burst.LeadIn + burst.Timed {
		if c.how.Lifetime > 0 && *c.age >= c.how.Lifetime {
			c.connect()
		}
		times = append(times, c.execute())
	}
	if burst.Timed == 0 {
		return nil
	}
	if c.samples++; c.samples == c.failAt {
		return errPlanted
	}
	sample.Took = stats.Sum(times[burst.LeadIn:])
	if c.how.Lifetime != 1 {
		c.pace = sample.Took / time.Duration(burst.Timed)
	}
	sample.NoteTimes(times[:burst.LeadIn], times[burst.LeadIn:])
	c.measured = append(c.measured, sample)
	return nil
}

func (c *connection) Samples(context.Context) ([]timing.Measured, error) { return c.measured, nil }
func (c *connection) Close()                                             { c.open-- }

// ratioOf is that of the second job to the first.
func ratioOf(timings record.Timings) record.Estimate {
	return *stats.Ratio(timings.Of[key(1)].Samples, timings.Of[key(0)].Samples)
}
