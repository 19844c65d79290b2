package story

import (
	"fmt"
	"math"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// Diff tells how two profiles differ. Its flame graphs are named "base" and "new".
func Diff(d record.Diff, style Style) doc.Doc {
	sections := categoryChanges
	if d.By != "" {
		sections = views[d.By].diff
	}
	flames := doc.Flames{New: "new", Differential: true}
	return doc.Doc{
		Title:    "Difference between two profiles",
		Subtitle: "base: " + d.Base + "; new: " + d.New,
		Sections: append(sections(d),
			doc.Section{
				ID: "flames", Title: "Flame graph", Menu: "Flame graph",
				Blocks: unlessProfileIsEmpty(len(d.Categories), flames, d.View),
			},
			style.warnings(d.Diagnostics)),
		Advice: style.fixes(d.Diagnostics),
	}
}

func categoryChanges(d record.Diff) []doc.Section {
	var categories []doc.Block
	if len(beyondNoise(d, d.Categories)) > 0 {
		categories = []doc.Block{waterfall(d, number.Scale{}, listed)}
	}
	functions := changeTable(d, number.Scale{}, "function", d.Functions, listed)
	if functions != nil {
		functions = append(functions, doc.Note(ownTimeNote))
	}
	callers := changeTable(d, number.Scale{}, "caller", d.Callers, listed/2)
	return []doc.Section{
		{ID: "findings", Blocks: diffFindings(d)},
		{ID: "costs", Title: "By category", Blocks: categories},
		{ID: "functions", Title: "By function", Blocks: inferredNote(functions)},
		{ID: "callers", Title: "By caller", Blocks: inferredNote(callers)},
	}
}

// wording is how a diff's figures read in its unit.
type wording struct {
	say func(float64) string
	// what follows a figure, and basis tells the reader what the figures are.
	what, basis string
}

func wordingOf(d record.Diff) wording {
	s, heading := diffScale(d, number.Scale{})
	inAll := func(time string) wording {
		return wording{
			say:  s.Spoken,
			what: "of " + time,
			basis: "Figures are " + time + " in all, as times per unit are not known for both sides. " +
				"They compare like with like only if both recordings did the same work.",
		}
	}
	switch d.Unit.Quantity {
	case record.TimePerUnit:
		return wording{
			say:   s.Say,
			what:  "per " + d.Unit.Per,
			basis: "Figures are absolute, in " + heading + ".",
		}
	case record.CPUPerUnit:
		return wording{
			say:  s.Say,
			what: "of CPU time per " + d.Unit.Per,
			basis: "Figures are in " + heading + ", for all processes: with parallel workers, " +
				"a difference in wall time has no parts.",
		}
	case record.CPUTime:
		return inAll("CPU time")
	case record.WallTime:
		return inAll("wall time")
	}
	return wording{
		say: func(v float64) string { return number.Fixed(100*v, 2) + " points" },
		basis: "Figures are shares of each profile, as no time is known for both sides. " +
			"One share grows whenever another shrinks, even if its code is no slower.",
	}
}

func diffFindings(d record.Diff) []doc.Block {
	w := wordingOf(d)
	blocks := []doc.Block{diffLead(d, w)}
	if where := gapHotspot(d, "the base", "the new profile"); where != "" {
		blocks = append(blocks, doc.Paragraph(where+"."))
	}
	if under := causes(d, d.Hotspot != nil); under != "" {
		blocks = append(blocks, doc.Paragraph(under+"."))
	}
	if functions := movers(d, w.say, mostFunctions); functions != "" {
		blocks = append(blocks, doc.Paragraph("By function: "+functions+"."))
	}
	if !d.Tested {
		w.basis += " The numbers of stacks are unknown, so no change can be told from noise."
	}
	return append(blocks, doc.Note(w.basis))
}

func diffLead(d record.Diff, w wording) doc.Lead {
	var moved []string
	for _, c := range first(beyondNoise(d, d.Categories), mostCategories) {
		moved = append(moved,
			w.say(math.Abs(c.Delta.Value))+" "+moreOrLess(c.Delta.Value)+" in "+label(c.Name))
	}
	inShares := d.Unit.Quantity == record.Share
	functionsMoved := len(beyondNoise(d, d.Functions)) > 0
	switch delta := d.Total.Delta.Value; {
	case inShares && onlyWaitsChange(d):
		return changedWaits(d)
	case !inShares && delta != 0 && (d.Total.Significant || !d.Tested):
		total := fmt.Sprintf("The new profile has %s %s %s than the base",
			w.say(math.Abs(delta)), w.what, moreOrLess(delta))
		return finding(total, ":", accounts(d, w.say, mostCategories))
	case len(moved) > 0 && inShares:
		return claim("The new profile has " + and(moved))
	case len(moved) > 0:
		return finding("The totals cannot be told apart", ",", "but the new profile has "+and(moved))
	case d.Tested && (functionsMoved || len(beyondNoise(d, d.Callers)) > 0):
		return finding("No category differs by more than noise", ",", "but time moved within them")
	case d.Tested:
		return claim("Nothing differs by more than noise")
	case !functionsMoved:
		return claim("No category or function differs")
	}
	return claim("No category differs")
}
