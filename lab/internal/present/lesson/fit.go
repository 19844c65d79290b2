package lesson

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// closeFit is how far a time may lie from the fit before the lesson says so.
const closeFit = 0.15

// fit separates the cost of a fetch from that of a row, and draws them. Each
// variant's name ends in its batch size, as fetch-50 does.
func (s *session) fit(variants ...string) (string, error) {
	points, err := s.batched(variants)
	if err != nil {
		return "", err
	}
	row, fetch := analysis.FitBatches(points)
	if row.Value <= 0 || fetch.Value <= 0 {
		return unusual("These times do not fit a cost per row plus a cost per fetch."), nil
	}
	table, worst := fitTable(points, row.Value, fetch.Value)
	text := fmt.Sprintf("\nThe best fit is %s and %s. It is within %.0f%% of each time:\n",
		coefficient(row, "row"), coefficient(fetch, "fetch"), math.Ceil(100*worst)) + s.embed(table)
	switch {
	case row.Low <= 0 || fetch.Low <= 0:
		text += unusual("This run is too noisy to separate the two costs. Try a quieter machine, " +
			"or a longer `--time`.")
	case worst > closeFit:
		text += unusual("The fit is usually closer. Take the two costs as rough.")
	}
	return text, nil
}

func (s *session) batched(variants []string) ([]analysis.Batched, error) {
	var points []analysis.Batched
	taken := map[int]bool{}
	for _, variant := range variants {
		result, err := s.result(variant)
		if err != nil {
			return nil, err
		}
		batch, err := strconv.Atoi(variant[strings.LastIndex(variant, "-")+1:])
		if err != nil || batch < 1 || taken[batch] {
			return nil, fmt.Errorf("%s must end in a batch size of its own, as in fetch-50", variant)
		}
		taken[batch] = true
		points = append(points, analysis.Batched{Batch: float64(batch), Time: *result.NsPerUnit})
	}
	if len(points) < 3 {
		return nil, errors.New("a fit needs three variants")
	}
	return points, nil
}

func coefficient(e record.Estimate, per string) string {
	scale := number.TimeScale(e.Value)
	return fmt.Sprintf("**%s per %s** (%s)", scale.Spoken(e.Value), per, scale.Interval(e, number.Unsigned))
}

// fitTable also returns the furthest that a time lies from the fit, as a fraction.
func fitTable(points []analysis.Batched, row, fetch float64) (t doc.Table, worst float64) {
	scale := number.TimeScale(row, row+fetch).Finer()
	t.Columns = []doc.Column{
		doc.NumberColumn("batch"),
		doc.NumberColumn("measured, " + scale.Heading("row")),
		doc.NumberColumn("fitted"),
		doc.NumberColumn("of that, the fetch"),
		{Kind: doc.Bars},
	}
	for _, p := range points {
		fitted := row + fetch/p.Batch
		worst = max(worst, math.Abs(p.Time.Value/fitted-1))
		t.Rows = append(t.Rows, doc.Row{Cells: []doc.Cell{
			{Text: number.Fixed(p.Batch, 0)},
			timeCell(scale, p.Time.Value),
			timeCell(scale, fitted),
			timeCell(scale, fetch/p.Batch),
			{Bar: &doc.Bar{To: fitted, Low: fitted, High: fitted}},
		}})
	}
	return t.FitBars(), worst
}
