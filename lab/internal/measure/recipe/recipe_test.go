package recipe

import (
	"testing"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

func TestDecide(t *testing.T) {
	reader := Facts{Name: "r", Execution: time.Millisecond}
	writer := Facts{Name: "w", Execution: time.Millisecond, Writes: true}
	once := writer.With(timing.Misfit{Kind: timing.WorkChanged, Work: &record.Unsteady{}})
	longOnce := once
	longOnce.Execution = time.Second
	lasting := func(executions int) Facts {
		return writer.With(timing.Misfit{Kind: timing.SlowsWithUse, Lifetime: executions})
	}
	with := func(f Facts, kind timing.MisfitKind) Facts {
		return f.With(timing.Misfit{Kind: kind, Factor: 2, Lifetime: 400, Work: &record.Unsteady{}})
	}
	scan, join := Facts{SliceWith: "scan"}, Facts{SliceWith: "join"}
	pgbench := Choices{Pgbench: true}
	atPoints := func(clients ...int) Choices { return Choices{Pgbench: true, ClientsAtPoints: clients} }
	for _, c := range []struct {
		name    string
		choices Choices
		group   []Facts
		want    Recipe
	}{
		{"readers", Choices{}, []Facts{reader, reader}, Recipe{Pinned: true, Sample: usualSample}},
		{"like work", Choices{}, []Facts{scan, scan},
			Recipe{Pinned: true, MaySlice: true, Sample: usualSample}},
		{"unlike work", Choices{}, []Facts{scan, join}, Recipe{Pinned: true, Sample: usualSample}},
		{"slicing changes the job", Choices{}, []Facts{scan, with(scan, timing.CannotSlice)},
			Recipe{Pinned: true, Sample: usualSample}},
		{"a writer that can go on", Choices{}, []Facts{reader, writer},
			Recipe{InStep: true, Pinned: true, Sample: usualSample}},
		{
			"work that can be done once", Choices{}, []Facts{reader, once},
			Recipe{Lifetime: 1, Rehearse: true, InStep: true, Pinned: true},
		},
		{
			"one side cannot be rehearsed", Choices{}, []Facts{once, with(writer, timing.CannotRehearse)},
			Recipe{Lifetime: 1, InStep: true, Pinned: true},
		},
		{"long work", Choices{}, []Facts{longOnce, longOnce},
			Recipe{Lifetime: 1, InStep: true, Pinned: true}},
		{
			"the shorter lifetime", Choices{}, []Facts{lasting(900), lasting(300), writer},
			Recipe{Lifetime: 300, InStep: true, Pinned: true, Sample: usualSample},
		},
		{
			"a lifetime that a warm-up would use", Choices{}, []Facts{lasting(5)},
			Recipe{Lifetime: 1, Rehearse: true, InStep: true, Pinned: true},
		},
		{
			"data that runs out though renewed", pgbench, []Facts{with(lasting(900), timing.WorkChanged)},
			Recipe{Lifetime: 1, InStep: true, Pinned: true},
		},
		{
			"--restore on", Choices{Restore: experiment.RestoreOn}, []Facts{reader},
			Recipe{Lifetime: 1, Rehearse: true, InStep: true, Pinned: true},
		},
		{"--restore off", Choices{Restore: experiment.RestoreOff}, []Facts{once},
			Recipe{InStep: true, Pinned: true, Sample: usualSample}},
		{"--slice off", Choices{NoPinning: true, Pgbench: true}, []Facts{reader, reader}, Recipe{}},
		{
			"a plain run disagrees", Choices{}, []Facts{once, with(reader, timing.PlainDisagrees)},
			Recipe{Lifetime: 1, InStep: true, Unpinned: "a plain run of r took 2.00x the time"},
		},
		{
			"a plain run disagrees in spite of --slice off", Choices{NoPinning: true},
			[]Facts{with(reader, timing.PlainDisagrees)},
			Recipe{Sample: longSample, Unpinned: "a plain run of r took 2.00x the time"},
		},
		{"pgbench reads", pgbench, []Facts{reader, reader}, Recipe{Pinned: true, Paused: true}},
		{"pgbench has nobody to pause for", pgbench, []Facts{reader}, Recipe{Pinned: true}},
		{"points with equal clients", atPoints(8, 8), []Facts{reader, reader},
			Recipe{Pinned: true, Paused: true}},
		{"points with unlike clients", atPoints(1, 8), []Facts{reader, reader}, Recipe{Pinned: true}},
		{"points with many clients", atPoints(50, 50), []Facts{reader, reader}, Recipe{Pinned: true}},
		{"pgbench writes", pgbench, []Facts{reader, writer}, Recipe{InStep: true, Pinned: true}},
		{"pgbench locks", pgbench, []Facts{reader, with(reader, timing.PausedWithLock)},
			Recipe{Pinned: true}},
	} {
		if got := Decide(c.choices, c.group); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}
