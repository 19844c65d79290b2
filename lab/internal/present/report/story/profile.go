package story

import (
	"fmt"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// listed is how many functions or callers a profile's report names.
const listed = 20

// Explanation tells where one profile's time goes.
func Explanation(e record.Explanation, style Style) doc.Doc {
	var about []string
	if e.Samples > 0 {
		about = append(about, counted(e.Samples, "stack"))
	}
	if e.Event != "" {
		about = append(about, "event "+e.Event)
	}
	sections := categorySections
	if e.By != "" {
		sections = views[e.By].explanation
	}
	return doc.Doc{
		Title:    "Profile of " + e.Source,
		Subtitle: strings.Join(about, "; "),
		Sections: append(sections(e),
			doc.Section{
				ID: "flames", Title: "Flame graph", Menu: "Flame graph",
				Blocks: unlessProfileIsEmpty(len(e.Costs), doc.Flames{New: e.Source}, e.View),
			},
			style.warnings(e.Diagnostics)),
		Advice: style.fixes(e.Diagnostics),
	}
}

// views has the sections of each value of --by.
var views = map[record.Split]struct {
	explanation func(record.Explanation) []doc.Section
	diff        func(record.Diff) []doc.Section
}{
	record.ByLine:       {sqlSections, sqlChanges},
	record.ByStatement:  {sqlSections, sqlChanges},
	record.ByNode:       {sqlSections, sqlChanges},
	record.ByWait:       {sqlSections, sqlChanges},
	record.ByCall:       {callSections, callChanges},
	record.BySource:     {sourceSections, sourceChanges},
	record.ByAllocation: {allocationSections, allocationChanges},
}

// unlessProfileIsEmpty is for a result that was counted and not profiled.
func unlessProfileIsEmpty(categories int, flames doc.Flames, view record.View) []doc.Block {
	if categories == 0 && view.By == record.ByAllocation {
		return nil
	}
	return []doc.Block{flames}
}

func explanationLead(e record.Explanation) doc.Lead {
	m := measureOf(e)
	largest := largestCosts(e.Costs, m)
	switch {
	case largest == "":
		return claim("The profile is empty")
	case e.NsPerUnit == nil && onlyWaits(e):
		return longestWaits(e)
	case e.NsPerUnit == nil:
		return claim("The profile has " + largest)
	}
	total := fmt.Sprintf("Of %s per %s (%s)",
		m.scale.Say(e.NsPerUnit.Value), e.Unit, number.Margin(*e.NsPerUnit))
	return finding(join(", ", total, usedCPU(e.Workers, e.CPUNsPerUnit, m.scale)), ":",
		join(". ", largest, hotspot(e.Hotspot, "the time", e.Unit)))
}

func categorySections(e record.Explanation) []doc.Section {
	m := measureOf(e)
	findings := []doc.Block{explanationLead(e)}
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
	if e.Workers > 0 {
		costs = append(costs, doc.Note(workersNote))
	}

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
	callers := callerTable(e.Costs, e.Requests, m, needsCallers)
	if onlyWaits(e) && callers != nil {
		return []doc.Section{
			{ID: "findings", Blocks: findings},
			{ID: "callers", Title: "Who waited", Blocks: callers},
		}
	}
	return []doc.Section{
		{ID: "findings", Blocks: findings},
		{ID: "costs", Title: "By category", Blocks: unlessEmpty(costs)},
		{ID: "functions", Title: "By function", Blocks: unlessEmpty(inferredNote(hottest))},
		{ID: "callers", Title: "Who asked for the work", Blocks: callers},
	}
}

// unlessEmpty drops blocks that begin with a table without rows.
func unlessEmpty(blocks []doc.Block) []doc.Block {
	if t, ok := blocks[0].(doc.Table); ok && len(t.Rows) == 0 {
		return nil
	}
	return blocks
}
