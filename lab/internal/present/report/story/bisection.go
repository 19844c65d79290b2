package story

import (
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
	ends := "From end to end it is " + r.ratio.Spoken(*b.Ends)
	suspect := b.Suspects[0]
	if b.Outcome == record.OnGoodBranch {
		return finding("The change is on the good end's own branch", ":",
			"the merge base, "+titled(suspect)+", is like the bad end")
	}
	own := "has no ratio"
	last := analysis.Followed(r.Run)
	if last != nil {
		own = "is " + r.ratio.Spoken(*last.Ratio)
	}
	switch b.Outcome {
	case record.Found:
		if last != nil && analysis.LeavesSome(*last.Ratio, *b.Ends) {
			ends += ", so other commits seem to add to it"
		}
		return finding(titled(suspect)+" made "+change, ".", "Against its parent it "+own+". "+ends)
	case record.AmongSkipped:
		var suspects []string
		for _, c := range b.Suspects {
			suspects = append(suspects, titled(c))
		}
		return finding(fmt.Sprintf("One of %d commits made %s", len(suspects), change), ":", fmt.Sprintf(
			"%s. All but the first were skipped, so they were measured together, and the change %s. %s",
			several(suspects, mostNamed), own, ends))
	case record.Gradual:
		return finding("The change is gradual: no one commit made "+change, ".", fmt.Sprintf(
			"%s. It passes half way at %s, which alone %s", ends, titled(suspect), own))
	}
	return finding("No commit was confirmed to make "+change, ".", fmt.Sprintf(
		"%s. The steps led to %s, which alone %s", ends, titled(suspect), own))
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
	case b.Outcome == record.Gradual:
		return "To go on, bisect each side of that commit"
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
			value, interval = r.ratio(*ratio)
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
