package lab

import (
	"slices"

	"splab/lab/internal/record"
)

// Estimate is a value with its 95% interval.
type Estimate struct{ Value, Low, High float64 }

// Result is one variant, on one server, at one sweep point.
// What a result lacks, as a baseline lacks a ratio, is zero.
type Result struct {
	Name      string
	NsPerUnit Estimate
	Baseline  string
	Ratio     Estimate // to the baseline
	Verdict   string   // "slower", "faster", "same" or "unclear"
	// Clients and TPS are for a result that pgbench ran.
	Clients int
	TPS     float64

	run   *record.Run
	index int
}

// Cost is the part of a result's time that one category takes.
type Cost struct {
	Category  string  // such as "allocset"; docs/breakdowns.md lists them
	Share     float64 // a fraction of 1
	NsPerUnit Estimate
}

// Diagnostic is a doubt about results.
type Diagnostic struct {
	// Code is what a program should go by, such as "noisy". docs/reports.md lists them.
	Code string
	// Results names those in doubt. It is empty when the doubt is not about certain results.
	Results   []string
	Text, Fix string
	// VoidsVerdict says that every verdict which involves one of Results is "unclear".
	VoidsVerdict bool
}

// Costs splits NsPerUnit by category, largest first. It is empty without a profile.
func (r Result) Costs() []Cost {
	var costs []Cost
	for _, c := range r.saved().Costs {
		costs = append(costs, Cost{Category: c.Category, Share: c.Share, NsPerUnit: newEstimate(c.NsPerUnit)})
	}
	return costs
}

// Counts are per sample, by the names in docs/breakdowns.md, such as "buffer_hits".
// It is empty if the run did not count, and lacks any count that could not be had.
func (r Result) Counts() map[string]float64 {
	counts := map[string]float64{}
	for name, value := range r.saved().Counts {
		counts[string(name)] = value
	}
	return counts
}

// Diagnostics are those that bear on the result: about itself, its baseline, or the whole run.
func (r Result) Diagnostics() []Diagnostic {
	if r.run == nil {
		return nil
	}
	return slices.DeleteFunc(newDiagnostics(r.run.Diagnostics), func(d Diagnostic) bool {
		return len(d.Results) > 0 && !slices.Contains(d.Results, r.Name) &&
			!slices.Contains(d.Results, r.Baseline)
	})
}

// saved is empty for a Result that no Run gave.
func (r Result) saved() *record.Result {
	if r.run == nil {
		return &record.Result{}
	}
	return &r.run.Results[r.index]
}

func newResult(run *record.Run, index int) Result {
	saved := &run.Results[index]
	result := Result{
		Name:      saved.Name,
		NsPerUnit: newEstimate(saved.NsPerUnit),
		Baseline:  saved.Baseline,
		Ratio:     newEstimate(saved.Ratio),
		Verdict:   string(saved.Verdict),
		run:       run,
		index:     index,
	}
	if saved.Load != nil {
		result.Clients = saved.Clients
		result.TPS = saved.TPS
	}
	return result
}

func newEstimate(e *record.Estimate) Estimate {
	if e == nil {
		return Estimate{}
	}
	return Estimate(*e)
}

func newDiagnostics(saved []record.Diagnostic) []Diagnostic {
	var diagnostics []Diagnostic
	for _, d := range saved {
		diagnostics = append(diagnostics, Diagnostic{
			Code:         string(d.Code),
			Results:      slices.Clone(d.Results),
			Text:         d.Text,
			Fix:          d.Fix,
			VoidsVerdict: d.Voids,
		})
	}
	return diagnostics
}
