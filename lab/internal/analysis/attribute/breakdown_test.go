package attribute

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// onClocks adds a stack with those milliseconds on each clock, and labels as key=value.
func (b *builder) onClocks(stack string, cpu, wall int64, labels ...string) *builder {
	b.SampleType = record.BothClocks()
	s := b.add(stack, 0).Sample[len(b.Sample)-1]
	s.Value = []int64{max(cpu, wall), cpu * 1e6, wall * 1e6}
	s.Label = map[string][]string{}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		s.Label[key] = append(s.Label[key], value)
	}
	return b
}

// parallel is a leader that computes for 600 ms and waits for 400, and a worker that computes for 900.
func parallel() *builder {
	return newBuilder().
		onClocks("PostgresMain;ExecAgg", 500, 500, "line=f:4", "line=g:9").
		onClocks("PostgresMain;palloc", 100, 100).
		onClocks("PostgresMain;WaitLatch;[waiting]", 0, 400, "line=f:7", "wait=IPC:ExecuteGather").
		onClocks("ParallelWorkerMain;heapgettup", 900, 0, "line=f:7")
}

func TestBreakdownByAnyLabelOnEitherClock(t *testing.T) {
	for _, c := range []struct {
		clock record.Clock
		by    Label
		want  string // of 100 ns of wall time
	}{
		{record.Wall, ByCategory, "executor 50, waiting 40, allocset 10"},
		{record.CPU, ByCategory, "scan 90, executor 50, allocset 10"},
		{record.Wall, "line", "f:4 > g:9 50, f:7 40, [none] 10"},
		{record.CPU, "line", "f:7 90, f:4 > g:9 50, [none] 10"},
		{record.Wall, "wait", "[none] 60, IPC:ExecuteGather 40"},
		{record.Wall, "absent", "[none] 100"},
	} {
		var rows []string
		for _, r := range NewTally(parallel().timed(100), c.clock, c.by).Breakdown(c.by) {
			rows = append(rows, fmt.Sprintf("%s %.4g", r.Name, r.NsPerUnit.Value))
		}
		if got := strings.Join(rows, ", "); got != c.want {
			t.Errorf("by %s on clock %d: got %s, want %s", c.by, c.clock, got, c.want)
		}
	}
}

func TestWaitingIsNeverCalledCPUTime(t *testing.T) {
	busy := newBuilder().onClocks("palloc", 990, 990).onClocks("[waiting]", 0, 10)
	outside := newBuilder("samples", "cpu").add("palloc", 500)
	for _, c := range []struct {
		base, new *profile.Profile
		unit      record.Quantity
		total     float64
	}{
		{parallel().Profile, busy.Profile, record.WallTime, 1000},
		{parallel().Profile, outside.Profile, record.CPUTime, 1500},
		{busy.Profile, busy.Profile, record.CPUTime, 990},
	} {
		d := Diff(Source{Profile: c.base}, Source{Profile: c.new}, nil)
		if d.Unit.Quantity != c.unit || math.Abs(d.Total.Base-c.total) > 1e-6 {
			t.Errorf("got %v %s, want %v %s", d.Total.Base, d.Unit, c.total, c.unit)
		}
	}
}

func TestPairedGapFollowsTheRatio(t *testing.T) {
	// The two times were estimated apart, and point the other way.
	p := newBuilder("samples").add("palloc", 500).add("ExecAgg", 500)
	d := Diff(p.timed(98.8), p.timed(90.7), &record.Estimate{Value: 1.045, Low: 1.002, High: 1.09})
	if gap := d.Total; math.Abs(gap.New-98.8*1.045) > 1e-9 || gap.Delta.Low <= 0 || !gap.Significant {
		t.Errorf("got %+v", gap)
	}
}
