package build

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"
)

// gitEntry is a file, a symbolic link or a submodule in a commit.
type gitEntry struct{ mode, object string }

func (e gitEntry) isFile() bool { return strings.HasPrefix(e.mode, "100") }
func (e gitEntry) isLink() bool { return e.mode == "120000" }

func (e gitEntry) permissions() fs.FileMode {
	if e.mode == "100755" {
		return 0o755
	}
	return 0o644
}

// gitEntries are those of one directory and all below it, by their paths from there.
type gitEntries map[string]gitEntry

func listCommit(ctx context.Context, dir, commit string) (gitEntries, error) {
	listing, err := runGit(ctx, dir, "ls-tree", "-r", "-z", commit)
	return parseEntries(string(listing)), err
}

func parseEntries(listing string) gitEntries {
	entries := gitEntries{}
	for line := range strings.SplitSeq(listing, "\x00") {
		facts, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(facts); len(fields) == 3 {
			entries[name] = gitEntry{mode: fields[0], object: fields[2]}
		}
	}
	return entries
}

// leadsOutside reports whether a file is reached through a link or a submodule of the commit.
func (entries gitEntries) leadsOutside(name string) bool {
	for ; name != path.Dir(name); name = path.Dir(name) {
		if entry, ok := entries[name]; ok && !entry.isFile() {
			return true
		}
	}
	return false
}

func (f sourceFile) gitMode() string { return fmt.Sprintf("100%o", f.mode()) }

// holds names a file as git would, and reports whether that gives the entry.
func (e gitEntry) holds(f sourceFile) bool {
	hash := sha256.New()
	if len(e.object) == 2*sha1.Size {
		hash = sha1.New()
	}
	hash.Write(fmt.Appendf(nil, "blob %d\x00", len(f.data)))
	hash.Write(f.data)
	return e == gitEntry{f.gitMode(), hex.EncodeToString(hash.Sum(nil))}
}

var escapeForGit = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// diffFromCommit gives the patch that turns the committed files of dir into tree, with paths from the
// top of the repository. A committed file that tree lacks is deleted by it, and links and submodules
// stay as they are. The two sides become commits in a scratch repository, so that the user's is only
// read, and no setting or attribute of git's can alter the patch.
func diffFromCommit(ctx context.Context, dir string, committed gitEntries, tree sourceTree) ([]byte, error) {
	prefix, err := runGit(ctx, dir, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	inline := func(mode, name string) string {
		return mode + ` inline "` + escapeForGit.Replace(strings.TrimSuffix(string(prefix), "\n")+name) + `"`
	}
	changed := maps.Clone(tree)
	var wanted, after bytes.Buffer
	for name, entry := range committed {
		if file, ok := tree[name]; ok && entry.holds(file) {
			delete(changed, name)
		} else if entry.isFile() {
			fmt.Fprintln(&wanted, entry.object, inline(entry.mode, name))
		}
	}
	for name, file := range changed {
		if !committed.leadsOutside(name) {
			fmt.Fprintf(&after, "M %s\ndata %d\n%s\n",
				inline(file.gitMode(), name), len(file.data), file.data)
		}
	}
	// With this format, git cat-file writes the old files as commands for git fast-import.
	before, err := feedGit(ctx, dir, wanted.Bytes(), "cat-file", "--batch=M %(rest)\ndata %(objectsize)")
	if err != nil {
		return nil, err
	}
	scratch, err := emptyRepository(ctx, "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // it is in the temporary directory
	const commit = "commit refs/%s\ncommitter splab <> 0 +0000\ndata 0\n%s\n"
	commits := fmt.Appendf(nil, commit+commit, "before", before, "after", after.Bytes())
	if _, err := feedGit(ctx, scratch, commits, "fast-import", "--quiet"); err != nil {
		return nil, err
	}
	return runGit(ctx, scratch, "diff-tree", "--patch", "--binary", "refs/before", "refs/after")
}
