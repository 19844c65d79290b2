package story

import (
	"fmt"
	"math"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// listed is how many functions or callers a profile's report names.
const listed = 20

// Explanation tells where one profile's time goes.
func Explanation(e record.Explanation) doc.Doc {
	var about []string
	if e.Samples > 0 {
		about = append(about, counted(e.Samples, "stack"))
	}
	if e.Event != "" {
		about = append(about, "event "+e.Event)
	}
	m := newMeasure(e.NsPerUnit, e.Unit)

	findings := []doc.Block{claim("The profile is empty")}
	if largest := largestCosts(e.Costs); largest != "" && e.NsPerUnit != nil {
		findings[0] = finding(fmt.Sprintf("Of %s per %s (%s)",
			number.Duration(e.NsPerUnit.Value), e.Unit, number.Margin(*e.NsPerUnit)), ":", largest)
	} else if largest != "" {
		findings[0] = claim("The profile has " + largest)
	}
	categories := doc.Table{Columns: append([]doc.Column{words("category")}, m.columns()...)}
	costs := []doc.Block{nil}
	for _, c := range e.Costs {
		name := swatch(c.Category)
		if mostlyInferred(c) {
			name.Text += " ~"
			costs = append(costs[:1], doc.Note(mostlyInferredNote))
		}
		if c.Category == attribute.Unlisted {
			findings = append(findings,
				doc.Paragraph(number.Percent(c.Share, 2)+
					" is unlisted: the text leaves it out, so any category may be larger than shown."))
		}
		categories.Rows = append(categories.Rows, doc.Row{
			Cells: append([]doc.Cell{name}, m.cells(c.Category, c.Share, c.NsPerUnit)...),
		})
	}
	costs[0] = tidy(categories.FitBars())

	functions := doc.Table{
		Columns: append([]doc.Column{words("function"), spare("category")}, m.columns()...),
	}
	for _, f := range first(e.Functions, listed) {
		functions.Rows = append(functions.Rows, doc.Row{
			Cells: append([]doc.Cell{function(f.Name), swatch(f.Category)},
				m.cells(f.Category, f.Share, f.NsPerUnit)...),
		})
	}
	hottest := []doc.Block{tidy(functions.FitBars())}
	if n := len(e.Functions) - listed; n > 0 {
		hottest = append(hottest,
			doc.Note("Not shown: "+counted(n, "smaller function")+". --format csv lists them."))
	}
	callers := callerTable(e.Costs, e.NsPerUnit, e.Unit, func(c record.Cost) bool {
		return c.Share >= leastForCallers && (isMemory(c.Category) || isOutside(c.Category))
	})
	return doc.Doc{
		Title:    "Profile of " + e.Source,
		Subtitle: strings.Join(about, "; "),
		Sections: []doc.Section{
			{ID: "findings", Blocks: findings},
			{ID: "costs", Title: "By category", Blocks: unlessEmpty(costs)},
			{ID: "functions", Title: "By function", Blocks: unlessEmpty(inferredNote(hottest))},
			{
				ID:     "callers",
				Title:  "Who asked for the work",
				Blocks: unlessEmpty(inferredNote([]doc.Block{callers})),
			},
			{
				ID:     "flames",
				Title:  "Flame graph",
				Menu:   "Flame graph",
				Blocks: []doc.Block{doc.Flames{New: e.Source}},
			},
			warnings(e.Doubts),
		},
	}
}

// unlessEmpty drops blocks that begin with a table without rows.
func unlessEmpty(blocks []doc.Block) []doc.Block {
	if t, ok := blocks[0].(doc.Table); ok && len(t.Rows) == 0 {
		return nil
	}
	return blocks
}

// Diff tells how two profiles differ. Its flame graphs are named "base" and "new".
func Diff(d record.Diff) doc.Doc {
	var categories []doc.Block
	if len(beyondNoise(d, d.Categories)) > 0 {
		categories = []doc.Block{waterfall(d, listed)}
	}
	return doc.Doc{
		Title:    "Difference between two profiles",
		Subtitle: "base: " + d.Base + "; new: " + d.New,
		Sections: []doc.Section{
			{ID: "findings", Blocks: diffFindings(d)},
			{ID: "costs", Title: "By category", Blocks: categories},
			{
				ID:     "functions",
				Title:  "By function",
				Blocks: inferredNote(changeTable(d, "function", d.Functions, listed)),
			},
			{
				ID:     "callers",
				Title:  "By caller",
				Blocks: inferredNote(changeTable(d, "caller", d.Callers, listed/2)),
			},
			{
				ID:     "flames",
				Title:  "Flame graph",
				Menu:   "Flame graph",
				Blocks: []doc.Block{doc.Flames{Base: "base", New: "new", Differential: true}},
			},
			warnings(d.Doubts),
		},
	}
}

// wording is how a diff's figures read in its unit.
type wording struct {
	say func(float64) string
	// what follows a figure, and basis tells the reader what the figures are.
	what, basis string
}

func wordingOf(d record.Diff) wording {
	s, heading := diffScale(d)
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
			say:   number.Duration,
			what:  "per " + d.Unit.Per,
			basis: "Figures are absolute, in " + heading + ".",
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
