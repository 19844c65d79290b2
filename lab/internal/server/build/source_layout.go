package build

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"splab/lab/internal/cache"
	"splab/lab/internal/process"
)

// Where a function lies decides which cache lines and branch predictor entries it shares,
// so a patch that only moves code can change a time by a few percent. A layout is the same
// objects linked in another order. Over many layouts that luck averages out.
//
// Each is a directory of the installation, with the shape that PostgreSQL expects around its
// program. All but the files that were linked again are symbolic links.

// AsLinked stands for the installation itself. Other layouts are numbered from 1.
const AsLinked = 0

// LayoutDir is a source build's installation, as it was linked or in a layout that Link has made.
func (b *Build) LayoutDir(layout int) string {
	if layout == AsLinked {
		return b.source.prefix
	}
	return b.source.layoutDir(layout)
}

// layoutsDir is in an installation's prefix.
const layoutsDir = "layouts"

func (s *source) layoutDir(layout int) string {
	return filepath.Join(s.prefix, layoutsDir, strconv.Itoa(layout))
}

// Link makes those layouts of an installed source build, unless the cache has them. Each has the
// server, and those modules for which wanted is true: there are too many to link them all.
func (b *Build) Link(
	ctx context.Context, layouts []int, wanted func(module string) bool, status Status,
) error {
	s := b.source
	links, err := readLinks(s.prefix)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(links, func(l link) bool { return !isModule(l.Installed) }) {
		return errors.New("make did not print the command that links postgres")
	}
	links = slices.DeleteFunc(links, func(l link) bool {
		return isModule(l.Installed) && !wanted(filepath.Base(l.Installed))
	})
	unlock, err := cache.Lock(ctx, sourceKind, filepath.Base(s.prefix))
	if err != nil {
		return err
	}
	defer unlock()
	linking, linkCtx := errgroup.WithContext(ctx)
	linking.SetLimit(runtime.NumCPU())
	for _, layout := range layouts {
		missing := slices.DeleteFunc(slices.Clone(links), func(l link) bool {
			info, err := os.Lstat(filepath.Join(s.layoutDir(layout), l.Installed))
			return err == nil && info.Mode().IsRegular()
		})
		if len(missing) > 0 && linkCtx.Err() == nil {
			status("linking " + b.Name + " in other layouts")
			linking.Go(func() error { return s.linkLayout(linkCtx, layout, missing) })
		}
	}
	return errors.Join(linking.Wait(), context.Cause(ctx))
}

func (s *source) linkLayout(ctx context.Context, layout int, links []link) error {
	dir := s.layoutDir(layout)
	if err := s.mirror(dir); err != nil {
		return err
	}
	padding := filepath.Join(dir, paddingFile)
	if err := os.WriteFile(padding, []byte(paddingFor(layout)), 0o644); err != nil {
		return err
	}
	for _, l := range links {
		output := filepath.Join(dir, l.Installed)
		words := l.rearranged(layout, padding, output+".new")
		cmd := process.Command(ctx, words[0], words[1:]...)
		cmd.Dir = filepath.Join(s.prefix, kitDir, l.Dir)
		cmd.Env = s.tools.env
		if _, err := process.Combined(ctx, cmd); err != nil {
			return fmt.Errorf("linking %s failed: %w", filepath.Base(output), err)
		}
		// Only a whole file ever has the name.
		if err := os.Rename(output+".new", output); err != nil {
			return err
		}
	}
	return nil
}

const paddingFile = "padding.c"

// paddingFor is C that moves the code after it, as an order alone would leave a module of one
// file where it is. Functions are aligned to 16 bytes, and only the place within a page outlasts
// address randomisation.
func paddingFor(layout int) string {
	const alignment, page = 16, 4096
	skipped := alignment * (1 + rand.New(rand.NewPCG(uint64(layout), 0)).IntN(page/alignment))
	return fmt.Sprintf(`__asm__(".text\n.skip %d");`+"\n", skipped)
}

// mirror gives a layout's directory what it lacks of the installation's libraries and data.
func (s *source) mirror(dir string) error {
	for _, name := range []string{"bin", "lib"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			return err
		}
	}
	shared, err := filepath.Glob(filepath.Join(s.prefix, "lib", "*"))
	if err != nil {
		return err
	}
	for _, file := range append(shared, filepath.Join(s.prefix, "share")) {
		err := os.Symlink(file, filepath.Join(dir, strings.TrimPrefix(file, s.prefix)))
		if err != nil && !os.IsExist(err) {
			return err
		}
	}
	return nil
}

// rearranged is the command for a layout. An object's place depends only on its name and the
// layout, so that a patched build has its baseline's order even if it has a file more.
func (l link) rearranged(layout int, padding, output string) []string {
	words := slices.Clone(l.Words)
	words[slices.Index(words, "-o")+1] = output
	first := slices.IndexFunc(words, isObject)
	objects := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !isObject(word) })
	slices.SortFunc(objects, func(a, b string) int {
		return strings.Compare(cache.Key(strconv.Itoa(layout), a), cache.Key(strconv.Itoa(layout), b))
	})
	// -S leaves out the debug information, which only the profiled build needs.
	return slices.Concat(words[:first], []string{"-Wl,-S", padding}, objects,
		slices.DeleteFunc(words[first:], isObject))
}
