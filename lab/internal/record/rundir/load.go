package rundir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

// Load reads the run in dir.
func Load(dir string) (*record.Run, error) {
	path := filepath.Join(dir, RunFile)
	data, err := os.ReadFile(path)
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
	return run, nil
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
	return p, nil
}

// Find returns the directory of the run that a user names: by that directory, by
// its run.json, or by nothing for the newest.
func Find(name string) (string, error) {
	switch {
	case name == "":
		return newest()
	case filepath.Base(name) == RunFile:
		return filepath.Dir(name), nil
	}
	return name, nil
}

// newest returns the directory under defaultParent whose run started last.
func newest() (string, error) {
	entries, _ := os.ReadDir(defaultParent)
	var found string
	var latest time.Time
	for _, entry := range entries {
		dir := filepath.Join(defaultParent, entry.Name())
		info, err := os.Stat(filepath.Join(dir, RunFile))
		if err != nil {
			continue
		}
		// A damaged run keeps its file's time, so that it is reported, not passed over.
		run := struct {
			Started time.Time `json:"started"`
		}{info.ModTime()}
		data, _ := os.ReadFile(filepath.Join(dir, RunFile))
		_ = json.Unmarshal(data, &run)
		if found == "" || run.Started.After(latest) {
			found = dir
			latest = run.Started
		}
	}
	if found == "" {
		return "", fault.Inputf("there is no run in ./%s; make one with `splab compare`, "+
			"or name a run's directory",
			defaultParent)
	}
	return found, nil
}

// SplitResult reads RUN:RESULT, and reports whether name is that. It tries every
// colon, as directories and results can both have them. A file of that very name
// comes first. An empty dir is the newest run.
func SplitResult(name string) (dir, result string, ok bool) {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], ':') {
		dir, _ = Find(name[:end]) // which fails only for an empty name
		if _, err := os.Stat(filepath.Join(dir, RunFile)); err == nil {
			return dir, strings.TrimPrefix(name[end:], ":"), name != "-"
		}
		if _, err := os.Stat(name[:end]); err == nil && end == len(name) {
			return "", "", false
		}
	}
	result, ok = strings.CutPrefix(name, ":")
	return "", result, ok
}
