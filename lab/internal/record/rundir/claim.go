// Package rundir keeps runs on disk. A run's directory holds:
//
//	run.json                       the record.Run
//	profiles/RESULT.pb.gz          each result's profile
//	experiment.toml, experiment/   the files that were run
//	patches/BUILD/                 the patches that were built
//	repeat.sql                     the same work, for psql alone
//	report.html
//
// The directory of a set has one such for each experiment, and a report.html of them all.
package rundir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

const (
	// RunFile is the file that makes a directory a run.
	RunFile = "run.json"
	// PageFile is the report, or the summary of several.
	PageFile = "report.html"
	// defaultParent holds runs that were given no --out, under the working directory.
	defaultParent = "splab-runs"
)

// Dir is a directory that a run is being saved in.
type Dir struct {
	Path string
	// first is the file whose making claimed it.
	first string
	// made are the directories that were made for it, innermost first.
	made []string
	// written are the names of the Files that are there.
	written map[string]bool
}

// Claim takes out, or else a new directory under splab-runs, and saves run there.
// It comes before anything is measured, so that no run is measured only to have
// nowhere to go.
func Claim(out string, run *record.Run) (*Dir, error) {
	return claimAs(out, defaultName(run.Started, run.Experiment), File{Name: RunFile, Write: run.Encode})
}

// ClaimSet is Claim for the directory that holds a set's runs, and their summary as PageFile.
func ClaimSet(out string, started time.Time) (*Dir, error) {
	return claimAs(out, defaultName(started, "summary"),
		Text(PageFile, "splab was killed, or is still measuring.\n"))
}

func defaultName(started time.Time, name string) string {
	return filepath.Join(defaultParent, started.Local().Format("20060102-150405")+"-"+name)
}

func claimAs(out, base string, first File) (*Dir, error) {
	if out != "" {
		d, err := claim(out, first)
		if errors.Is(err, fs.ErrExist) {
			return nil, fault.Inputf("--out %s is not empty, and splab overwrites nothing; "+
				"name a new directory", out)
		}
		return d, err
	}
	path := base
	for n := 2; ; n++ {
		if d, err := claim(path, first); !errors.Is(err, fs.ErrExist) {
			return d, err
		}
		path = base + "-" + strconv.Itoa(n)
	}
}

// claim fails with fs.ErrExist if path is in use.
func claim(path string, first File) (*Dir, error) {
	if entries, _ := os.ReadDir(path); len(entries) > 0 {
		return nil, fs.ErrExist
	}
	d := &Dir{Path: path, first: first.Name, written: map[string]bool{}}
	for dir := filepath.Clean(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		d.made = append(d.made, dir)
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, fault.Inputf("cannot make a directory for the run: %v; give --out one that you can write",
			err)
	}
	file, err := create(filepath.Join(path, first.Name), first.Name, os.O_EXCL)
	if errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err == nil {
		err = errors.Join(file.Close(), d.Write(first))
	}
	if err != nil {
		d.Release()
		return nil, fmt.Errorf("cannot save the run: %w; give --out a directory that you can write, "+
			"on a disk with room", err)
	}
	return d, nil
}

// Release undoes Claim, for a run that measured nothing.
func (d *Dir) Release() {
	_ = os.Remove(filepath.Join(d.Path, d.first))
	for _, dir := range d.made {
		_ = os.Remove(dir) // fails if another run has moved in
	}
}
