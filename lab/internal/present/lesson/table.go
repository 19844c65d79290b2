package lesson

import (
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/doc/plain"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

func code(name string) doc.Cell { return doc.ProseCell(doc.Span{Text: name, Code: true}) }

// timeCell is a dash for a part that had no time.
func timeCell(s number.Scale, ns float64) doc.Cell {
	if ns <= 0 {
		return doc.Cell{Text: "-", Tone: doc.Quiet}
	}
	return doc.Cell{Text: s.Format(ns)}
}

// scaleOf suits the times of results, and their parts.
func scaleOf(results ...record.Result) number.Scale {
	var times []float64
	for _, result := range results {
		times = append(times, result.Ns())
	}
	s := number.TimeScale(times...)
	if s.Decimals == 0 {
		return s.Finer()
	}
	return s
}

// preformatted lays a table out as text, for one whose values are indented by spaces
// that must survive in every format.
func preformatted(t doc.Table) (doc.Block, error) {
	const unwrapped = 1000 // columns
	var text strings.Builder
	err := plain.Text(&text, doc.Doc{Sections: []doc.Section{{Blocks: []doc.Block{t}}}}, plain.Terminal{
		Width: unwrapped,
	})
	return doc.Listing{Language: "text", Code: strings.TrimRight(text.String(), "\n")}, err
}
