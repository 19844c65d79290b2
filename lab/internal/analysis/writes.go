package analysis

import (
	"fmt"
	"math"
	"slices"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/record"
)

const (
	// likeWrites is how far two numbers of rows may differ, as when they are chosen at random.
	likeWrites = 0.01
	// notableDeferred is the share of a sample that deferred triggers must come to.
	notableDeferred = 0.05
)

// compareWrites finds contrasts whose sides write unlike amounts, or pay unlike shares of a commit.
func compareWrites(run *record.Run, rules Rules, checks record.Checks) []record.Diagnostic {
	if checks == nil {
		return nil
	}
	var rows, commits instances
	for _, c := range run.Contrasts() {
		if checks[c.Base].Answer == "" || checks[c.New].Answer == "" { // as for a pgbench script
			continue
		}
		if c.Axis() == record.Points { // which may rightly write other amounts
			continue
		}
		base, result := run.Sides(c)
		inBase := checks[c.Base].RowsWritten()
		inNew := checks[c.New].RowsWritten()
		perUnit := []float64{float64(inBase) / base.Units, float64(inNew) / result.Units}
		meant := rules.Answers == experiment.MayDiffer && c.Axis() == record.Variants
		a := result.Agreement
		dataWasCompared := a != nil && (a.SameData || len(a.InData()) > 0)
		if !meant && !dataWasCompared && math.Abs(perUnit[0]-perUnit[1]) > likeWrites*slices.Max(perUnit) {
			rows.addContrast(c, "%s changes %s, and %s %s",
				c.Base, rowsOrNone(inBase), c.New, rowsOrNone(inNew))
		}
		for _, sides := range [][2]record.Key{{c.Base, c.New}, {c.New, c.Base}} {
			if inBase > 0 && inNew > 0 && checks[sides[0]].Uncommitted && !checks[sides[1]].Uncommitted {
				commits.addContrast(c, "%s's is, and %s's is not", sides[1], sides[0])
			}
		}
	}
	return slices.Concat(
		rows.diagnostic(record.WritesDiffer, "These write different numbers of rows, so they may not do the "+
			"same job: %s.", ""),
		deferredWork(run, checks),
		commits.diagnostic(record.CommitNotTimed, "Not every commit is timed: %s",
			`end the timed parts alike, both before \timing off or both after it`),
	)
}

func rowsOrNone(n int64) string {
	if n == 0 {
		return "none"
	}
	return record.RowCount(n)
}

// deferredWork voids the verdicts unless all results leave such work.
func deferredWork(run *record.Run, checks record.Checks) []record.Diagnostic {
	var found instances
	for i, key := range run.Keys() {
		sample := run.Results[i].Ns() * run.Results[i].Units
		if deferred := checks[key].Deferred; deferred > 0 && float64(deferred) > notableDeferred*sample {
			found.add(key.String(), "leaves %s", deferred.Round(10*time.Microsecond))
		}
	}
	diagnostics := found.diagnostic(record.CommitNotTimed,
		"Deferred checks or triggers are left for a commit that is never timed: %s of them",
		"end the timed part with SET CONSTRAINTS ALL IMMEDIATE, or with COMMIT")
	return voiding(diagnostics, len(found.results) < len(run.Results))
}

// voiding has diagnostics void their results' verdicts, if voids is set.
func voiding(diagnostics []record.Diagnostic, voids bool) []record.Diagnostic {
	for i := range diagnostics {
		diagnostics[i].Voids = voids
	}
	return diagnostics
}

// changedWork finds results whose samples did not all meet the same data. One whose
// work mostly vanished was timed doing something else.
func changedWork(run *record.Run, seen record.Observed) []record.Diagnostic {
	var changed, vanished, repeated instances
	for i, key := range run.Keys() {
		first := seen.Checks[key]
		switch unsteady := seen.Timings.Of[key].Unsteady; {
		case unsteady != nil && unsteady.Vanishes:
			vanished.add(key.String(), "%s", unsteady.How)
		case unsteady != nil:
			changed.add(key.String(), "%s", unsteady.How)
		case run.Results[i].Restore != nil:
			if first.Identical && first.Unsteady != nil && first.Unsteady.Vanishes {
				repeated.add(key.String(), "%s", first.Unsteady.How)
			}
		}
	}
	const text = "The work changed during the run: %s"
	remedy := useRestore
	if run.UsedPgbench() {
		remedy = "pgbench repeats a script for a set time, so have it put back what it takes, " +
			"or give it more data"
	}
	return slices.Concat(
		voiding(vanished.diagnostic(record.WorkVanished, text+", so there is no verdict", remedy), true),
		voiding(repeated.diagnostic(record.WorkVanished, "The data is restored only between executions, "+
			"and an execution repeats work that runs out: %s, so there is no verdict",
			"take out repeat and copies"), true),
		changed.diagnostic(record.WorkChanged, text, useRestore))
}

// addContrast is add, for a clause about both sides.
func (in *instances) addContrast(c record.Contrast, format string, args ...any) {
	in.results = append(in.results, record.Names(c.Base, c.New)...)
	in.clauses = append(in.clauses, fmt.Sprintf(format, args...))
}
