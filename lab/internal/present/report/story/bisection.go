package story

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// afterBisection puts what a bisection came to before the findings of its last run.
func (r *run) afterBisection(sentences []doc.Lead) []doc.Lead {
	b := r.Bisection
	if b == nil {
		return sentences
	}
	outcome := r.outcome()
	outcome.Detail = join(" ", outcome.Detail, r.unlessSent(unlessBlank("%s.", r.nextSearch())))
	all := append([]doc.Lead{outcome}, sentences...)
	if b.AlsoChanged != nil {
		all = append(all, finding("The ends also differ in "+several(b.AlsoChanged, mostNamed), ",",
			join(". ", "perhaps through other commits", r.unlessSent("--variant follows one of those"))))
	}
	return all
}

func titled(c record.Commit) string { return c.Short() + ` "` + c.Subject + `"` }

func (r *run) outcome() doc.Lead {
	b := r.Bisection
	threshold := strings.TrimSuffix(number.Fixed(100*b.Threshold, 1), ".0") + "%"
	switch {
	case b.Outcome == record.EndsAlike:
		return claim("The ends do not differ by " + threshold + ", so there is no commit to find")
	case b.Ends == nil, len(b.Suspects) == 0:
		return finding("splab cannot tell whether the ends differ by "+threshold, ",",
			"so it searched no further. The intervals or the warnings below say why")
	}
	verdict := record.Slower
	if b.Ends.Value < 1 {
		verdict = record.Faster
	}
	change := fmt.Sprintf("%s %s", b.Followed(), verdict)
	ends := "From end to end it is " + number.SpokenRatio(*b.Ends)
	suspect := b.Suspects[0]
	if b.Outcome == record.OnGoodBranch {
		return finding("The change is on the good end's own branch", ":",
			"the merge base, "+titled(suspect)+", is like the bad end")
	}
	own := "has no ratio"
	last := analysis.Followed(r.Run)
	if last != nil {
		own = "is " + number.SpokenRatio(*last.Ratio)
	}
	compared := max(b.Compared, len(b.Suspects)) // older runs have only their suspects
	switch b.Outcome {
	case record.Found:
		if last != nil && analysis.LeavesSome(*last.Ratio, *b.Ends) {
			ends += ", so other commits seem to add to it"
		}
		if compared > 1 {
			return finding("The merge "+titled(suspect)+" made "+change, ".", fmt.Sprintf(
				"Together with the %s that it brings in, it %s. %s",
				counted(compared-1, "commit"), own, ends))
		}
		return finding(titled(suspect)+" made "+change, ".", "Against its parent it "+own+". "+ends)
	case record.AmongSkipped:
		var suspects []string
		for _, c := range b.Suspects {
			suspects = append(suspects, titled(c))
		}
		headline := fmt.Sprintf("One or more of %d commits made %s", len(suspects), change)
		return finding(headline, ":", fmt.Sprintf(
			"%s. All but the first were skipped, so the change over %d commits together %s. %s",
			several(suspects, mostNamed), compared, own, ends))
	}
	led := fmt.Sprintf("The steps led to %s, which alone %s", titled(suspect), own)
	if compared > 1 {
		led = fmt.Sprintf("The steps led to %d commits that could only be measured together, of which the "+
			"newest is %s. Their change %s", compared, titled(suspect), own)
	}
	switch {
	case b.Outcome == record.Gradual && b.Ranges != nil: // older runs were called so without the evidence
		return finding("The change is gradual: no one commit made "+change, ".",
			fmt.Sprintf("%s. None of the %d ranges between the measured commits makes a quarter of that",
				ends, len(b.Ranges)))
	case b.Outcome == record.Gradual, b.Outcome == record.Divided:
		return finding("Several commits made "+change, ".", ends+". "+cmp.Or(r.largestRanges(), led))
	}
	return finding("No commit was confirmed to make "+change, ".", ends+". "+led)
}

func gitRange(r record.Range) string { return r.From.Short() + ".." + r.To.Short() }

// largestRanges says which commits make how much of a divided change, or is empty if that is not known.
func (r *run) largestRanges() string {
	var parts []string
	caveat := ""
	for _, part := range first(analysis.LargestRanges(r.Bisection), mostNamed) {
		name := fmt.Sprintf("the %s of %s", counted(part.Commits, "commit"), gitRange(part))
		if part.Commits > 1 {
			caveat = ". Within a range, that may come from one commit or from many"
		} else if part.To == r.Bisection.Suspects[0] {
			name = titled(part.To)
		}
		parts = append(parts, number.SpokenRatio(part.Ratio)+" from "+name)
	}
	return unlessBlank("The largest parts are %s", strings.Join(parts, "; ")) + caveat
}

// nextSearch is what to try after a bisection that has found no commit, or is empty.
func (r *run) nextSearch() string {
	b := r.Bisection
	switch {
	case b == nil:
	case b.Outcome == record.EndsAlike:
		return "A lower --threshold searches for a smaller change"
	case b.Outcome == record.OnGoodBranch && len(b.Suspects) > 0:
		return fmt.Sprintf("Bisect %s..%s", b.Suspects[0].Short(), b.Good.Short())
	case b.Outcome == record.Divided && b.Ends != nil && len(b.Suspects) > 0:
		for _, part := range analysis.LargestRanges(b) {
			if part.Commits > 1 && part.To != b.Suspects[0] { // the suspects cannot be split any further
				return "To go on, bisect " + gitRange(part)
			}
		}
	case b.Outcome == record.Unconfirmed:
		return "A step may have gone the wrong way, so raise --time"
	}
	return ""
}

// steps lists the commits that a bisection measured, in that order.
func (r *run) steps() doc.Section {
	b := r.Bisection
	if b == nil {
		return doc.Section{}
	}
	t := doc.Table{Columns: []doc.Column{
		words("commit"), doc.NumberColumn("vs good"), doc.NumberColumn("95% interval"), bars, words("side"),
		words("subject"),
	}}
	add := func(c record.Commit, ratio *record.Estimate, side string) {
		var value, interval string
		var bar doc.Cell
		if ratio != nil {
			value, interval = number.Times(*ratio)
			bar.Bar = ratioBar(*ratio)
		}
		t.Rows = append(t.Rows, doc.Row{
			Cells: []doc.Cell{
				text(c.Short()), text(value), quiet(interval), bar, text(side), text(c.Subject),
			},
			Strong: b.Commit != nil && c.Hash == *b.Commit,
		})
	}
	add(b.Good, nil, "good end")
	add(b.Bad, b.Ends, "bad end")
	var skips doc.List
	for _, step := range b.Steps {
		side := string(step.Side)
		if step.Unsure {
			side += ", unsure"
		}
		add(step.Commit, step.Ratio, side)
		if step.Side == record.NoSide {
			skips = append(skips, step.Short()+" was skipped: "+step.Reason)
		}
	}
	took := time.Duration(b.Seconds * float64(time.Second)).Round(time.Second)
	note := doc.Note(fmt.Sprintf("Files that are built change in %s of the range. The search took %s and %s.",
		counted(b.Commits, "commit"), counted(len(b.Steps), "step"), took))
	return doc.Section{
		ID: "steps", Title: "Steps of the bisection",
		Blocks: append([]doc.Block{tidy(t.FitBars()), note}, listOrNothing(skips)...),
	}
}
