package build

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// notSource adds to PostgreSQL's own .gitignore files: what editors and patch
// leave behind, and the worst of a build's output, should those files be gone.
var notSource = []string{
	"*~", ".*.sw?", ".#*", `\#*#`, "*.orig", "*.rej", "tags", "TAGS", "cscope.*", ".DS_Store",
	"*.o", "*.a", "*.so", "*.so.*", "*.dylib", ".deps/", "objfiles.txt", "*-stamp", "stamp-*",
	"/src/Makefile.global", "/src/Makefile.port", "/src/include/pg_config.h", "/src/include/pg_config_ext.h",
}

// checkout is a user's directory of PostgreSQL's sources. Its working tree and its commits have
// most files in common, so each file on disk is read once, and their trees share its text.
type checkout struct {
	dir    string
	onDisk sourceTree // the files that have been read so far
}

// read gives those of the named files that are on disk. It goes by their content, as a file's
// size and date may outlast an edit.
func (c *checkout) read(names []string) (sourceTree, error) {
	err := c.onDisk.load(c.dir, slices.DeleteFunc(slices.Clone(names), c.onDisk.has)...)
	tree := sourceTree{}
	for _, name := range names {
		if file, ok := c.onDisk[name]; ok {
			tree[name] = file
		}
	}
	return tree, err
}

// workingTree reads the directory as it is, less the output of any build made there.
// PostgreSQL's .gitignore files name that output, and tarballs have them too,
// so an empty repository in scratch can list the sources of any tree.
func (c *checkout) workingTree(ctx context.Context, scratch string) (sourceTree, error) {
	repository, err := emptyRepository(ctx, scratch)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(repository) //nolint:errcheck // `splab clean` takes what is left
	args := []string{"--git-dir", filepath.Join(repository, ".git"), "--work-tree", c.dir,
		"ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"}
	for _, pattern := range notSource {
		args = append(args, "--exclude="+pattern)
	}
	listing, err := runGit(ctx, c.dir, append(append(args, "--"), builtPaths...)...)
	if err != nil {
		return nil, fmt.Errorf("cannot list the files of %s: %w", c.dir, err)
	}
	// A tracked file is source even if a pattern says otherwise. Should git refuse
	// the repository, the tree is read like any other.
	if exists(c.dir, ".git") {
		tracked, _ := runGit(ctx, c.dir, "ls-files", "-z", "--cached")
		listing = append(listing, tracked...)
	}
	names := slices.Compact(slices.Sorted(strings.SplitSeq(string(listing), "\x00")))
	tree, err := c.read(slices.DeleteFunc(names, func(name string) bool { return !isBuilt(name) }))
	if err != nil {
		return nil, err
	}
	return tree, context.Cause(ctx)
}

// commit reads the directory's files in a commit. git takes several times as long to unpack a file
// as it takes to read and check the one on disk, so git is asked only for those that differ.
func (c *checkout) commit(ctx context.Context, commit string) (sourceTree, error) {
	entries, err := listCommit(ctx, c.dir, commit)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(entries, func(name string, entry gitEntry) bool {
		return !isBuilt(name) || !entry.isFile() && !entry.isLink()
	})
	tree, _ := c.read(slices.Collect(maps.Keys(entries))) // git has any that cannot be read
	var differing []string
	var objects bytes.Buffer
	for name, entry := range entries {
		if file, ok := tree[name]; !ok || !entry.holds(file) {
			delete(tree, name)
			differing = append(differing, name)
			fmt.Fprintln(&objects, entry.object)
		}
	}
	blobs, err := feedGit(ctx, c.dir, objects.Bytes(), "cat-file", "--buffer", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	links := map[string]string{}
	for _, name := range differing {
		heading, rest, _ := bytes.Cut(blobs, []byte("\n"))
		size, err := strconv.Atoi(string(heading))
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("the repository lacks %s (%s)", name, heading)
		}
		data := rest[:size:size]
		blobs = rest[size+1:]
		if entry := entries[name]; entry.isLink() {
			links[name] = path.Join(path.Dir(name), string(data))
		} else {
			tree[name] = newSourceFile(data, entry.permissions())
		}
	}
	tree.copyLinked(links)
	return tree, nil
}
