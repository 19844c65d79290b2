package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/pprof/profile"
)

// FileName is the file that makes a directory a run.
const FileName = "run.json"

// Save writes run.json into dir.
func (r *Run) Save(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(dir, FileName, bytes.NewReader(append(data, '\n')))
}

// WriteFile puts a file, named with slashes, into a run's directory. An earlier
// version stays whole if the write fails or splab is killed.
func WriteFile(dir, name string, content io.Reader) error {
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	partial := path + ".part"
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial)
	}
	return err
}

// Load reads the run in dir.
func Load(dir string) (*Run, error) {
	path := filepath.Join(dir, FileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a saved run, as it has no %s; give a directory that `splab compare` wrote", dir, FileName)
	} else if err != nil {
		return nil, err
	}
	run, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, nil
}

// Decode reads the content of a run.json.
func Decode(data []byte) (*Run, error) {
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	var head struct {
		Format int `json:"format"`
	}
	err := json.Unmarshal(data, &head)
	if err == nil && head.Format > Format {
		return nil, fmt.Errorf("the run has format %d, and this splab reads up to format %d; upgrade splab", head.Format, Format)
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
	return run, nil
}

// check refuses what no splab would have written, so that readers can trust a Run.
func (r *Run) check() error {
	if r.Format < 1 || r.Experiment == "" || r.Results == nil {
		return errors.New("it lacks its format, experiment or results")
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
		case result.Profile != "" && !filepath.IsLocal(result.Profile):
			return fmt.Errorf("the profile of %s lies outside the run", result.Name)
		}
	}
	return nil
}

func (e *Estimate) sound() bool {
	return e == nil || e.Value > 0 && e.Low <= e.Value && e.Value <= e.High
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_@,=+-]+`)

// fileName makes the name of a result or a server fit for a file.
func fileName(name string) string {
	name = unsafeInName.ReplaceAllString(name, "-")
	return strings.ToValidUTF8(name[:min(len(name), 200)], "")
}

// PatchPath is where a run keeps a server's patch: the one at that index, which
// was read from file.
func PatchPath(server string, index int, file string) string {
	return fmt.Sprintf("patches/%s/%d-%s", fileName(server), index+1, strings.TrimSuffix(filepath.Base(file), ".gz"))
}

// SaveProfile writes a result's profile into dir, and notes its path in the result.
func (r *Run) SaveProfile(dir string, result *Result, p *profile.Profile) error {
	if err := p.CheckValid(); err != nil {
		return err
	}
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		return err
	}
	base := "profiles/" + fileName(result.Name)
	name := base + ".pb.gz"
	for n := 2; r.usesProfile(name); n++ {
		name = fmt.Sprintf("%s-%d.pb.gz", base, n)
	}
	if err := WriteFile(dir, name, &data); err != nil {
		return err
	}
	result.Profile = name
	return nil
}

func (r *Run) usesProfile(name string) bool {
	for _, result := range r.Results {
		if strings.EqualFold(result.Profile, name) { // as macOS's file system does
			return true
		}
	}
	return false
}

// LoadProfile reads a result's profile from dir.
func LoadProfile(dir string, result *Result) (*profile.Profile, error) {
	if result.Profile == "" {
		return nil, fmt.Errorf("%s was not profiled; the run's warnings say why, unless it had --profile off", result.Name)
	}
	path := filepath.Join(dir, filepath.FromSlash(result.Profile))
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("the run is damaged: %w", err)
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, fmt.Errorf("the run is damaged: %s: %w", path, err)
	}
	return p, nil
}
