package build

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"splab/internal/testenv"
	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

// newExtensionDir writes files into a directory of that name.
func newExtensionDir(t *testing.T, name string, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), name)
	for file, text := range files {
		if err := (sourceFile{data: []byte(text)}).write(filepath.Join(dir, file)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func gitIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git")
	}
	out, err := runGit(t.Context(), dir,
		append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

func pinned(t *testing.T, arguments ...string) []Revision {
	t.Helper()
	revisions, err := PinExtensions(t.Context(), arguments)
	if err != nil {
		t.Fatal(err)
	}
	return revisions
}

func TestAnExtensionIsItsSourcesAlone(t *testing.T) {
	dir := newExtensionDir(t, "a=b @c", map[string]string{
		"Makefile": "\ufeffMODULES = m\r\n", "m.c": "x\r\n", "m.o": "stale",
		"m.sql.in": "\ufeffx\r\n", "m.so": "stale", ".git/HEAD": "",
		"splab-runs/1/run.json": "", "splab-runs/1/report.html": "", "../shared/common.h": "above",
	})
	for name, target := range map[string]string{"shared": "../shared", "loop": ".", ".#m.c": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	e := pinned(t, dir)[0].Extensions[0]
	got := map[string]string{}
	for name, file := range e.sources {
		got[name] = string(file.data)
	}
	want := map[string]string{
		"Makefile": "MODULES = m\n", "m.sql.in": "x\n", "m.c": "x\r\n", "shared/common.h": "above",
	}
	if e.Name != "m" || !maps.Equal(got, want) {
		t.Errorf("%s has %q, want %q", e.Name, got, want)
	}
}

func TestRevisions(t *testing.T) {
	files := map[string]string{"Makefile": "all:", "x.control": "", "x.c": "old"}
	dir := newExtensionDir(t, "repo/ext", files)
	copied := newExtensionDir(t, "copy", files)
	other := newExtensionDir(t, "other", map[string]string{"Makefile": "all:", "sub/y.control.in": ""})
	gitIn(t, filepath.Dir(dir), "init", "--quiet")
	gitIn(t, dir, "add", "--all")
	gitIn(t, dir, "commit", "--quiet", "--message", "first")
	if err := os.WriteFile(filepath.Join(dir, "x.c"), []byte("new"), 0o644); err != nil {
		t.Fatal(err)
	}
	for want, arguments := range map[string][]string{
		":":                                  nil,
		": x(new) y()":                       {dir, other},
		"HEAD: x(old); working-tree: x(new)": {dir + "@HEAD", dir},
		"a: x(old) y(); b: x(new) y()":       {"a=" + dir + "@HEAD", other, "b=" + dir},
		"ext: x(new); copy: x(old)":          {dir, copied},
		"HEAD: x(old); HEAD-2: x(old)":       {dir + "@HEAD", dir + "@HEAD"},
	} {
		var got []string
		for _, r := range pinned(t, arguments...) {
			text := r.Name + ":"
			for _, e := range r.Extensions {
				text += fmt.Sprintf(" %s(%s)", e.Name, e.sources["x.c"].data)
			}
			got = append(got, text)
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%q give %q, want %q", arguments, got, want)
		}
	}
	head := gitIn(t, dir, "rev-parse", "HEAD")
	for argument, modified := range map[string]bool{dir: true, dir + "@HEAD": false} {
		if got := pinned(t, argument)[0].Extensions[0].Given; got.Commit != head || got.Modified != modified {
			t.Errorf("%s is %+v", argument, got)
		}
	}
	for want, arguments := range map[string][]string{
		"there is no directory":     {"a=" + dir + "/x.c"},
		"a revision must follow":    {dir + "@"},
		"git finds no revision":     {dir + "@nonsense"},
		"not a git repository":      {copied + "@HEAD"},
		"it has no Makefile":        {filepath.Dir(dir)},
		"two revisions are named a": {"a=" + dir, "a=" + copied},
		"y is given 3 times":        {dir, copied, other, other, other},
	} {
		_, err := PinExtensions(t.Context(), arguments)
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q give %v, want %q", arguments, err, want)
		}
	}
}

func TestUsersExtensionTakesThePlaceOfOurs(t *testing.T) {
	dir := newExtensionDir(t, "x", map[string]string{"Makefile": "all:", SPITest + ".control": ""})
	revision := pinned(t, "a="+dir, "b="+dir)[1]
	b := (&Build{Spec: Default(record.Conda)}).With(revision, true)
	if e := b.Extensions[0]; len(b.Extensions) != len(ownExtensions()) || e.Given == nil ||
		e.Schema != "public" || b.Name != "conda:18+b" || ownExtensions()[0].Given != nil {
		t.Errorf(
			"%s has %d extensions, the first in %q and given as %v",
			b.Name,
			len(b.Extensions),
			e.Schema,
			e.Given,
		)
	}
}

func FuzzParseExtension(f *testing.F) {
	for _, seed := range []string{"", ".", "a=.@HEAD~1", ".@", "=", "@", "a=b=.", "..@a@b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, argument string) {
		spec, err := parseExtension(argument)
		if err != nil {
			return
		}
		if !exists(spec.dir, ".") || strings.TrimPrefix(spec.label+"="+spec.text, "=") != argument {
			t.Errorf("%q is read as %+v", argument, spec)
		}
	})
}
