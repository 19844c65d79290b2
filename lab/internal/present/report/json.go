package report

import (
	"encoding/json"
	"io"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis"
	"splab/lab/internal/record"
)

func runJSON(w io.Writer, run *record.Run, _ Profiles, _ Options) error {
	return newEncoder(w).Encode(run)
}

// joined is a summary for programs.
type joined struct {
	Runs           []*record.Run   `json:"runs"`
	Missing        []string        `json:"missing,omitempty"`
	GeometricMeans []analysis.Mean `json:"geometric_means,omitempty"`
	record.Doubts
}

func summaryJSON(w io.Writer, s analysis.Summary, _ Options) error {
	all := joined{Missing: s.Missing, GeometricMeans: s.Means, Doubts: record.NewDoubts(s.Diagnostics...)}
	for _, m := range s.Members {
		all.Runs = append(all.Runs, m.Run)
	}
	return newEncoder(w).Encode(all)
}

// bisected has a bisection's own keys first, as a program that asked for one wants those.
type bisected struct {
	*record.Bisection
	Run record.Run `json:"run"`
}

// BisectionJSON writes the bisection that a run ended.
func BisectionJSON(w io.Writer, run *record.Run) error {
	all := bisected{Bisection: run.Bisection, Run: *run}
	all.Run.Bisection = nil
	return newEncoder(w).Encode(all)
}

func explanationJSON(w io.Writer, e record.Explanation, _ *profile.Profile, _ Options) error {
	return newEncoder(w).Encode(e)
}

func diffJSON(w io.Writer, d profileDiff, _ Options) error { return newEncoder(w).Encode(d.Diff) }

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder
}
