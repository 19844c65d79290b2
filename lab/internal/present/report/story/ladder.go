package story

import (
	"cmp"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// longestHeading is the longest name that fits above a column of numbers.
const longestHeading = 14

// ladderTitle names throughput too under pgbench, as that is then what the bars show.
func (r *run) ladderTitle() string {
	if r.UsedPgbench() {
		return "Time per " + r.Unit + ", and throughput"
	}
	return "Time per " + r.Unit
}

// ladder lists every result with its time and its ratio to its baseline.
func (r *run) ladder() []doc.Block {
	if len(r.found.Ladder) == 0 {
		return nil
	}
	s := r.times
	var rates []string
	for _, res := range r.found.Ladder {
		if res.Rate != "" && !slices.Contains(rates, res.Rate) {
			rates = append(rates, res.Rate)
		}
	}
	barColumn := bars
	if r.UsedPgbench() {
		rates = []string{"tps"}
		barColumn.Title = "throughput"
	}
	t := doc.Table{Columns: r.keyColumns()}
	t.Keys = len(t.Columns)
	t.Columns = append(t.Columns,
		doc.NumberColumn(s.Heading(r.Unit)),
		doc.Column{Kind: doc.Number, Spare: true}, // the time's margin
		doc.NumberColumn("CPU"),
		doc.NumberColumn(strings.Join(rates, ", ")),
		barColumn,
		doc.NumberColumn(r.versus()),
		doc.NumberColumn("95% interval"),
		words("verdict"),
		doc.NumberColumn("published"),
		words("sweep"),
		doc.NumberColumn("samples"),
	)

	marks := r.sweepMarks()
	showCPU := slices.ContainsFunc(r.found.Ladder, cpuDiffers)
	for i, res := range r.found.Ladder {
		var time, spread, cpu, rate, bar, value, interval, verdict, published, samples doc.Cell
		if e := res.NsPerUnit; e != nil && e.Value > 0 {
			time = text(s.Format(e.Value))
			spread = quiet(number.Margin(*e))
			if res.Load != nil { // with many clients, the time of one says little
				e = analysis.Throughput(res)
			}
			bar = doc.Cell{Tone: tone(res.Verdict), Bar: &doc.Bar{To: e.Value, Low: e.Low, High: e.High}}
			if res.Rate != "" {
				rate = text(perSecond(res))
			} else if res.Load != nil {
				rate = text(number.Amount(res.TPS))
			}
		} else {
			time = quiet("n/a")
			samples = text(number.Fixed(float64(len(res.Samples)), 0))
		}
		if showCPU && res.CPUNsPerUnit != nil {
			cpu = text(s.Format(res.CPUNsPerUnit.Value))
		}
		isBase := r.IsBaseline(res)
		if analysis.BaselineOf(r.Run, res) != nil {
			v, between := number.Times(*res.Ratio)
			value = text(v)
			interval = quiet(between)
			verdict = doc.Cell{Text: string(res.Verdict), Tone: tone(res.Verdict)}
		} else if isBase {
			verdict = quiet("baseline")
		}
		// Published ratios are between variants, so beside a ratio between
		// servers they would mislead. Those runs list them under the table.
		if res.PublishedRatio > 0 && !r.acrossBuilds() && res.Baseline != "" {
			published = text(publishedRatio(res))
		}
		t.Rows = append(t.Rows, doc.Row{
			Cells: append(r.keyCells(res), time, spread, cpu, rate, bar, value, interval, verdict, published,
				marks[res], samples),
			Strong: isBase && t.Keys == 1,
			Break:  r.beginsSeries(r.found.Ladder, i),
		})
	}
	return append([]doc.Block{tidy(t.CutBars(0))}, r.ladderNotes()...)
}

// cpuDiffers reports whether a result's CPU time is news, beside its wall time.
func cpuDiffers(res *record.Result) bool {
	const mostlyOnCPU = 0.9
	return res.CPUNsPerUnit != nil && (hasWorkers(res) || res.CPUNsPerUnit.Value < mostlyOnCPU*res.Ns())
}

func (r *run) ladderNotes() []doc.Block {
	var notes []string
	has := func(test func(*record.Result) bool) bool { return slices.ContainsFunc(r.found.Ladder, test) }
	if has(func(res *record.Result) bool { return res.NsPerUnit == nil }) {
		notes = append(notes, "n/a: too few samples for an estimate, which takes two sets of backends.")
	}
	notes = append(append(notes, r.clientsNote()), r.conditions()...)
	if has(func(res *record.Result) bool { return res.PublishedRatio > 0 && res.PublishedRatio != 1 }) {
		notes = append(notes, r.publishedNote())
	}
	if notes = slices.DeleteFunc(notes, func(s string) bool { return s == "" }); len(notes) == 0 {
		return nil
	}
	return []doc.Block{doc.Note(strings.Join(notes, " "))}
}

// publishedNote is empty if a short report has no such ratios to explain.
func (r *run) publishedNote() string {
	source := "Published ratios were not measured in this run"
	if r.PublishedBy != "" {
		source += ". Source: " + strings.TrimSuffix(r.PublishedBy, ".")
	}
	if !r.acrossBuilds() {
		return source + "."
	}
	if !r.Full {
		return ""
	}
	var list []string
	for _, res := range r.found.Ladder {
		item := r.KeyOf(res).OnAnyBuild().String() + " " + publishedRatio(res)
		if res.PublishedRatio > 0 && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return "Published, between variants: " + strings.Join(list, "; ") + ". " + source + "."
}

func publishedRatio(res *record.Result) string {
	value, _ := number.Times(record.Estimate{Value: res.PublishedRatio})
	return value
}

// versus heads the column of ratios.
func (r *run) versus() string {
	name := "baseline"
	if base := analysis.BaselineOf(r.Run, r.found.Focus); base != nil && r.acrossBuilds() {
		name = base.Server
	} else if base != nil && r.ComparesPoints() {
		name = r.firstSwept(base)
	} else if base != nil {
		name = base.Variant
	}
	stoodIn := r.acrossBuilds() &&
		slices.ContainsFunc(r.Skipped, func(skip record.Skipped) bool { return skip.StandIn != "" })
	if len(name) > longestHeading || stoodIn { // then no one server is the baseline of all
		name = "baseline"
	}
	return "vs " + name
}

// keyColumns are the parts of a result's name, each in a column of its own.
func (r *run) keyColumns() []doc.Column {
	columns := []doc.Column{words("variant")}
	for _, param := range r.Swept {
		columns = append(columns, words(param))
	}
	if r.acrossBuilds() {
		columns = append(columns, words("server"))
	}
	return columns
}

func (r *run) keyCells(res *record.Result) []doc.Cell {
	cells := []doc.Cell{text(cmp.Or(res.Variant, res.Name))}
	for _, param := range r.Swept {
		cells = append(cells, text(res.Params[param]))
	}
	if r.acrossBuilds() {
		cells = append(cells, text(res.Server))
	}
	return cells
}

func tone(v record.Verdict) doc.Tone {
	switch v {
	case record.Slower, record.More:
		return doc.Worse
	case record.Faster, record.Fewer:
		return doc.Better
	}
	return ""
}
