package story

import (
	"fmt"
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// How much of a run's gaps a report shows.
const (
	mostSteps    = 10 // of a waterfall
	mostMovers   = 8
	mostFeatured = 4 // contrasts between builds
)

// gaps splits each result's difference from its baseline.
func (r *run) gaps() []doc.Block {
	results := slices.DeleteFunc(slices.Clone(r.found.Compared), func(res *record.Result) bool {
		return res.Gap == nil
	})
	if len(results) == 0 {
		return nil
	}
	choice := doc.Choice{Label: "From the baseline to"}
	for i, res := range results {
		value, interval := number.Ratio(*res.Ratio)
		blocks := []doc.Block{
			doc.Paragraph(fmt.Sprintf("From %s (base) to %s (new): %s, 95%% interval %s, %s.",
				res.Baseline, res.Name, value, interval, res.Verdict)),
			waterfall(*res.Gap, mostSteps),
		}
		if res.Gap.Unit.Quantity == record.CPUPerUnit {
			blocks = append(blocks, doc.Note(wordingOf(*res.Gap).basis))
		}
		// A run keeps only the largest changes, so those left out cannot be counted.
		if functions := changeTable(*res.Gap, "function", res.Gap.Functions, mostMovers); functions != nil {
			blocks = append(blocks, functions[0],
				doc.Note("Only the largest changes beyond noise are shown; splab diff has more, "+
					"and their callers."))
		} else {
			blocks = append(blocks, doc.Note("No single function changed by more than noise."))
		}
		choice.Options = append(choice.Options, doc.Option{
			Name:     res.Name,
			Featured: res.Verdict.IsChange() && (i == 0 || r.acrossBuilds() && i < mostFeatured),
			Blocks:   inferredNote(blocks),
		})
	}
	return []doc.Block{choice}
}
