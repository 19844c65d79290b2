package record

import (
	"slices"
	"time"
)

// ClientsParam is the parameter that --clients gives.
const ClientsParam = "clients"

// Load is what a result has that pgbench ran. Its unit of work is one run of its script,
// which pgbench calls a transaction. Its time is what pgbench calls the average latency:
//
//	time = clients × elapsed / transactions that succeeded
type Load struct {
	Clients int `json:"clients"`
	// TPS follows from the time, and is zero without one.
	TPS float64 `json:"tps,omitempty"`
	// Latency is of the transactions that succeeded within the samples.
	Latency *Latency `json:"latency_ns,omitempty"`
	// Transactions are all that were tried with so many clients, in the trial and the warm-ups too.
	Transactions int64    `json:"transactions"`
	Failures     Failures `json:"failures"`
	// FailedAt is the file:line at which most of those failed.
	FailedAt string `json:"failed_at,omitempty"`
	// Wait is the event that the backends waited for most, but for their clients. It needs a profile.
	Wait *Wait `json:"wait,omitempty"`

	Pgbench Pgbench `json:"pgbench"`
}

// Latency has percentiles, in nanoseconds.
type Latency struct {
	P50 int64 `json:"p50"`
	P95 int64 `json:"p95"`
	P99 int64 `json:"p99"`
}

// Failures counts the transactions that pgbench goes on after. Any other error ends a run.
type Failures struct {
	Deadlock      int64 `json:"deadlock"`
	Serialization int64 `json:"serialization"`
}

// Total is of both kinds.
func (f Failures) Total() int64 { return f.Deadlock + f.Serialization }

// FailedShare is the fraction of the transactions that failed.
func (l *Load) FailedShare() float64 {
	return float64(l.Failures.Total()) / float64(max(1, l.Transactions))
}

// Wait is a wait event, and where in the SQL it was waited for most.
type Wait struct {
	Event string  `json:"event"`
	Share float64 `json:"share"`
	// Path is as in Hotspot. It is empty if no one place has much of it.
	Path []Place `json:"path,omitempty"`
	// At has the file:line of each statement of the script that Path may begin with.
	At []string `json:"at,omitempty"`
}

// Pgbench says how that was run.
type Pgbench struct {
	Version  string `json:"version"`
	Protocol string `json:"protocol"`
	Threads  int    `json:"threads"`
	// CPUs are those that it could use.
	CPUs int `json:"cpus"`
	// Pinned is set if each client was held to one of those, with its backend.
	Pinned bool `json:"pinned"`
	// Busy is the share of its threads' time that they spent on a CPU.
	Busy float64 `json:"busy"`
	// Paused is set if one pgbench gave many samples, and was stopped for the others' turns.
	Paused bool `json:"paused"`
	// WarmUpNs passed from its start to its first sample, and each sample lasted SampleNs.
	WarmUpNs int64 `json:"warm_up_ns"`
	SampleNs int64 `json:"sample_ns"`
}

// Served is what pgbench's logs showed of a result, besides its samples.
type Served struct {
	// Load has the counts, and how pgbench was run.
	Load
	// Latencies counts the samples' transactions of each length.
	Latencies map[time.Duration]int64
	// Fruitless counts the samples in which nothing succeeded.
	Fruitless int
}

// ScriptStatement is one that pgbench sends.
type ScriptStatement struct {
	Place string // file:line
	// Words are its keywords and names outside parentheses.
	Words []string
}

// PlacesOf gives those of the statements that have these words. That is how one is known once
// pgbench has filled in its variables.
func PlacesOf(script []ScriptStatement, words []string) (places []string) {
	for _, statement := range script {
		if slices.Equal(statement.Words, words) && !slices.Contains(places, statement.Place) {
			places = append(places, statement.Place)
		}
	}
	return places
}

// ClientCount is zero for a result that pgbench did not run.
func (r *Result) ClientCount() int {
	if r.Load == nil {
		return 0
	}
	return r.Clients
}

// UsedPgbench reports whether pgbench ran the results. It runs all of a run's, or none.
func (r *Run) UsedPgbench() bool { return len(r.Results) > 0 && r.Results[0].Load != nil }
