package timing

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// simulation is a machine with a fake clock. Its speed wanders, bursts of other
// work come and go, and each backend has its own luck.
type simulation struct {
	rng     *rand.Rand
	costs   []time.Duration
	now     time.Time
	drift   float64   // log of the machine's slowness
	burst   time.Time // when the present burst ends
	open    int
	samples int
	failAt  int // the sample that fails; 0 for none
	doubts  []record.Diagnostic
	// refill is what the first result costs more after the other, which ran last.
	refill time.Duration
	last   record.Key

	servers
	turns
}

// servers gives each result a server of its own. Lucks are logs.
type servers struct {
	// restartSpread is the deviation of a luck that lasts until the server restarts, if it does.
	restartSpread float64
	restarts      bool
	serverLuck    []float64
	// layoutLuck has each layout's, for each result. It lasts for ever.
	layoutLuck [][]float64
	layout     int
}

// turns is how samples behave under the probe. The zero value gives no Slicers.
type turns struct {
	// usage is what a result's sample uses besides the CPU.
	usage func(result int, sliced bool) (Usage, error)
	// eviction is what the second result loses at each turn, and sharing what it gains in all.
	eviction time.Duration
	sharing  float64
	mu       sync.Mutex
}

type simulatedBackend struct {
	*simulation
	key  record.Key
	cost float64
}

var keys = []record.Key{{Variant: "base"}, {Variant: "new"}, {Variant: "c"}, {Variant: "d"}, {Variant: "e"}}

var errPlanted = errors.New("planted")

func simulate(seed int64, costs ...time.Duration) *simulation {
	s := &simulation{rng: rand.New(rand.NewPCG(uint64(seed), 9)), costs: costs}
	s.serverLuck = s.lucks(0)
	s.layoutLuck = [][]float64{s.lucks(0)}
	return s
}

func (s *simulation) lucks(spread float64) []float64 {
	lucks := make([]float64, len(s.costs))
	for i := range lucks {
		lucks[i] = spread * s.rng.NormFloat64()
	}
	return lucks
}

// onServers gives lucks as large as those measured on real ones.
func (s *simulation) onServers(restarts bool, layouts int, layoutSpread float64) {
	s.restarts = restarts
	s.restartSpread = 0.012
	s.serverLuck = s.lucks(s.restartSpread)
	s.layoutLuck = nil
	for range layouts {
		s.layoutLuck = append(s.layoutLuck, s.lucks(layoutSpread))
	}
}

func (s *simulation) schedule(budget time.Duration) Schedule {
	schedule := Schedule{
		Budget: budget, Seed: 7, Now: func() time.Time { return s.now }, Restarts: s.restarts,
	}
	for _, key := range s.Keys()[1:] {
		schedule.Contrasts = append(schedule.Contrasts, record.Contrast{Base: keys[0], New: key})
	}
	return schedule
}

func (s *simulation) Keys() []record.Key { return keys[:len(s.costs)] }

func (s *simulation) Renew(context.Context) (int, error) {
	if s.restarts {
		s.now = s.now.Add(150 * time.Millisecond)
		s.serverLuck = s.lucks(s.restartSpread)
	}
	if len(s.layoutLuck) > 1 {
		s.layout = s.layout%len(s.layoutLuck) + 1
	}
	return s.layout, nil
}

func (s *simulation) Repeatable(record.Key) bool    { return s.failAt == 0 }
func (s *simulation) Unsliceable(record.Key) string { return "" }

func (s *simulation) Diagnostics() []record.Diagnostic { return s.doubts }

func (s *simulation) Open(ctx context.Context, key record.Key, _ uint64) (Timer, error) {
	result := slices.Index(keys, key)
	s.open++
	s.now = s.now.Add(3 * time.Millisecond)
	s.last = key
	luck := 0.015*s.rng.NormFloat64() + s.serverLuck[result] + s.layoutLuck[max(0, s.layout-1)][result]
	backend := simulatedBackend{s, key, float64(s.costs[result]) * math.Exp(luck)}
	if s.usage == nil {
		s.now = s.now.Add(s.costs[result])
		return backend, nil
	}
	slicer := simulatedSlicer{simulatedBackend: backend, result: result}
	slicer.warmUp, _ = s.usage(result, false)
	var err error
	slicer.warmUp.CPU, err = backend.Time(ctx)
	return slicer, err
}

func (b simulatedBackend) Close() { b.open-- }

func (b simulatedBackend) Time(context.Context) (time.Duration, error) {
	b.samples++
	if b.samples == b.failAt {
		return 0, errPlanted
	}
	b.drift = 0.998*b.drift + 0.01*b.rng.NormFloat64()
	if b.rng.Float64() < 0.01 {
		b.burst = b.now.Add(time.Duration(b.rng.ExpFloat64() * float64(200*time.Millisecond)))
	}
	took := b.cost * math.Exp(b.drift+0.01*b.rng.NormFloat64())
	if b.key == keys[0] && b.last != b.key {
		took += float64(b.refill)
	}
	b.last = b.key
	if b.now.Before(b.burst) {
		took *= 1 + b.rng.ExpFloat64()
	}
	b.now = b.now.Add(time.Duration(took))
	return time.Duration(took), nil
}

type simulatedSlicer struct {
	simulatedBackend
	result int
	warmUp Usage
}

func (s simulatedSlicer) WarmUp() Usage { return s.warmUp }

// Slice draws nothing, so that the order of the calls does not matter.
func (s simulatedSlicer) Slice(_ context.Context, window Window) (Usage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	used, err := s.usage(s.result, true)
	took := s.cost * math.Exp(s.drift)
	if s.result == 1 {
		took *= 1 + s.eviction.Seconds()/window.Length.Seconds() - s.sharing
	}
	used.CPU = time.Duration(took)
	s.now = s.now.Add(used.Time())
	return used, err
}

func ratioOf(timings record.Timings) record.Estimate {
	own, bases := stats.Shared(timings.Samples[keys[1]], timings.Samples[keys[0]])
	return stats.AllowForSlices(*stats.Ratio(stats.Times(own, 1), stats.Times(bases, 1)), own, bases)
}
