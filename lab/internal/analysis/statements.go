package analysis

import (
	"fmt"
	"slices"

	"splab/lab/internal/record"
)

// addStatements shares out the time of one execution among its statements, as their
// mean times are to each other.
func addStatements(run *record.Run, seen record.Observed) {
	for i, key := range run.Keys() {
		result := &run.Results[i]
		if result.NsPerUnit == nil {
			continue
		}
		result.Statements = slices.Clone(seen.Timings.Of[key].Statements)
		total := totalNs(result.Statements)
		execution := result.Ns() * result.Units / float64(max(1, seen.Checks[key].Repeat))
		for j := range result.Statements {
			result.Statements[j].Ns *= execution / total
		}
	}
}

func totalNs(statements []record.Statement) (total float64) {
	for _, s := range statements {
		total += s.Ns
	}
	return total
}

// muchPreparation is the share of a sample above which a verdict is about the preparation too.
const muchPreparation = 0.1

// timedStatements finds SQL files that may time more than their author meant.
func timedStatements(run *record.Run, checks record.Checks) []record.Diagnostic {
	var slight, much instances
	for i, key := range run.Keys() {
		statements := run.Results[i].Statements
		var preparing []record.Statement
		for _, index := range checks[key].Preparing {
			if index < len(statements) {
				preparing = append(preparing, statements[index])
			}
		}
		if preparing == nil {
			continue
		}
		share := totalNs(preparing) / totalNs(statements)
		found := &slight
		if share > muchPreparation && !checks[key].Marked && len(run.Results) > 1 {
			found = &much
		}
		found.add(key.String(), "times `%s`%s, which is %s of its time",
			record.Abridge(preparing[0].SQL, longestQuoted),
			andMore(len(preparing)-1), percent(share))
	}
	const (
		text = "What looks like preparation is timed with the query: %s"
		fix  = `put a line \timing just before what is to be timed, and \timing off after it`
	)
	return slices.Concat(
		voiding(much.diagnostic(record.PreparationTimed, text+", so there is no verdict", fix), true),
		slight.diagnostic(record.PreparationTimed, text, fix),
		summed(run, checks))
}

func percent(share float64) string {
	if share < 0.01 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

// summed is for a lone file, whose statements may be what its author wanted compared.
func summed(run *record.Run, checks record.Checks) []record.Diagnostic {
	other := func(r record.Result) bool { return r.Variant != run.Results[0].Variant }
	if len(run.Results) == 0 || slices.ContainsFunc(run.Results, other) {
		return nil
	}
	lone := run.Results[0]
	check := checks[run.KeyOf(&lone)]
	if !check.FromSQL || len(lone.Statements)-len(check.Preparing) < 2 {
		return nil
	}
	return []record.Diagnostic{{
		Code: record.StatementsSummed,
		Text: fmt.Sprintf("The time of %s is that of %d statements together",
			lone.Variant, len(lone.Statements)),
		Fix: "to compare them with each other, add --each",
	}}
}

const longestQuoted = 50
