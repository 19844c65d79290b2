package session

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/wire"
)

// burst is executions that are sent back to back. The untimed statements between two of them are sent in the
// same way, as any work of splab's own at that point would slow the next execution by about 10 µs.
type burst struct {
	executions int
	// requests is nil until it is encoded. It ends with the last execution's timed part.
	requests []wire.Request
	// cycle has the statement of each request, from one execution's start to the next one's.
	cycle sqlscript.Script
	// timed is the number of those that are timed, and statements is the number in the timed SQL.
	timed, statements int
}

// between is what runs after one execution's timed part, and before the next one's.
func (r *result) between() sqlscript.Script { return slices.Concat(r.After, r.Reset) }

func (r *result) encodeBurst(rng *rand.Rand, executions int) (b burst, err error) {
	b = burst{executions: executions, statements: r.requestsOfSQL(), timed: r.Repeat * r.requestsOfSQL()}
	b.cycle = slices.Concat(slices.Repeat(r.SQL[:b.statements], r.Repeat), r.between())
	var between, sql []wire.Request
	for _, statement := range r.between() {
		request, err := wire.Encode(&pgproto3.Query{String: statement.Text})
		if err != nil {
			return b, err
		}
		between = append(between, request)
	}
	for i := 0; i < executions*r.Repeat && err == nil; i++ {
		if i > 0 && i%r.Repeat == 0 {
			b.requests = append(b.requests, between...)
		}
		if sql == nil || len(r.Random) > 0 {
			sql, err = r.encodeSQL(rng)
		}
		b.requests = append(b.requests, sql...)
	}
	return b, err
}

// laps gives each request one of its own where there are executions to tell apart.
func (b burst) laps() int {
	if b.executions > 1 {
		return len(b.requests)
	}
	return b.statements
}

// finished is the number of executions whose timed part is among so many requests.
func (b burst) finished(requests int) int { return (requests + len(b.cycle) - b.timed) / len(b.cycle) }

// burstTimes are those of a burst's timed requests.
type burstTimes struct {
	// stolen is the part of took that went to other processes.
	took, stolen time.Duration
	// onlyComputed is set if the backend waited for nothing but the CPU.
	onlyComputed bool
	executions   []time.Duration
	// laps has the times of the timed SQL's statements, in turn and over and over.
	laps []time.Duration
}

func (b burst) times(played wire.Played) burstTimes {
	const nearlyAll = 0.95
	t := burstTimes{took: played.Took, stolen: played.Stolen}
	t.onlyComputed = float64(played.Running) > nearlyAll*float64(t.took-t.stolen)
	if b.executions == 1 {
		t.executions = []time.Duration{t.took - t.stolen}
		t.laps = played.Laps
		return t
	}
	var untimed []time.Duration
	for laps := range slices.Chunk(played.Laps, len(b.cycle)) {
		t.laps = append(t.laps, laps[:b.timed]...)
		t.executions = append(t.executions, stats.Sum(laps[:b.timed]))
		if len(laps) > b.timed {
			untimed = append(untimed, stats.Sum(laps[b.timed:]))
		}
	}
	if untimed != nil {
		// The kernel does not say when time was stolen. It is shared as the two parts' delays are.
		t.took = stats.Sum(t.executions)
		delay := delays(t.executions)
		t.stolen = time.Duration(float64(delay) * float64(t.stolen) /
			float64(max(1, t.stolen, delay+delays(untimed))))
	}
	return t
}

// delays is the time by which some like pieces of work outlasted the median one, in all.
func delays(times []time.Duration) (total time.Duration) {
	usual, _ := stats.Middle(times)
	for _, took := range times {
		total += max(0, took-usual)
	}
	return total
}
