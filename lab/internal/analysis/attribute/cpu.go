package attribute

import (
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// The least relative margins of a parallel result's CPU time.
const (
	// workersError is for workers that start more slowly under the profiler, and whose ends are not seen.
	workersError = 0.05
	// otherPassError also has the profiler's own time, and the machine's speed in another pass.
	otherPassError = 0.15
)

func (s Source) isParallel() bool { return record.ExecutionOf(s.Profile).Workers > 0 }

// cpuPerWall is how many CPUs a source keeps busy, and the half-width of that figure's 95%
// interval. As a ratio within each backend's recording, it owes nothing to the machine's speed.
func cpuPerWall(source Source) (ratio, margin float64) {
	p := source.Profile
	var cpu, wall, seen float64
	cpus := map[int64]float64{}
	walls := map[int64]float64{}
	for _, s := range p.Sample {
		cpus[backendOf(s)] += weightOf(s, record.CPU.Column(p))
		walls[backendOf(s)] += weightOf(s, record.Wall.Column(p))
		cpu += weightOf(s, record.CPU.Column(p))
		wall += weightOf(s, record.Wall.Column(p))
		seen += weightOf(s, record.Column(p, record.StacksType))
	}
	if wall == 0 {
		return 0, 0
	}
	ratio = cpu / wall
	if k := float64(len(walls)); k > 1 {
		var squares float64
		for backend := range walls {
			squares += square((cpus[backend] - ratio*walls[backend]) / wall)
		}
		margin = stats.TQuantile(len(walls)-1) * math.Sqrt(squares*k/(k-1))
	}
	if source.isParallel() {
		return ratio, max(margin, workersError*ratio)
	}
	return ratio, max(margin, z95*math.Sqrt(noise{n: seen}.sampling(ratio)))
}

// times multiplies an estimate by a factor that has that margin.
func times(e record.Estimate, factor, margin float64) *record.Estimate {
	value := e.Value * factor
	return &record.Estimate{
		Value: value,
		Low:   max(0, value-math.Hypot(factor*(e.Value-e.Low), margin*e.Value)),
		High:  value + math.Hypot(factor*(e.High-e.Value), margin*e.Value),
	}
}

// cpuTime is per unit, in all the source's processes. It is nil if it cannot be known.
func cpuTime(source Source) *record.Estimate {
	if !source.isTimed() || !record.HasBothClocks(source.Profile) || len(source.Profile.Sample) == 0 {
		return nil
	}
	ratio, margin := cpuPerWall(source)
	return narrower(times(*source.NsPerUnit, ratio, margin), clockedCPU(source))
}

// clockedCPU is what the clocks showed under the profiler, or nil. It is the better figure when
// wall time is scattered by how the workers were scheduled, which changes no CPU time.
func clockedCPU(source Source) *record.Estimate {
	times := record.ExecutionOf(source.Profile).SampleCPU
	if len(times) < 2 || source.Units <= 0 || slices.Min(times) <= 0 {
		return nil
	}
	value := stats.Median(times) / source.Units
	scatter := math.Log(slices.Max(times)/slices.Min(times)) / 2
	return around(value, math.Hypot(scatter, otherPassError))
}

// around has that margin on a logarithmic scale.
func around(value, margin float64) *record.Estimate {
	return &record.Estimate{Value: value, Low: value / math.Exp(margin), High: value * math.Exp(margin)}
}

// narrower is a, unless b is there and more precise.
func narrower(a, b *record.Estimate) *record.Estimate {
	if b != nil && relativeError(b) < relativeError(a) {
		return b
	}
	return a
}

// inCPUTime gives two timed sources their CPU times, and turns their ratio into the ratio of those.
func inCPUTime(base, new Source, ratio *record.Estimate) (_, _ Source, _ *record.Estimate) {
	baseCPU := cpuTime(base)
	newCPU := cpuTime(new)
	if ratio != nil {
		b, baseMargin := cpuPerWall(base)
		n, newMargin := cpuPerWall(new)
		paired := math.Hypot(math.Hypot(baseMargin/b, newMargin/n), z95*relativeError(ratio))
		apart := z95 * math.Hypot(relativeError(baseCPU), relativeError(newCPU))
		ratio = narrower(around(newCPU.Value/baseCPU.Value, apart), around(ratio.Value*n/b, paired))
	}
	base.NsPerUnit = baseCPU
	new.NsPerUnit = newCPU
	return base, new, ratio
}

// needsCPUTime reports whether a gap in wall time would have no parts: with workers on either
// side, the same work takes another time.
func needsCPUTime(base, new Source) bool {
	usedCPU := func(s Source) bool {
		cpu := cpuTime(s)
		return cpu != nil && cpu.Value > 0
	}
	return (base.isParallel() || new.isParallel()) && usedCPU(base) && usedCPU(new)
}
