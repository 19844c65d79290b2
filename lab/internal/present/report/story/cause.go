package story

import (
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
	"splab/lab/internal/shell"
)

// A short report has one table for the cause: the one that package analysis has chosen.

// How many rows that table has: for two results, and for more, whose report is longer anyway.
const (
	causeRows     = 5
	moreCauseRows = 12
)

// cause also gives the arguments of the command that has more of the same. They may be nil.
func (r *run) cause() (doc.Section, []string) {
	res := r.found.Focus
	if !slices.Contains(r.profiled(), res) {
		return doc.Section{}, nil
	}
	cause := r.found.Cause
	in, by := cause.In, cause.Table
	differs := res.Gap != nil && res.Verdict.IsChange()
	from := "from " + res.Baseline + " to " + res.Name
	section := func(title string, blocks ...doc.Block) doc.Section {
		return doc.Section{ID: "cause", Title: title, Blocks: inferredNote(blocks)}
	}
	switch {
	case by == record.BySource && differs && r.acrossBuilds():
		return section("Lines of C, "+from+", in "+r.times.Heading(r.Unit),
			withoutNotes(lineChangeTable(*res.Gap, r.times, causeRows-1))...), r.diff(res, by)
	case by == record.BySource:
		return section("Lines of C in "+in.Name,
			withoutNotes(lineTable(in.Lines, r.measure(in), causeRows-1))...), r.explain(in, by)
	case by == record.ByNode:
		return section("Plans", r.planBlocks(res, causeRows+1)...), r.explain(in, by)
	case by.IsOfSQL() && notableRows(by, in.InSQL[by]) != nil:
		rows := first(notableRows(by, in.InSQL[by]), causeRows-1)
		return section(capital(levels[by].noun)+"s of "+in.Name, sqlTable(by, rows, r.measure(in), "")...),
			r.explain(in, by)
	case !differs:
		return section("Where the time goes", r.mainCosts(res)...), r.explain(res, record.ByCall)
	}
	if functions := r.functionChanges(res, causeRows); functions != nil && by == record.ByCall {
		return section("Each function's own time, "+from, functions), r.diff(res, record.ByCall)
	}
	rows := causeRows
	if len(r.Results) > 2 {
		rows = moreCauseRows
	}
	return section("What makes the difference, "+from, waterfall(*res.Gap, r.times, rows)),
		r.diff(res, record.ByCall)
}

func withoutNotes(blocks []doc.Block) []doc.Block {
	return slices.DeleteFunc(blocks, func(b doc.Block) bool {
		_, isNote := b.(doc.Note)
		return isNote
	})
}

// mainCosts are a result's, beside those of its baseline.
func (r *run) mainCosts(res *record.Result) []doc.Block {
	results := slices.DeleteFunc(r.profiled(), func(other *record.Result) bool {
		return other != res && other.Name != res.Baseline
	})
	m := r.costMatrix(results, causeRows)
	if m.inferred {
		return []doc.Block{m.columnPerResult(), doc.Note(mostlyInferredNote)}
	}
	return []doc.Block{m.columnPerResult()}
}

func (r *run) explain(res *record.Result, by record.Split) []string {
	return []string{"explain", r.Dir + ":" + res.Name, "--by", string(by)}
}

func (r *run) diff(res *record.Result, by record.Split) []string {
	return []string{"diff", r.Dir + ":" + res.Baseline, r.Dir + ":" + res.Name, "--by", string(by)}
}

// deeper ends a short report with the commands for more. It is empty for a run that is not saved.
func deeper(dir string, arguments []string) doc.Section {
	if dir == "" {
		return doc.Section{}
	}
	blocks := []doc.Block{doc.Paragraph("To look deeper, open the run's report.html, or:")}
	for _, words := range [][]string{arguments, {"report", dir, "--full"}} {
		if words != nil {
			blocks = append(blocks, doc.Command("splab "+shell.Join(words...)))
		}
	}
	return doc.Section{ID: "deeper", Blocks: blocks}
}
