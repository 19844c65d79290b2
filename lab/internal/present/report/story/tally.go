package story

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file has the finding and the table of many comparisons: a survey's, or those of several runs.

// How many changes are explained. The others are only named.
const (
	mostRegressionsTold = 3
	mostWinsTold        = 2
)

const (
	// fewestRows is how far a short table is filled up with results that did not change.
	fewestRows = 8
	// modestChange is the logarithm of a ratio that the bars always have room for.
	modestChange = 0.1
)

type tally struct {
	analysis.Tally
	Style
	// several says that results need their experiment's name.
	several bool
}

func newTally(counted analysis.Tally, style Style) tally {
	t := tally{Tally: counted, Style: style}
	return t
}

func (t tally) name(e analysis.Entry) string {
	if t.several {
		return e.Name + "/" + e.Result.Name
	}
	return e.Result.Name
}

func (t tally) compared() []analysis.Entry {
	return slices.Concat(t.Slower, t.Faster, t.Unclear, t.Same, t.Voided)
}

// sentences begin with the worst regression, or else with there being none.
func (t tally) sentences() []doc.Lead {
	if len(t.compared()) == 0 {
		return nil
	}
	sentences := t.changes(t.Slower, t.most(mostRegressionsTold, 2))
	switch {
	case len(t.Slower) > 0:
	case len(t.Faster) > 0:
		sentences = append(sentences, claim("Nothing was found to be slower"))
	default:
		sentences = append(sentences, claim("Nothing was found to be slower or faster"))
	}
	sentences = append(sentences, t.changes(t.Faster, t.most(mostWinsTold, 1))...)
	sentences = append(sentences, t.numbers())
	for _, mean := range t.Means {
		sentences = append(sentences, claim(fmt.Sprintf("The geometric mean of %s%s is %s",
			counted(mean.Results, "ratio"), unlessBlank(" on %s", mean.Server),
			number.SpokenRatio(mean.Ratio))))
	}
	return sentences
}

func (t tally) changes(entries []analysis.Entry, told int) []doc.Lead {
	var sentences []doc.Lead
	var others []string
	for i, e := range entries {
		if i >= told {
			others = append(others, t.name(e)+" ("+number.Ratio(*e.Result.Ratio)+")")
			continue
		}
		r := newRun(e.Run, t.Style)
		r.times = number.Scale{} // as the results are of unrelated jobs
		sentence := r.difference(e.Result, "")
		if t.several {
			sentence.Claim = e.Name + ": " + sentence.Claim
		}
		sentences = append(sentences, sentence)
	}
	if others != nil {
		sentences = append(sentences,
			finding("Also "+string(entries[0].Result.Verdict), ":", several(others, mostNamed)))
	}
	return sentences
}

func (t tally) numbers() doc.Lead {
	parts := []string{
		fmt.Sprintf("%d slower", len(t.Slower)),
		fmt.Sprintf("%d faster", len(t.Faster)),
		fmt.Sprintf("%d unchanged to within 1%%", len(t.Same)),
		fmt.Sprintf("%d unclear", len(t.Unclear)+len(t.Voided)),
	}
	var details []string
	if len(t.Voided) > 0 {
		details = append(details, "A warning takes the verdict from "+counted(len(t.Voided), "result"))
	}
	if len(t.Unclear) > 0 {
		if e := t.MostUnseen(); e.Result.Ratio.High > 1 {
			interval := number.RatioInterval(*e.Result.Ratio)
			details = append(details, fmt.Sprintf("The most that may have been missed is in %s, "+
				"whose 95%% interval is %s", t.name(e), interval))
		}
	}
	return finding("Of "+counted(len(t.compared()), "comparison")+": "+and(parts), ".",
		strings.Join(details, ". "))
}

// table has a row for each comparison, in the order of the sentences.
func (t tally) table() []doc.Block {
	table := doc.Table{Columns: []doc.Column{
		words("result"), doc.NumberColumn("baseline"), doc.NumberColumn("time"), spare("per"), bars,
		doc.NumberColumn("change"), doc.NumberColumn("95% interval"), words("verdict"),
		doc.NumberColumn("screening"),
	}}
	hasSuspect := false
	hidden := 0
	for _, group := range [][]analysis.Entry{t.Slower, t.Faster, t.Unclear, t.Same, t.Voided, t.Lone} {
		for i, e := range group {
			if !t.Full && len(table.Rows) >= fewestRows && !e.Result.Verdict.IsChange() {
				hidden++
				continue
			}
			row := doc.Row{Cells: t.cells(e), Break: i == 0 && len(table.Rows) > 0 && t.Full}
			table.Rows = append(table.Rows, row)
			hasSuspect = hasSuspect || e.Result.ScreeningRatio != nil
		}
	}
	if len(table.Rows) == 0 {
		return nil
	}
	blocks := []doc.Block{tidy(table.CutBars(modestChange))}
	if hidden > 0 {
		blocks = append(blocks,
			doc.Note("Not shown: "+counted(hidden, "more result")+" without a clear change."))
	}
	if hasSuspect && t.Full {
		blocks = append(blocks, doc.Note("A result with a figure under \"screening\" was a suspect, and "+
			"its other figures come from fresh samples. The survey's other results were only screened."))
	}
	return blocks
}

func (t tally) cells(e analysis.Entry) []doc.Cell {
	res := e.Result
	var baseline, bar, change, interval, screening doc.Cell
	time := quiet("n/a")
	if res.NsPerUnit != nil {
		time = text(number.Duration(res.Ns()))
	}
	if base := analysis.BaselineOf(e.Run, res); base != nil {
		baseline = text(number.Duration(base.Ns()))
		value, between := number.Times(*res.Ratio)
		change = text(value)
		interval = quiet(between)
	}
	if res.Ratio != nil {
		bar = doc.Cell{Tone: tone(res.Verdict), Bar: ratioBar(*res.Ratio)}
		if !res.Verdict.IsChange() {
			bar.Bar.From = bar.Bar.To
			bar.Bar.Point = true
		}
	}
	if res.ScreeningRatio != nil && t.Full {
		screening = quiet(number.Ratio(*res.ScreeningRatio))
	}
	verdict := doc.Cell{Text: string(res.Verdict), Tone: tone(res.Verdict)}
	return []doc.Cell{
		text(t.name(e)), baseline, time, quiet(e.Run.Unit), bar, change, interval, verdict, screening,
	}
}

// ratioBar is in logarithms, so that half and twice are as long.
func ratioBar(e record.Estimate) *doc.Bar {
	return &doc.Bar{To: math.Log(e.Value), Low: math.Log(e.Low), High: math.Log(e.High)}
}

// isSurvey is false for a survey of a single server, which compares nothing.
func isSurvey(saved *record.Run) bool { return saved.Survey && saved.Axis() == record.Builds }

// changedPart keeps those of a survey's results that are worth the rest of a report.
func changedPart(saved *record.Run) *record.Run {
	changed := analysis.Changed(saved)
	part := *saved
	part.Results = slices.DeleteFunc(slices.Clone(saved.Results), func(res record.Result) bool {
		return !slices.Contains(changed, saved.KeyOf(&res))
	})
	return &part
}
