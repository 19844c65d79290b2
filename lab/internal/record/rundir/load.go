package rundir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/pprof/profile"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
	"splab/lab/internal/secret"
)

// Load reads the run in dir.
func Load(dir string) (*record.Run, error) {
	path := filepath.Join(dir, RunFile)
	data, err := os.ReadFile(path)
	if runs := Within(dir); runs != nil {
		return nil, fault.Inputf("%s is not one run, but holds runs; name one, such as %s", dir, runs[0])
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Inputf("%s is not a saved run, as it has no %s; "+
			"give a directory that `splab compare` wrote",
			dir, RunFile)
	}
	if err != nil {
		return nil, fault.Input(err)
	}
	run, err := record.Decode(data)
	if err != nil {
		return nil, fault.Inputf("%s: %w", path, err)
	}
	return secret.HideWithin(run, nil), nil // which earlier releases did not do before saving
}

// LoadProfile reads a result's profile from dir.
func LoadProfile(dir string, result *record.Result) (*profile.Profile, error) {
	if result.Profile == "" {
		return nil, fault.Inputf("%s was not profiled; the run's warnings say why, "+
			"unless it had --profile off",
			result.Name)
	}
	path := filepath.Join(dir, filepath.FromSlash(result.Profile))
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Inputf("the run is damaged: %w", err)
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, fault.Inputf("the run is damaged: %s: %w", path, err)
	}
	record.UpgradeProfile(p)
	record.EditPlaces(p, func(place *record.Place) { *place = secret.HideWithin(*place, nil) })
	return p, nil
}
