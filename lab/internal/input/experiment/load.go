package experiment

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/textfile"
)

// defaultUnit is one execution of a variant's SQL.
const defaultUnit = "run"

// Load plans what the command line names: an experiment in builtins, a TOML
// file, or SQL files.
func Load(builtins fs.FS, args []string, choices Choices) (*Plan, error) {
	f := newFiles()
	plan, err := f.plan(builtins, args, choices)
	if err != nil {
		return nil, err
	}
	maps.Copy(f.saved, plan.Files)
	plan.Files = f.saved
	plan.opened = f.opened
	for path := range f.unopened.Range {
		plan.unopened = append(plan.unopened, path.(string))
	}
	return plan, nil
}

// Digest changes with the content of any file that the plan reads, even one too large to save.
func (p *Plan) Digest() (string, error) {
	hash := sha256.New()
	for _, files := range []map[string]*io.SectionReader{p.Files, p.opened} {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if err := hashContent(hash, name, fromStart(files[name])); err != nil {
				return "", err
			}
		}
	}
	for _, path := range slices.Sorted(slices.Values(p.unopened)) {
		paths := []string{path}
		entries, _ := os.ReadDir(path) // a file has none
		for _, entry := range entries {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
		for _, path := range paths {
			if err := hashFile(hash, path); err != nil {
				return "", unreadable(path, err)
			}
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// hashFile passes over all but regular files, since to read a pipe would use its data up.
func hashFile(hash io.Writer, path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it is only read
	return hashContent(hash, path, file)
}

func hashContent(hash io.Writer, name string, content io.Reader) error {
	size, err := io.Copy(hash, content)
	_, _ = fmt.Fprintf(hash, "\x00%s\x00%d\x00", name, size)
	return err
}

// Names lists the experiments in builtins.
func Names(builtins fs.FS) []string {
	files, _ := fs.Glob(builtins, "*.toml") // fails only on a bad pattern
	for i, file := range files {
		files[i] = stem(file)
	}
	return files
}

// isWhole reports whether an argument is an experiment by itself, as a SQL file is not.
func isWhole(builtins fs.FS, arg string) bool {
	return slices.Contains(Names(builtins), arg) || strings.EqualFold(filepath.Ext(arg), ".toml")
}

func (f *files) plan(builtins fs.FS, args []string, choices Choices) (*Plan, error) {
	names := Names(builtins)
	whole := slices.IndexFunc(args, func(arg string) bool { return isWhole(builtins, arg) })
	switch first := args[0]; {
	case whole >= 0 && len(args) > 1:
		return nil, fault.Inputf("%s is a whole experiment, so give it alone; "+
			"choose its variants with --variant", args[whole])
	case slices.Contains(names, first):
		text, err := fs.ReadFile(builtins, first+".toml")
		if err != nil {
			return nil, err
		}
		plan, err := FromTOML(first+".toml", string(text), nil, choices)
		if err == nil {
			plan.IsBuiltIn = true
		}
		return plan, err
	case whole >= 0:
		text, err := textfile.ReadFile(first, mostTOMLBytes)
		if err != nil {
			return nil, unreadable(first, err)
		}
		return FromTOML(first, text, f, choices)
	case len(args) == 1 && !strings.ContainsAny(first, "./:") && !exists(first):
		if exists(first + ".toml") {
			names = append(names, first+".toml")
		}
		return nil, fault.Inputf("there is no experiment %q; %s", first, fault.Suggest(first, names))
	}
	return f.fromSQL(args, choices)
}

func stem(path string) string {
	base := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}
