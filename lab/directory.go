package lab

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

// runsDir holds runs that were given no --out, under the working directory.
const runsDir = "splab-runs"

// directory is where a run is to be saved.
type directory struct {
	path string
	made []string // the directories that were made for it, innermost first
}

// claimDir takes out, or a new directory under runsDir, before anything is
// measured, so that no run is measured only to have nowhere to go.
func claimDir(out string, run *record.Run) (*directory, error) {
	if out != "" {
		f, err := claim(out, run)
		if errors.Is(err, fs.ErrExist) {
			return nil, fault.Inputf("--out %s is not empty, and splab overwrites nothing; name a new directory", out)
		}
		return f, err
	}
	base := filepath.Join(runsDir, run.Started.Local().Format("20060102-150405")+"-"+run.Experiment)
	for n, path := 2, base; ; n++ {
		if f, err := claim(path, run); !errors.Is(err, fs.ErrExist) {
			return f, err
		}
		path = base + "-" + strconv.Itoa(n)
	}
}

// claim fails with fs.ErrExist if path is in use.
func claim(path string, run *record.Run) (*directory, error) {
	if entries, _ := os.ReadDir(path); len(entries) > 0 {
		return nil, fs.ErrExist
	}
	f := &directory{path: path}
	for dir := filepath.Clean(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		f.made = append(f.made, dir)
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, fault.Inputf("cannot make a directory for the run: %v; give --out one that you can write", err)
	}
	file, err := os.OpenFile(filepath.Join(path, record.FileName), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err == nil {
		run.Error = "splab was killed, or is still starting"
		err = errors.Join(file.Close(), run.Save(path))
	}
	if err != nil {
		f.release()
		return nil, fmt.Errorf("cannot save the run: %w; give --out a directory that you can write, on a disk with room", err)
	}
	return f, nil
}

// release undoes claim, for a run that measured nothing.
func (f *directory) release() {
	_ = os.Remove(filepath.Join(f.path, record.FileName))
	for _, dir := range f.made {
		_ = os.Remove(dir) // fails if another run has moved in
	}
}

// save writes the finished run. If its directory fails, as on a full disk, the run
// goes to a temporary one, so that the measurements are not lost.
func (c *comparison) save() error {
	err := c.saveIn(c.run.dir)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot save the run: %w", err)
	spare, spareErr := os.MkdirTemp("", "splab-run-")
	if spareErr != nil {
		return err
	}
	_ = os.CopyFS(spare, os.DirFS(c.run.dir)) // for the profiles
	claimed := c.run.dir
	if c.run.dir = spare; c.saveIn(spare) != nil {
		c.run.dir = claimed
		return errors.Join(err, os.RemoveAll(spare))
	}
	return fmt.Errorf("%w; it is in %s instead", err, spare)
}

func (c *comparison) saveIn(dir string) error {
	if err := c.run.record.Save(dir); err != nil {
		return err
	}
	if err := c.saveInputs(dir); err != nil {
		return err
	}
	var page bytes.Buffer
	if err := c.run.Write(&page, "html", false); err != nil {
		return err
	}
	return record.WriteFile(dir, "report.html", &page)
}

// saveInputs puts the experiment's files and the servers' patches in dir. It does
// so once, as a set-up may be too large to write again between samples.
func (c *comparison) saveInputs(dir string) error {
	if c.inputsIn == dir {
		return nil
	}
	for name, text := range c.plan.Files {
		if err := record.WriteFile(dir, name, strings.NewReader(text)); err != nil {
			return err
		}
	}
	for _, spec := range c.specs {
		for i, patch := range spec.Patches() {
			if err := record.WriteFile(dir, record.PatchPath(spec.Name, i, patch.File), bytes.NewReader(patch.Text)); err != nil {
				return err
			}
		}
	}
	c.inputsIn = dir
	return nil
}

// newestRun returns the directory in runsDir whose run started last.
func newestRun() (string, error) {
	entries, _ := os.ReadDir(runsDir)
	var newest string
	var latest time.Time
	for _, entry := range entries {
		dir := filepath.Join(runsDir, entry.Name())
		info, err := os.Stat(filepath.Join(dir, record.FileName))
		if err != nil {
			continue
		}
		// A damaged run keeps its file's time, so that it is reported, not passed over.
		run := struct {
			Started time.Time `json:"started"`
		}{info.ModTime()}
		data, _ := os.ReadFile(filepath.Join(dir, record.FileName))
		_ = json.Unmarshal(data, &run)
		if newest == "" || run.Started.After(latest) {
			newest, latest = dir, run.Started
		}
	}
	if newest == "" {
		return "", fault.Inputf("there is no run in ./%s; make one with `splab compare`, or name a run's directory", runsDir)
	}
	return newest, nil
}
