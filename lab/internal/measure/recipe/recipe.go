// Package recipe decides how results are run, from the facts that are known of them. It is pure.
//
// Results that are compared with each other are decided together, and get the same treatment. Fresh data,
// a rehearsal or an unpinned backend each change a time, and must not change only one side of a ratio.
package recipe

import (
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

// Facts are what a result's trial has shown, and what timing passes have added.
type Facts struct {
	Name string
	// Execution is the rough time of one.
	Execution time.Duration
	// Writes is set if the server counted any change to the data.
	Writes bool
	// Unsteady is nil if the work can go on for ever. Otherwise one copy of the data serves for Lifetime
	// executions, where zero stands for one.
	Unsteady *record.Unsteady
	Lifetime int
	// NoRehearsal is set if a rollback would not undo the work.
	NoRehearsal bool
	// SliceWith is equal for results that do the same kind of work, and empty if it must not be sliced.
	// Slicing slows work that needs the CPU's caches, so it is fair only if both sides need them alike.
	SliceWith string
	// PlainFactor is its time in a plain run over its time when pinned. It is zero unless those disagreed.
	PlainFactor float64
	// HoldsLocks is set if pgbench's backends had a lock while it was paused.
	HoldsLocks bool
	// NoPauses is set if a script's transactions fail, or outlast a short turn.
	NoPauses bool
}

// With adds what a timing pass has found.
func (f Facts) With(misfit timing.Misfit) Facts {
	switch misfit.Kind {
	case timing.PlainDisagrees:
		f.PlainFactor = misfit.Factor
	case timing.PausedWithLock:
		f.HoldsLocks = true
	case timing.CannotRehearse:
		f.NoRehearsal = true
	case timing.CannotSlice:
		f.SliceWith = ""
	case timing.SlowsWithUse:
		f.Unsteady = &record.Unsteady{How: fmt.Sprintf("came to take %.1fx its time on fresh data",
			misfit.Factor)}
		f.Lifetime = misfit.Lifetime
	case timing.WorkChanged:
		f.Lifetime = misfit.Lifetime
		if f.Unsteady != nil { // The data has run out in spite of being renewed.
			f.Lifetime = 1
		}
		f.Unsteady = misfit.Work
	}
	return f
}

// Choices are the user's.
type Choices struct {
	Restore experiment.Restore
	// NoPinning is --slice off.
	NoPinning bool
	// Pgbench is set if that runs the results.
	Pgbench bool
	// ClientsAtPoints has pgbench's number of clients at each point of a sweep that the group spans.
	ClientsAtPoints []int
}

// pointsMayStayConnected is false if the idle clients of one point would keep a point with fewer clients
// company, or if all points together could use up PostgreSQL's default max_connections.
func (c Choices) pointsMayStayConnected() bool {
	const mostConnections = 80
	points := len(c.ClientsAtPoints)
	if points < 2 {
		return true
	}
	clients := slices.Max(c.ClientsAtPoints)
	return clients == slices.Min(c.ClientsAtPoints) && points*(clients+1) <= mostConnections
}

// Recipe is how all the results of a group are run. It never changes: new facts give a new recipe.
type Recipe struct {
	// Lifetime is the number of executions after which a result gets a new backend on a new copy of the data.
	// It is zero if that never happens.
	Lifetime int
	// Rehearse warms each new backend by executions that are rolled back, as its data serves only one.
	Rehearse bool
	// InStep gives all results equal numbers of executions, so that their data changes alike.
	InStep bool
	// Pinned holds each client to one CPU with its backend.
	Pinned bool
	// MaySlice lets long executions that only compute, and take about the same time, run at once.
	MaySlice bool
	// Paused has one pgbench give many samples, and stand still for the other results' turns.
	Paused bool
	// Sample is the length of one that splab's own client takes. It is zero if a sample is one execution.
	Sample time.Duration
	// Unpinned is as in record.Result.
	Unpinned string
}

const (
	// usualSample is enough for the CPU's caches to be refilled early in a sample. Once a plain run has
	// disagreed, results take turns less often.
	usualSample, longSample = 20 * time.Millisecond, 250 * time.Millisecond
	// shortestLifetime leaves room for some timed executions after a warm-up.
	shortestLifetime = 20
	// longestRehearsed is the execution beside which a new backend's cache misses no longer matter.
	longestRehearsed = 50 * time.Millisecond
)

// Decide takes the facts of all the results in a group.
func Decide(choices Choices, group []Facts) Recipe {
	some := func(test func(Facts) bool) bool { return slices.ContainsFunc(group, test) }
	r := Recipe{Lifetime: lifetime(choices, group)}
	r.InStep = r.Lifetime > 0 || some(func(f Facts) bool { return f.Writes })
	for _, f := range group {
		if f.PlainFactor > 0 {
			r.Unpinned = fmt.Sprintf("a plain run of %s took %.2fx the time", f.Name, f.PlainFactor)
		}
	}
	switch {
	case r.Lifetime == 1 || choices.Pgbench:
	case some(func(f Facts) bool { return f.PlainFactor > 0 }):
		r.Sample = longSample
	default:
		r.Sample = usualSample
	}
	r.Pinned = !choices.NoPinning && r.Unpinned == ""
	r.Rehearse = r.Lifetime == 1 && !choices.Pgbench &&
		some(func(f Facts) bool { return f.Execution < longestRehearsed }) &&
		!some(func(f Facts) bool { return f.NoRehearsal || f.PlainFactor > 0 })
	r.MaySlice = !choices.Pgbench && r.Pinned && !r.InStep &&
		!some(func(f Facts) bool { return f.SliceWith == "" || f.SliceWith != group[0].SliceWith })
	// A writer is never paused, as its open transaction would keep the whole server from pruning dead rows.
	r.Paused = choices.Pgbench && r.Pinned && !r.InStep && len(group) > 1 &&
		choices.pointsMayStayConnected() && !some(func(f Facts) bool { return f.HoldsLocks || f.NoPauses })
	return r
}

func lifetime(choices Choices, group []Facts) (shortest int) {
	switch choices.Restore {
	case experiment.RestoreOn:
		return 1
	case experiment.RestoreOff:
		return 0
	}
	for _, f := range group {
		if f.Unsteady != nil && (shortest == 0 || f.Lifetime < shortest) {
			shortest = max(1, f.Lifetime)
		}
	}
	if shortest > 0 && shortest < shortestLifetime {
		return 1
	}
	return shortest
}

// Plain is the recipe for the plain check. It keeps only the fresh data that the work cannot do without.
func (r Recipe) Plain() Recipe {
	return Recipe{Lifetime: r.Lifetime, InStep: r.InStep, Sample: r.Sample}
}

// Equal reports whether two recipes run results in the same way, whatever their reasons.
func (r Recipe) Equal(other Recipe) bool {
	other.Unpinned = r.Unpinned
	return r == other
}
