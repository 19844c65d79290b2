package report

import (
	"encoding/json"
	"io"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

func runJSON(w io.Writer, run *record.Run, _ Profiles, _ Options) error {
	return newEncoder(w).Encode(run)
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
