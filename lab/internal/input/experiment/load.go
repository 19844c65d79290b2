package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/textfile"
)

// defaultUnit is one execution of a variant's SQL.
const defaultUnit = "run"

// Load plans what the command line names: an experiment in builtins, a TOML
// file, or SQL files.
func Load(builtins fs.FS, args []string, choices Choices) (*Plan, error) {
	s := &sources{files: map[string]string{}, texts: map[string]string{}}
	plan, err := s.plan(builtins, args, choices)
	if err != nil {
		return nil, err
	}
	maps.Copy(s.files, plan.Files)
	plan.Files = s.files
	return plan, nil
}

// Names lists the experiments in builtins.
func Names(builtins fs.FS) []string {
	files, _ := fs.Glob(builtins, "*.toml") // fails only on a bad pattern
	for i, file := range files {
		files[i] = stem(file)
	}
	return files
}

func (s *sources) plan(builtins fs.FS, args []string, choices Choices) (*Plan, error) {
	names := Names(builtins)
	whole := slices.IndexFunc(args, func(arg string) bool {
		return slices.Contains(names, arg) || strings.EqualFold(filepath.Ext(arg), ".toml")
	})
	switch first := args[0]; {
	case whole >= 0 && len(args) > 1:
		return nil, fault.Inputf("%s is a whole experiment, so give it alone; "+
			"choose its variants with --variant", args[whole])
	case slices.Contains(names, first):
		text, err := fs.ReadFile(builtins, first+".toml")
		if err != nil {
			return nil, err
		}
		return FromTOML(first+".toml", string(text), nil, choices)
	case whole >= 0:
		text, err := readText(first, mostTOMLBytes)
		if err != nil {
			return nil, err
		}
		return FromTOML(first, text, s.include, choices)
	case len(args) == 1 && !strings.ContainsAny(first, "./") && !exists(first):
		if exists(first + ".toml") {
			names = append(names, first+".toml")
		}
		return nil, fault.Inputf("there is no experiment %q; %s", first, fault.Suggest(first, names))
	}
	return s.fromSQL(args, choices)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func stem(path string) string {
	base := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}

func readText(path string, limit int) (string, error) {
	text, err := textfile.ReadFile(path, limit)
	if reason, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fault.Inputf("cannot read %s: %w", path, reason.Err)
	}
	if err != nil {
		return "", fault.Inputf("%s: %w", path, err)
	}
	return text, nil
}

// sources reads each SQL file once, and keeps it to be saved with the run.
type sources struct {
	texts map[string]string // by path
	files map[string]string // by the name to save them under
}

func (s *sources) read(path string) (string, error) {
	if text, ok := s.texts[path]; ok {
		return text, nil
	}
	text, err := readText(path, sqlscript.MostBytes)
	if err != nil {
		return "", err
	}
	s.texts[path] = text
	name := "experiment/" + filepath.Base(path)
	for n := 2; s.files[name] != "" && s.files[name] != text; n++ {
		name = fmt.Sprintf("experiment/%d-%s", n, filepath.Base(path))
	}
	s.files[name] = text
	return text, nil
}

// include looks for a file beside the one that names it, then in the working directory.
func (s *sources) include(from, name string) (path, text string, err error) {
	path = filepath.Join(filepath.Dir(from), name)
	if filepath.IsAbs(name) || !exists(path) {
		path = name
	}
	text, err = s.read(path)
	return path, text, err
}

// script splits the file at path; an empty path gives no statements.
func (s *sources) script(reader *sqlscript.Reader, path string) (sqlscript.Script, error) {
	if path == "" {
		return nil, nil
	}
	text, err := s.read(path)
	if err != nil {
		return nil, err
	}
	return reader.Split(path, 1, text)
}
