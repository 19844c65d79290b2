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
		value, interval := number.Times(*res.Ratio)
		blocks := []doc.Block{
			doc.Paragraph(fmt.Sprintf("From %s to %s: %s, 95%% interval %s, %s.",
				res.Baseline, res.Name, value, interval, res.Verdict)),
			waterfall(*res.Gap, r.times, mostSteps),
		}
		if res.Gap.Unit.Quantity == record.CPUPerUnit {
			blocks = append(blocks, doc.Note(wordingOf(*res.Gap).basis))
		}
		if functions := r.functionChanges(res, mostMovers); functions != nil {
			blocks = append(blocks, functions,
				doc.Note(ownTimeNote+" These are the largest changes beyond noise."))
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

// functionChanges is nil if there are none. A run keeps only the largest, so the rest cannot be counted.
func (r *run) functionChanges(res *record.Result, limit int) doc.Block {
	if blocks := changeTable(*res.Gap, r.times, "function", res.Gap.Functions, limit); blocks != nil {
		return blocks[0]
	}
	return nil
}
