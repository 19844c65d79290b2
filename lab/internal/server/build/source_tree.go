package build

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"splab/lab/internal/cache"
)

// builtPaths is all that a build reads. Whatever else lies in a tree, such as
// a build directory or the user's patches, cannot spoil the cache. psql's help is
// made from the manual's reference pages.
var builtPaths = []string{"configure", "configure.ac", "configure.in", "GNUmakefile.in", "Makefile",
	"config", "src", "contrib", "doc/src/sgml/ref"}

// sourceTree is a PostgreSQL source tree in memory, by slash-separated path.
// Everything is built from this copy, so the user's tree is only ever read,
// and may change while the build runs.
type sourceTree map[string]sourceFile

type sourceFile struct {
	data       []byte
	executable bool
	sum        string    // of both
	modified   time.Time // zero for a file that was not read from disk
}

func newSourceFile(data []byte, mode fs.FileMode) sourceFile {
	executable := mode&0o100 != 0
	return sourceFile{
		data: data, executable: executable, sum: fmt.Sprintf("%x %t", sha256.Sum256(data), executable),
	}
}

func everyFile(string) bool { return true }

func isBuilt(name string) bool {
	return filepath.IsLocal(name) && slices.ContainsFunc(builtPaths, func(built string) bool {
		return name == built || strings.HasPrefix(name, built+"/")
	})
}

// shapesWholeBuild reports whether a change to a file needs a fresh configure
// and a full build, as make would not notice all that follows from it.
func shapesWholeBuild(name string) bool {
	switch dir := path.Dir(name); dir {
	case ".", "config", "src/template", "src/makefiles":
		return path.Base(name) != "meson.build"
	case "src":
		return strings.HasPrefix(name, "src/Makefile.")
	default:
		return dir == "src/include" && path.Ext(name) == ".in" ||
			path.Ext(name) == ".mk" && path.Base(name) != "nls.mk"
	}
}

func (t sourceTree) names() []string { return slices.Sorted(maps.Keys(t)) }

func (t sourceTree) has(name string) bool {
	_, ok := t[name]
	return ok
}

// digest identifies the files that counts accepts.
func (t sourceTree) digest(counts func(name string) bool) string {
	var parts []string
	for _, name := range t.names() {
		if counts(name) {
			parts = append(parts, name, t[name].sum)
		}
	}
	return cache.Key(parts...)
}

func (t sourceTree) equal(other sourceTree) bool {
	return maps.EqualFunc(t, other, func(a, b sourceFile) bool { return a.sum == b.sum })
}

var packageVersion = regexp.MustCompile(`(?m)^PACKAGE_VERSION='(\d+)`)

// check spares the user a build that could not be used. Its error follows the
// tree's name.
func (t sourceTree) check() error {
	version := packageVersion.FindSubmatch(t["configure"].data)
	if _, ok := t["src/Makefile.global.in"]; !ok || version == nil {
		return errors.New("is not the top of a PostgreSQL source tree, " +
			"which has configure and src/Makefile.global.in")
	}
	if major, _ := strconv.Atoi(string(version[1])); major < OldestMajor {
		return fmt.Errorf("is PostgreSQL %d, but splab needs %d or later", major, OldestMajor)
	}
	return nil
}

// load adds the named files of dir, and after an error still has the others. A link is read through,
// so that nothing in the copy leads back into the user's tree. What is not a file is passed over.
func (t sourceTree) load(dir string, names ...string) error {
	var loading errgroup.Group
	var adding sync.Mutex
	loading.SetLimit(runtime.NumCPU())
	for _, name := range names {
		loading.Go(func() error {
			file := filepath.Join(dir, name)
			info, err := os.Stat(file)
			if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
				return nil
			}
			if err != nil {
				return err
			}
			data, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			loaded := newSourceFile(data, info.Mode())
			loaded.modified = info.ModTime()
			adding.Lock()
			defer adding.Unlock()
			t[name] = loaded
			return nil
		})
	}
	return loading.Wait()
}

// copyLinked takes the target of each symbolic link, and adds a copy of it if it is a file of the tree.
func (t sourceTree) copyLinked(links map[string]string) {
	for name, target := range links {
		if file, ok := t[target]; ok && links[target] == "" {
			t[name] = file
		}
	}
}

func (f sourceFile) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// write makes the file anew, in case the build has left a link in its place.
func (f sourceFile) write(file string) error {
	if err := os.RemoveAll(file); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, f.data, f.mode())
}
