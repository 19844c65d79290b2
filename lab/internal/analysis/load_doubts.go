package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/record"
)

// loadDoubts are for a run of pgbench's.
func loadDoubts(run *record.Run, seen record.Observed) []record.Diagnostic {
	if !run.UsedPgbench() {
		return nil
	}
	return slices.Concat(failures(run, seen.Timings), fasterByFailing(run), timedPreparation(run, seen),
		crowding(run), busyPgbench(run), unlikePgbench(run))
}

// failures has the results that failed most first.
func failures(run *record.Run, timings record.Timings) []record.Diagnostic {
	results := slices.Clone(run.Results)
	slices.SortStableFunc(results, func(a, b record.Result) int {
		return cmp.Compare(b.FailedShare(), a.FailedShare())
	})
	var found instances
	for _, result := range results {
		if result.Failures.Total() == 0 {
			continue
		}
		clause := "had " + failuresInWords(result.Load)
		if result.FailedAt != "" {
			clause += ", most at " + result.FailedAt
		}
		if served := timings.Of[run.KeyOf(&result)].Served; served != nil && served.Fruitless > 0 {
			clause += ", and samples in which none succeeded, so that it may be slower than shown"
		}
		found.add(result.Name, "%s", clause)
	}
	return found.diagnostic(record.TransactionsFailed, "Transactions failed: %s. Only those that succeeded "+
		"count as work, and they bear the others' time.", "")
}

// failuresInWords reads "31 deadlocks in 50 transactions (62%)".
func failuresInWords(load *record.Load) string {
	var kinds []string
	if n := load.Failures.Deadlock; n > 0 {
		kinds = append(kinds, record.CountOf(n, "deadlock"))
	}
	if n := load.Failures.Serialization; n > 0 {
		kinds = append(kinds, record.CountOf(n, "serialization failure"))
	}
	return fmt.Sprintf("%s in %s (%s)", strings.Join(kinds, " and "),
		record.CountOf(load.Transactions, "transaction"), percent(load.FailedShare()))
}

// fasterByFailing voids a win by the side that fails more. What fails may be the hard part of its work.
func fasterByFailing(run *record.Run) []record.Diagnostic {
	const notable = 0.01 // of the transactions
	var found instances
	for _, c := range run.Contrasts() {
		loser, winner := run.Sides(c)
		if !winner.Verdict.IsChange() {
			continue
		}
		if winner.Verdict == record.Slower {
			loser, winner = winner, loser
		}
		if winner.FailedShare() > loser.FailedShare()+notable {
			found.results = append(found.results, c.New.String()) // and not its baseline's other verdicts
			found.clauses = append(found.clauses, winner.Name+" fails more often than "+loser.Name)
		}
	}
	const text = "The quicker side may have left out its hardest work, so there is no verdict: %s."
	return voiding(found.diagnostic(record.TransactionsFailed, text, ""), true)
}

// timedPreparation finds scripts of plain SQL that pgbench repeats with their preparation.
func timedPreparation(run *record.Run, seen record.Observed) []record.Diagnostic {
	var preparing instances
	for _, key := range run.Keys() {
		if first := seen.Checks[key]; len(first.Preparing) > 0 && !first.Marked {
			preparing.add(key.String(), "runs %s each time", first.Script[first.Preparing[0]].Place)
		}
	}
	return preparing.diagnostic(record.PreparationTimed,
		"What looks like preparation is timed with the query: %s",
		`put a line \timing just before what is to be timed`)
}

func crowding(run *record.Run) []record.Diagnostic {
	var names, counts []string
	var cpus int
	for _, result := range run.Results {
		if result.Clients <= result.Pgbench.CPUs {
			continue
		}
		names = append(names, result.Name)
		cpus = result.Pgbench.CPUs
		if count := strconv.Itoa(result.Clients); !slices.Contains(counts, count) {
			counts = append(counts, count)
		}
	}
	if names == nil {
		return nil
	}
	return []record.Diagnostic{{
		Code:    record.TooManyClients,
		Results: names,
		Text: fmt.Sprintf("The clients (%s) outnumber the CPUs (%d) where pgbench ran, so backends there "+
			"queue for a CPU, and meet at locks less often than on a larger machine.",
			strings.Join(counts, ", "), cpus),
	}}
}

// mostBusy is the share of its threads' time above which pgbench holds the server back.
const mostBusy = 0.6

func busyPgbench(run *record.Run) []record.Diagnostic {
	var found instances
	for _, result := range run.Results {
		if busy := result.Pgbench.Busy; busy > mostBusy {
			found.add(result.Name, "kept it busy for %s of the time", percent(min(busy, 1)))
		}
	}
	return found.diagnostic(record.PgbenchBusy,
		"pgbench itself is the bottleneck, which hides differences in the server: %s",
		"give the server more work for each of the script's commands and rows")
}

func unlikePgbench(run *record.Run) []record.Diagnostic {
	var found instances
	for _, c := range run.Contrasts() {
		if base, result := run.Sides(c); base.Pgbench.Version != result.Pgbench.Version {
			found.addContrast(c, "%s for %s, and %s for %s",
				base.Pgbench.Version, base.Server, result.Pgbench.Version, result.Server)
		}
	}
	found.clauses = slices.Compact(found.clauses)
	return found.diagnostic(record.UnlikePgbench,
		"The servers had different versions of pgbench, whose own time and random numbers differ: %s",
		"servers outside containers share one")
}
