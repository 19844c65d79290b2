package experiment

import (
	"slices"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/secret"
)

// noteSecrets finds where a statement takes a password from.
func (s *survey) noteSecrets(p sqlscript.Piece) {
	// A dump takes nothing from variables, and rows may be most of a large script.
	if p.InDump || p.Kind == sqlscript.Rows || p.Begins("insert") && !p.Has("select") {
		return
	}
	variables, values := secret.Sources(p.Text)
	s.secretVariables = append(s.secretVariables, variables...)
	s.secretValues = append(s.secretValues, values...)
}

// secretsIn names the variables that the scripts use as secrets. An experiment file's
// parameters have been filled in by then, and are known by their values.
func (s *survey) secretsIn(variants []Variant) secret.Variables {
	names := s.secretVariables
	for _, v := range variants {
		for name, value := range v.Params {
			if slices.Contains(s.secretValues, value) {
				names = append(names, name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
