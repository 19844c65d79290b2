package build

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// A build directory's stage is the installation of its last build, with the kit. Each build in the
// cache consists of hard links to the stage's files, so those are replaced and never written to.
// None of them is a link to a file of the tree, which a compiler or make might write to.
const (
	stageDir = "pgsql"
	// stageFile is in the stage while that is whole, and has the listing of the tree that it was made from.
	stageFile = "staged.json"
)

// listing has every file of a build directory's tree, by its path from the top.
type listing map[string]fileState

// fileState changes when splab or make writes the file.
type fileState struct {
	Size, Modified int64
	Mode           fs.FileMode
}

func (d *buildDir) list() (listing, error) {
	files := listing{}
	err := fs.WalkDir(os.DirFS(d.path("tree")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files[name] = fileState{info.Size(), info.ModTime().UnixNano(), info.Mode()}
		}
		return err
	})
	return files, err
}

// stage makes the stage anew. The log must have the command of every link.
func (d *buildDir) stage(ctx context.Context, out io.Writer) error {
	// Not sooner, as on macOS the programs of earlier builds name the libpq here.
	for _, name := range []string{stageFile, "."} {
		if err := os.RemoveAll(d.path(stageDir, name)); err != nil {
			return err
		}
	}
	if err := d.make(ctx, out, "install"); err != nil {
		return err
	}
	files, err := d.list()
	if err != nil {
		return err
	}
	links, err := d.links(files)
	if err != nil {
		return err
	}
	if err := d.stageJSON(linksFile, links); err != nil {
		return err
	}
	return d.finishStage(slices.Collect(maps.Keys(files)), files)
}

// restage does the work of `make install` by copying what make has linked again, which is many times
// quicker. It does nothing, and reports false, unless that is sure to give the same installation.
func (d *buildDir) restage() (bool, error) {
	var staged listing
	data, err := os.ReadFile(d.path(stageDir, stageFile))
	if err != nil || json.Unmarshal(data, &staged) != nil {
		return false, nil //nolint:nilerr // there is no whole stage to begin from
	}
	links, err := readLinks(d.path(stageDir))
	if err != nil {
		return false, err
	}
	files, err := d.list()
	if err != nil {
		return false, err
	}
	changed, relinked, ok := onlyRelinked(staged, files, links)
	if !ok {
		return false, nil
	}
	if err := os.Remove(d.path(stageDir, stageFile)); err != nil {
		return false, err
	}
	for _, l := range relinked {
		if err := copyFile(d.path("tree", l.output()), d.path(stageDir, l.Installed)); err != nil {
			return false, err
		}
	}
	return true, d.finishStage(changed, files)
}

// onlyRelinked reports whether all that has happened to a tree is that C files were edited and compiled,
// and that some of links took in their objects. If so, it gives the changed files and those links.
func onlyRelinked(before, after listing, links []link) (changed []string, relinked []link, ok bool) {
	isExplained := map[string]bool{}
	for _, l := range links {
		if before[l.output()] == after[l.output()] {
			continue
		}
		relinked = append(relinked, l)
		isExplained[l.output()] = true
		for _, word := range l.Words {
			if isObject(word) {
				isExplained[filepath.Join(l.Dir, word)] = true
			}
		}
	}
	for name, now := range after {
		was, existed := before[name]
		if was == now {
			continue
		}
		// The last two are make's own notes: an object's headers, and a directory's objects.
		isHarmless := filepath.Ext(name) == ".c" ||
			filepath.Ext(name) == ".Po" || filepath.Base(name) == "objfiles.txt"
		if !existed || !isHarmless && !isExplained[name] {
			return nil, nil, false
		}
		changed = append(changed, name)
	}
	return changed, relinked, len(before) == len(after)
}

// finishStage puts the linker's inputs among the changed files into the kit, and marks the stage as whole.
func (d *buildDir) finishStage(changed []string, files listing) error {
	for _, name := range changed {
		if !isLinkerInput(name) {
			continue
		}
		if err := copyFile(d.path("tree", name), d.path(stageDir, kitDir, name)); err != nil {
			return err
		}
	}
	return d.stageJSON(stageFile, files)
}

func (d *buildDir) stageJSON(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return sourceFile{data: data}.write(d.path(stageDir, name))
}
