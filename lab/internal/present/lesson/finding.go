package lesson

import (
	"errors"
	"slices"

	"splab/lab/internal/present/report/story"
)

// finding is the opening of the report that a run of only those variants would have. A variant
// whose baseline is not among them is described by itself.
func (s *session) finding(variants ...string) (string, error) {
	run, err := s.run()
	if err != nil {
		return "", err
	}
	if len(variants) == 0 {
		return "", errors.New("a finding needs a variant")
	}
	part := *run
	part.Results = nil
	for _, variant := range variants {
		result, err := s.result(variant)
		if err != nil {
			return "", err
		}
		shown := *result
		if !slices.Contains(variants, shown.Baseline) {
			shown.Baseline, shown.Verdict = "", ""
			shown.Ratio, shown.Gap, shown.Agreement = nil, nil, nil
		}
		part.Results = append(part.Results, shown)
	}
	return s.embed(story.Run(&part, story.Style{}).Sections[0].Blocks...), nil
}
