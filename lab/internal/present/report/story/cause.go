package story

import (
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
	"splab/lab/internal/shell"
)

// A short report has one table for the cause: the one that is nearest to what the user can change.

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
	slower := r.explained()
	differs := res.Gap != nil && res.Verdict.IsChange()
	hasNoBaseline := res.Baseline == ""
	from := "from " + res.Baseline + " to " + res.Name
	section := func(title string, blocks ...doc.Block) doc.Section {
		return doc.Section{ID: "cause", Title: title, Blocks: inferredNote(blocks)}
	}
	lines := notableRows(record.ByLine, slower.InSQL[record.ByLine])
	waits := notableRows(record.ByWait, slower.InSQL[record.ByWait])
	inSQL := hasNoBaseline || differs && r.leadsWithSQL(res)
	switch {
	case differs && r.acrossBuilds() && len(movedRows(*res.Gap)) > 0:
		return section("Lines of C, "+from+", in "+r.times.Heading(r.Unit),
			withoutNotes(lineChangeTable(*res.Gap, r.times, causeRows-1))...), r.diff(res, record.BySource)
	case hasCostlyLine(slower) && (hasNoBaseline || differs && !r.acrossBuilds()):
		return section("Lines of C in "+slower.Name,
				withoutNotes(lineTable(slower.Lines, r.measure(slower), causeRows-1))...),
			r.explain(slower, record.BySource)
	case inSQL && slices.ContainsFunc(lines, func(row record.Row) bool { return row.Line > 0 }):
		return section("Lines of "+slower.Name,
				sqlTable(record.ByLine, first(lines, causeRows-1), r.measure(slower), "")...),
			r.explain(slower, record.ByLine)
	case (hasNoBaseline || differs) && waitsMost(slower) && waits != nil:
		return section("Waits of "+slower.Name, sqlTable(record.ByWait, waits, r.measure(slower), "")...),
			r.explain(slower, record.ByWait)
	case differs && analysis.ComparePlans(r.Result(res.Baseline), res) != nil,
		hasNoBaseline && res.Hotspot != nil && res.Hotspot.By == record.ByNode:
		return section("Plans", r.planBlocks(res, causeRows+1)...), r.explain(slower, record.ByNode)
	case !differs:
		return section("Where the time goes", r.mainCosts(res)...), r.explain(res, record.ByCall)
	}
	if functions := r.functionChanges(res, causeRows); functions != nil && r.acrossBuilds() {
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

// waitsMost reports whether most of a result's time is off the CPU.
func waitsMost(res *record.Result) bool {
	const most = 0.5
	return len(res.Costs) > 0 && res.Costs[0].Category == "waiting" && res.Costs[0].Share > most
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
