// Package measure has what the passes share. They are in the packages below it:
//
//	session    starts the servers, tries each result, and runs each pass
//	dataset    the set-ups, and copies of their data
//	scripts    sends a set-up or another script, as psql would
//	effects    what the server says that some work wrote
//	recipe     how results are run, decided from the facts of their trials
//	timing     paired rounds, against any clock
//	pgbench    the real pgbench, and samples from its log
//	profiler   a live backend to a profile
//	symbol     a profile's addresses to names
//	inspect    the rows and conditions of the plans in a profile
//	counter    exact counts, and cold caches
//	repeat     the script that repeats a run with psql alone
//
// Each pass has fresh backends of its own, so that no instrument touches a timed
// sample. None estimates anything: that is for package analysis.
package measure

import (
	"context"
	"math"
	"time"

	"splab/lab/internal/server/wire"
)

// Backend is one result on one warmed backend, as an instrument sees it.
type Backend interface {
	Conn() *wire.Conn
	// Reset prepares a sample. Call it before each Run, and do not observe it.
	Reset(ctx context.Context) error
	// Run executes one sample and returns the time that it took.
	Run(ctx context.Context) (time.Duration, error)
	// Executions is the number in each sample.
	Executions() int
	// Finish ends a sample, and with it any locks. Call it, unobserved, before
	// another Backend runs.
	Finish(ctx context.Context) error
	// Room is the number of executions that its data can still serve, or Unlimited.
	Room() int
	Close()
}

// Unlimited is the Room of data that is never renewed.
const Unlimited = math.MaxInt

// IsSpent reports whether a backend has too little data left for another sample.
func IsSpent(b Backend) bool { return b.Room() < b.Executions() }

// Opener gives a fresh Backend at each call.
type Opener func(ctx context.Context) (Backend, error)

// Sample takes one whole sample, unobserved.
func Sample(ctx context.Context, b Backend) (time.Duration, error) {
	if err := b.Reset(ctx); err != nil {
		return 0, err
	}
	took, err := b.Run(ctx)
	if err != nil {
		return 0, err
	}
	return took, b.Finish(ctx)
}
