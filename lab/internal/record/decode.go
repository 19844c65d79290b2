package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// Format is the version of run.json that this release writes.
const Format = 1

// Encode writes the content of a run.json.
func (r *Run) Encode(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// Decode reads the content of a run.json, as any release saved it.
func Decode(data []byte) (*Run, error) {
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	var head struct {
		Format int `json:"format"`
	}
	err := json.Unmarshal(data, &head)
	if err == nil && head.Format > Format {
		return nil, fmt.Errorf("the run has format %d, and this splab reads up to format %d; upgrade splab",
			head.Format, Format)
	}
	run := &Run{}
	if err == nil {
		err = json.Unmarshal(data, run)
	}
	if err == nil {
		err = run.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the run is damaged (%w); restore it from a copy, or measure again", err)
	}
	run.upgradeDoubts()
	for _, result := range run.Results {
		if result.Gap != nil {
			result.Gap.upgradeDoubts()
		}
	}
	run.IndexResults()
	return run, nil
}

// upgradeDoubts gives diagnostics to doubts that were saved with only their sentences, and marks
// those that were saved before QuotesRows was.
func (d *Doubts) upgradeDoubts() {
	if d.Diagnostics == nil {
		*d = NewDoubts(unclassified(d.Warnings)...)
	}
	for i, saved := range d.Diagnostics {
		if strings.HasPrefix(saved.Text, quotedAnswers) || strings.Contains(saved.Text, " first gave ") {
			d.Diagnostics[i].QuotesRows = true
		}
	}
}

func unclassified(warnings []string) []Diagnostic {
	var diagnostics []Diagnostic
	for _, text := range warnings {
		diagnostics = append(diagnostics, Diagnostic{Code: Unclassified, Text: text})
	}
	return diagnostics
}

// check refuses what no splab would have written, so that readers can trust a Run.
func (r *Run) check() error {
	if r.Format < 1 || r.Experiment == "" || r.Results == nil {
		return errors.New("it lacks its format, experiment or results")
	}
	if s := r.Set; s != nil && (s.Shard < 0 || s.Shard > s.Shards || s.Shards > MostShards) {
		return errors.New("its shard is impossible")
	}
	names := map[string]bool{}
	for _, result := range r.Results {
		if result.Name == "" || names[result.Name] {
			return fmt.Errorf("the result name %q is empty or comes twice", result.Name)
		}
		names[result.Name] = true
	}
	for _, result := range r.Results {
		switch {
		case result.Units <= 0 || !result.NsPerUnit.sound() || !result.Ratio.sound():
			return fmt.Errorf("%s has impossible figures", result.Name)
		case result.Baseline != "" && !names[result.Baseline], result.Baseline == "" && result.Ratio != nil:
			return fmt.Errorf("the baseline of %s is missing", result.Name)
		case (result.Load != nil) != r.UsedPgbench():
			return fmt.Errorf("of %s and %s, only one has clients", r.Results[0].Name, result.Name)
		case result.Profile != "" && !filepath.IsLocal(result.Profile):
			return fmt.Errorf("the profile of %s lies outside the run", result.Name)
		}
	}
	return nil
}

func (e *Estimate) sound() bool {
	return e == nil || e.Value > 0 && e.Low <= e.Value && e.Value <= e.High
}
