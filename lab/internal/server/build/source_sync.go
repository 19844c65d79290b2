package build

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// sync makes the sources in the build directory equal to tree. It writes only the files
// whose content differs, so that make does no more than it must, and returns their names.
func (d *buildDir) sync(tree sourceTree) (changed []string, err error) {
	held := map[string]string{} // the sum of each file that is there
	if data, err := os.ReadFile(d.path("files.json")); err == nil {
		if err := json.Unmarshal(data, &held); err != nil {
			return nil, err
		}
	}
	for name := range held {
		if _, ok := tree[name]; !ok {
			changed = append(changed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		if held[name] != tree[name].sum {
			changed = append(changed, name)
		}
	}
	now := time.Now()
	for _, name := range changed {
		if err := d.replace(name, tree, now); err != nil {
			return nil, err
		}
	}
	clear(held)
	for name, f := range tree {
		held[name] = f.sum
	}
	data, err := json.Marshal(held)
	if err != nil {
		return nil, err
	}
	return changed, os.WriteFile(d.path("files.json"), data, 0o644)
}

// replace writes or removes one file, and what make would wrongly keep.
func (d *buildDir) replace(name string, tree sourceTree, now time.Time) error {
	file := d.path("tree", name)
	if path.Base(name) == "Makefile" {
		// It may set flags for its directory, and objects do not depend on it.
		entries, _ := os.ReadDir(filepath.Dir(file))
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".o" {
				if err := os.Remove(filepath.Join(filepath.Dir(file), entry.Name())); err != nil {
					return err
				}
			}
		}
	}
	f, ok := tree[name]
	if !ok {
		return os.RemoveAll(file)
	}
	if err := f.write(file); err != nil {
		return err
	}
	// Should a tree bring its own gram.c, it must not pass for newer than gram.y.
	if ext := path.Ext(name); ext != ".c" && ext != ".h" {
		now = now.Add(time.Microsecond)
	}
	return os.Chtimes(file, now, now)
}
