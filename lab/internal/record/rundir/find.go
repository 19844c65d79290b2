package rundir

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"splab/lab/internal/fault"
)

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

// Within lists the runs that a directory holds at any depth, as a set's does, or one of
// artifacts from CI. For a run's own directory it lists none.
func Within(dir string) []string {
	var runs []string
	if isRun(dir) {
		return nil
	}
	// What cannot be read holds no run that could be opened.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if path := filepath.Join(dir, name); err == nil && entry.IsDir() && isRun(path) {
			runs = append(runs, path)
			return fs.SkipDir
		}
		return nil
	})
	return runs
}

func isRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, RunFile))
	return err == nil
}

// startOf is zero if dir is no run. A damaged one has its file's time, so that it is
// reported, not passed over.
func startOf(dir string) time.Time {
	info, err := os.Stat(filepath.Join(dir, RunFile))
	if err != nil {
		return time.Time{}
	}
	run := struct {
		Started time.Time `json:"started"`
	}{info.ModTime()}
	data, _ := os.ReadFile(filepath.Join(dir, RunFile))
	_ = json.Unmarshal(data, &run)
	return run.Started
}

// newest returns the directory under defaultParent of the run or the set that started last.
func newest() (string, error) {
	entries, _ := os.ReadDir(defaultParent)
	var found string
	var latest time.Time
	for _, entry := range entries {
		dir := filepath.Join(defaultParent, entry.Name())
		for _, run := range append(Within(dir), dir) {
			if started := startOf(run); isRun(run) && (found == "" || started.After(latest)) {
				found = dir
				latest = started
			}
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
		if isRun(dir) {
			return dir, strings.TrimPrefix(name[end:], ":"), name != "-"
		}
		if _, err := os.Stat(name[:end]); err == nil && end == len(name) {
			return "", "", false
		}
	}
	result, ok = strings.CutPrefix(name, ":")
	return "", result, ok
}
