package analysis

import (
	"fmt"
	"slices"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/record"
)

// RequireAnswers returns an error if two variants give other last answers, and must not. Any other
// difference is left to the report, as is one between builds, which must not cost the other variants'
// figures.
func RequireAnswers(run *record.Run, rules Rules) error {
	for _, c := range run.Contrasts() {
		_, result := run.Sides(c)
		if rules.Answers != experiment.MustBeEqual || c.Axis() == record.Builds || result.Agreement == nil {
			continue
		}
		inLast := slices.DeleteFunc(result.Agreement.InAnswers(), func(d record.Difference) bool {
			return d.Earlier != "" || d.Kind == record.OtherOrder
		})
		if len(inLast) > 0 {
			return fmt.Errorf("the answers differ, so nothing was timed:\n  %s against %s: %s\n"+
				"Fix the variant, or if they are meant to differ, give --answers any, "+
				"or put answers = \"any\" in the experiment", c.New, c.Base,
				describeAll(result, inLast, true))
		}
	}
	return nil
}

// disagreements finds the results that do not do their baselines' job. People do compare unlike queries, so
// between variants the verdict stays.
func disagreements(run *record.Run) []record.Diagnostic {
	return voiding(slices.Concat(
		disagreement(run, record.AnswersDiffer, "The answers differ %s", (*record.Agreement).InAnswers),
		disagreement(run, record.DataDiffers, "The data differs %s", (*record.Agreement).InData),
	), run.Axis() == record.Builds)
}

func disagreement(
	run *record.Run, code record.Code, format string, of func(*record.Agreement) []record.Difference,
) []record.Diagnostic {
	gather := func(withRows bool) []record.Diagnostic {
		var found instances
		for _, c := range run.Contrasts() {
			if _, result := run.Sides(c); result.Agreement != nil && len(of(result.Agreement)) > 0 {
				found.addContrast(c, "between %s and %s: %s",
					c.New, c.Base, describeAll(result, of(result.Agreement), withRows))
			}
		}
		return found.diagnostic(code, format, "if that is meant, give --answers any, or --ignore a column")
	}
	diagnostics := gather(false)
	for _, quoting := range gather(true) {
		diagnostics[0].TextWithRows = quoting.Text
	}
	return diagnostics
}

// describeAll describes the first few of a result's differences.
func describeAll(result *record.Result, differences []record.Difference, withRows bool) string {
	var clauses []string
	for _, d := range differences {
		clauses = append(clauses, describe(result, d, withRows))
	}
	return record.Some(clauses, "; ")
}

// describe reads "acct.balance differs in 1,000 rows: 110 against 101". The baseline's figure comes last.
func describe(result *record.Result, d record.Difference, withRows bool) string {
	subject, place := d.Table+" has", ""
	if d.Earlier != "" {
		place = " at " + d.Earlier
	}
	if d.Table == "" {
		subject = result.Name + place + " returns"
	}
	switch d.Kind {
	case record.OtherColumnCount:
		return fmt.Sprintf("%s %s against %d", subject, record.CountOf(d.New, "column"), d.Base)
	case record.OtherOrder:
		return subject + " its rows in another order"
	case record.OtherRowCount:
		text := fmt.Sprintf("%s %s against %s", subject, record.RowCount(d.New), record.Number(d.Base))
		if withRows && d.NewExample != "" {
			text += fmt.Sprintf(": only %s has (%s)", result.Name, d.NewExample)
		} else if withRows && d.BaseExample != "" {
			text += fmt.Sprintf(": only %s has (%s)", result.Baseline, d.BaseExample)
		}
		return text
	}
	column := "column " + d.Column + place
	if d.Table != "" {
		column = d.Table + "." + d.Column
	}
	text := fmt.Sprintf("%s differs in %s", column, record.RowCount(d.Rows))
	if withRows {
		text += fmt.Sprintf(": %s against %s", d.NewExample, d.BaseExample)
	}
	return text
}
