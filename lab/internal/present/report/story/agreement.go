package story

import (
	"fmt"
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// This file says whether results do their baselines' job, and what that comparison left out. A difference
// is a diagnostic, which opens the report.

// otherJob reads "leaves other data". It is empty unless the result does another job than its baseline.
func otherJob(res *record.Result) string {
	var clauses []string
	if a := res.Agreement; a != nil && len(a.InAnswers()) > 0 {
		clauses = append(clauses, "gives another answer")
	}
	if a := res.Agreement; a != nil && len(a.InData()) > 0 {
		clauses = append(clauses, "leaves other data")
	}
	return join(" and ", clauses...)
}

// butDiffers ends a claim about a result's time.
func butDiffers(res *record.Result) string { return unlessBlank(", but %s", otherJob(res)) }

// onlyLikeness reads "same answer, same data", for the finding of a run that has one comparison.
func (r *run) onlyLikeness(res *record.Result) string {
	if len(r.found.Compared) != 1 || res.Agreement == nil || isSurvey(r.Run) {
		return ""
	}
	return likeness(res.Agreement)
}

// agreementNotes are agreementFindings, less what the finding has said.
func (r *run) agreementNotes() []doc.Lead {
	sentences := agreementFindings(r)
	if len(r.found.Compared) == 1 && !r.Voided(r.found.Focus) && r.onlyLikeness(r.found.Focus) != "" {
		return sentences[1:]
	}
	return sentences
}

// agreementFindings has a sentence for the results that agree in the same way, and one for each reason for
// which something was left out.
func agreementFindings(runs ...*run) (sentences []doc.Lead) {
	var likenesses, ordered []string
	agreeing := map[string][]*record.Result{}
	var all record.Agreement
	omitting := map[record.OmissionReason][]string{}
	compared := 0
	for _, run := range runs {
		for i := range run.Results {
			res := &run.Results[i]
			if res.Agreement == nil {
				continue
			}
			compared++
			if words := likeness(res.Agreement); words != "" {
				likenesses = appendNew(likenesses, words)
				agreeing[words] = append(agreeing[words], res)
			}
			if res.Agreement.OnlyOrdered != "" {
				ordered = append(ordered, onlyOrdered(res))
			}
			for _, omission := range res.Agreement.Omissions {
				all.Omit(omission.Reason, omission.Names...)
				omitting[omission.Reason] = append(omitting[omission.Reason], res.Name)
			}
		}
	}
	for _, words := range likenesses {
		sentences = append(sentences,
			claim(whoAgrees(agreeing[words], compared, runs[0].acrossBuilds())+": "+words))
	}
	for _, text := range first(ordered, mostInBrief) {
		sentences = append(sentences, claim(text))
	}
	for _, omission := range all.Omissions {
		text := omissionTexts[omission.Reason]
		if results := omitting[omission.Reason]; len(results) < compared {
			text += " (for " + several(results, mostInBrief) + ")"
		}
		sentences = append(sentences, claim(text+unlessBlank(": %s", several(omission.Names, mostNamed))))
	}
	return sentences
}

// likeness is empty if there is any difference, which the report has begun with.
func likeness(a *record.Agreement) string {
	var words []string
	if a.SameAnswer {
		words = append(words, "same answer")
	}
	if a.SameData {
		words = append(words, "same data")
	}
	if len(a.Differences) > 0 {
		return ""
	} else if a.SameAnswer && a.OtherOrder {
		words = append(words, "with the rows returned in another order")
	}
	return join(", ", words...)
}

// whoAgrees takes some of so many results that were compared.
func whoAgrees(results []*record.Result, compared int, acrossBuilds bool) string {
	hasOtherBaseline := func(res *record.Result) bool { return res.Baseline != results[0].Baseline }
	switch {
	case len(results) == compared && compared > 1 && acrossBuilds:
		return "Each variant against itself on the baseline server"
	case len(results) == compared && compared > 1:
		return "Every result against its baseline"
	case slices.ContainsFunc(results, hasOtherBaseline):
		return several(names(results), mostInBrief) + " against their baselines"
	}
	return several(names(results), mostInBrief) + " against " + results[0].Baseline
}

func onlyOrdered(res *record.Result) string {
	other := res.Name
	if other == res.Agreement.OnlyOrdered {
		other = res.Baseline
	}
	return fmt.Sprintf("%s orders its rows with ORDER BY, and %s does not", res.Agreement.OnlyOrdered, other)
}

// omissionTexts are followed by the omission's names, if it has any.
var omissionTexts = map[record.OmissionReason]string{
	record.Varies:       "Values that vary by themselves are left out of the comparison",
	record.Ignored:      "Left out of the comparison by --ignore",
	record.OnOneSide:    "Columns that only one side has were not compared",
	record.OtherTables:  "The data was not compared in tables that only one side writes",
	record.Unrepeatable: "Rows that vary between two executions of the baseline were not compared",
	record.TooLarge:     "Rows that are not identical, and too many to keep, were not compared",
	record.Unreadable:   "What the server refused to read was not compared",
	record.SetupsVary: "The two sides began with other rows, so both were compared from the " +
		"baseline's rows",
	record.UnlikeSetups: "Nothing but time was compared, as the two sides began with other rows",
	record.EarlierAnswers: "One side returns more sets of rows than the other, so only their last sets " +
		"were compared",
	record.RolledBack:    "The data was compared as it was just before the timed ROLLBACK",
	record.OtherUnits:    "The data was not compared, as one side does more work in an execution",
	record.NothingLeft:   "There is no answer or data to compare, as notices and EXPLAIN do not count",
	record.PgbenchScript: "The answers and the data of pgbench scripts are not compared",
}
