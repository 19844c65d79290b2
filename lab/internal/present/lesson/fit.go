package lesson

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/record"
)

// fitBatches fits time = row + fetch/batch by least squares. Each coefficient
// is a weighted sum of the times, so its bounds are that sum with every time at
// whichever end of its interval is worse. That needs no independence.
func fitBatches(batches []float64, times []record.Estimate) (row, fetch record.Estimate) {
	n := float64(len(batches))
	var mean, spread float64
	for _, batch := range batches {
		mean += 1 / batch / n
	}
	for _, batch := range batches {
		spread += (1/batch - mean) * (1/batch - mean)
	}
	add := func(sum *record.Estimate, weight float64, t record.Estimate) {
		sum.Value += weight * t.Value
		sum.Low += min(weight*t.Low, weight*t.High)
		sum.High += max(weight*t.Low, weight*t.High)
	}
	for i, batch := range batches {
		weight := (1/batch - mean) / spread
		add(&fetch, weight, times[i])
		add(&row, 1/n-mean*weight, times[i])
	}
	return row, fetch
}

// fit separates the cost of a fetch from that of a row, and draws them. Each
// variant's name ends in its batch size, as fetch-50 does.
func (s *session) fit(variants ...string) (string, error) {
	const (
		barWidth  = 48
		tolerance = 0.15 // how far a time may lie from the fit before the lesson says so
	)

	var batches []float64
	var times []record.Estimate
	longest := 0.0
	for _, variant := range variants {
		result, err := s.result(variant)
		if err != nil {
			return "", err
		}
		batch, err := strconv.Atoi(variant[strings.LastIndex(variant, "-")+1:])
		if err != nil || batch < 1 || slices.Contains(batches, float64(batch)) {
			return "", fmt.Errorf("%s must end in a batch size of its own, as in fetch-50", variant)
		}
		batches, times = append(batches, float64(batch)), append(times, *result.NsPerUnit)
		longest = max(longest, result.NsPerUnit.Value)
	}
	if len(batches) < 3 {
		return "", errors.New("a fit needs three variants")
	}
	row, fetch := fitBatches(batches, times)
	if row.Value <= 0 || fetch.Value <= 0 {
		return unusual("These times do not fit a cost for each row plus a cost for each fetch."), nil
	}

	var rows [][]string
	worst := 0.0
	for i, batch := range batches {
		fitted := row.Value + fetch.Value/batch
		worst = max(worst, math.Abs(times[i].Value/fitted-1))
		rows = append(rows, []string{fmt.Sprint(batch), nanos(times[i].Value), nanos(fitted),
			bar("█", row.Value/longest, barWidth) + bar("░", fetch.Value/batch/longest, barWidth)})
	}
	text := fmt.Sprintf("\nThe best fit is **%s ns for each row** (%s) and **%s ns for each fetch** (%s). It is within %.0f%% of each time:\n",
		nanos(row.Value), span(row.Low, row.High, 0), nanos(fetch.Value), span(fetch.Low, fetch.High, 0), math.Ceil(100*worst)) +
		fenced("text", grid([]string{"batch", "measured", "fitted", "█ the row   ░ its share of a fetch"}, rows))
	if row.Low <= 0 || fetch.Low <= 0 {
		text += unusual("This run is too noisy to separate the two costs. Try a quieter machine, or a longer `--time`.")
	} else if worst > tolerance {
		text += unusual("The fit is usually closer. Take the two costs as rough.")
	}
	return text, nil
}
