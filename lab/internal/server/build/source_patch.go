package build

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/textfile"
)

const maxPatchBytes = 256 << 20

// notPatched is the parts of a patch that cannot change the server. A conflict in the
// manual is no reason to refuse a measurement.
var notPatched = []string{
	"doc/*", "debian/*", ".*", "meson*", "aclocal.m4", "README*", "COPYRIGHT", "HISTORY", "INSTALL",
}

var (
	fileHeading = regexp.MustCompile(`(?m)^(?:diff --git|---|\+\+\+|(?:rename|copy) (?:from|to)) (.*)`)
	noPrefix    = regexp.MustCompile(`(?m)^\+\+\+ (?:src|contrib|config|doc)/`)
	contextDiff = regexp.MustCompile(`(?m)^\*{15}.*\n\*\*\* \d`)
	encodedMail = regexp.MustCompile(`(?mi)^Content-Transfer-Encoding: *(?:quoted-printable|base64)`)
)

// applyPatch returns tree with a patch, or a series in one file, applied. It
// uses git apply, which lets a hunk move but never guesses at its context.
func applyPatch(ctx context.Context, tree sourceTree, patch Patch, scratch string) (sourceTree, error) {
	stage, err := emptyRepository(ctx, scratch)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(stage) //nolint:errcheck // `splab clean` takes what is left

	// Only the files that the patch may mean are written out, and read back.
	named := map[string]bool{}
	for _, heading := range fileHeading.FindAllSubmatch(patch.Text, -1) {
		for word := range strings.FieldsSeq(string(heading[1])) {
			named[path.Base(word)] = true
		}
	}
	patched := maps.Clone(tree)
	for name, f := range tree {
		if named[path.Base(name)] ||
			strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
			delete(patched, name)
			if err := f.write(filepath.Join(stage, name)); err != nil {
				return nil, err
			}
		}
	}
	if err := gitApply(ctx, stage, patch.Text); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, patchFailure(patch.File, patch.Text, err.Error(), scratch)
	}
	return patched, fs.WalkDir(os.DirFS(stage), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !isBuilt(name) {
			return err
		}
		return patched.load(stage, name)
	})
}

func gitApply(ctx context.Context, stage string, patch []byte) error {
	args := []string{"apply", "--verbose", "--whitespace=nowarn", "--no-ignore-whitespace", "-p1"}
	if noPrefix.Match(patch) {
		args[len(args)-1] = "-p0"
	}
	for _, pattern := range notPatched {
		args = append(args, "--exclude="+pattern)
	}
	// git first only reads the whole file, so that it names a corrupt line by its number there.
	if _, err := feedGit(ctx, stage, patch, append(args, "--numstat")...); err != nil {
		return err
	}
	for _, part := range splitSeries(patch) {
		if _, err := feedGit(ctx, stage, part, args...); err != nil {
			return err
		}
	}
	return nil
}

// readPatch undoes what mail does to a patch: gzip, CRLF, a lost last newline.
func readPatch(file string) ([]byte, error) {
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer opened.Close() //nolint:errcheck // it is only read
	buffered := bufio.NewReader(opened)
	var r io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(r); err != nil {
			return nil, err
		}
	}
	patch, err := io.ReadAll(io.LimitReader(textfile.NewReader(r), maxPatchBytes+1))
	if err != nil {
		return nil, err
	}
	if len(patch) > maxPatchBytes {
		return nil, fmt.Errorf("the patch is larger than the limit of %d MiB", maxPatchBytes>>20)
	}
	// A CR in a hunk may be the file's own; one in a heading cannot be.
	if bytes.HasSuffix(fileHeading.Find(patch), []byte("\r")) {
		patch = bytes.ReplaceAll(patch, []byte("\r\n"), []byte("\n"))
	}
	if !bytes.HasSuffix(patch, []byte("\n")) {
		patch = append(patch, '\n')
	}
	return patch, nil
}

// patchFailure saves what git said, and shows it from its first error on.
func patchFailure(file string, patch []byte, said, scratch string) error {
	log := filepath.Join(scratch, "patch-"+cache.Key(string(patch), said)+".log")
	if err := os.WriteFile(log, []byte(said+"\n"), 0o644); err != nil {
		return err
	}
	advice := "rebase it, or name the revision that it was made for, as in src:DIR@REV+" + file
	switch {
	case contextDiff.Match(patch):
		advice = "it is a context diff: convert it with `filterdiff --format=unified`"
	case encodedMail.Match(patch):
		advice = "it is an encoded mail: save the attachment itself, or decode it with `git mailinfo`"
	case !fileHeading.Match(patch):
		advice = "give the output of git diff, git format-patch or diff -u"
	}
	return fault.Inputf("%s does not apply; %s\n%s\nThe full log is %s", file, advice, firstErrors(said), log)
}
