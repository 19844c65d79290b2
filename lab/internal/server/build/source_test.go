package build

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

const fullBuild = "a.c b.c configure"

func TestSourceRebuildsOnlyWhatChanged(t *testing.T) {
	f := newFakeTree(t)
	first := f.expect("", "h1 a1 b1", fullBuild)
	f.write("src/a.c", "a1\n") // the same content at a later time
	f.write("notes.sql", "select 1")
	f.expect("", "h1 a1 b1", "")

	old := time.Now().Add(-time.Hour)
	if err := os.Chtimes(f.write("src/a.c", "a2\n"), old, old); err != nil {
		t.Fatal(err)
	}
	f.expect("", "h1 a2 b1", "a.c")
	f.write("src/a.c", "a1\n")
	if f.expect("", "h1 a1 b1", "") != first {
		t.Error("the first build was not used again")
	}
	f.write("src/c.c", "c1\n")
	f.expect("", "h1 a1 b1 c1", "a.c c.c")
	if err := os.Remove(filepath.Join(f.dir, "src/c.c")); err != nil {
		t.Fatal(err)
	}
	f.write("src/config.h", "h2\n")
	f.expect("", "h2 a1 b1", "a.c b.c")
	f.write("src/Makefile", "# other flags\n")
	f.expect("", "h2 a1 b1", "a.c b.c")
	f.write("src/Makefile.global.in", "# other flags for all\n")
	f.expect("", "h2 a1 b1", fullBuild)
}

func TestSourceIgnoresBuildInPlace(t *testing.T) {
	f := newFakeTree(t)
	for _, name := range []string{
		"config.status", "src/Makefile.global", "src/a.o", "src/generated.c", "build/src/d.c",
	} {
		f.write(name, "stale\n")
	}
	f.expect("", "h1 a1 b1", fullBuild)
}

func TestSourceFlags(t *testing.T) {
	f := newFakeTree(t)
	t.Setenv("CFLAGS", "-O0")
	t.Setenv("MAKELEVEL", "7777")
	base := f.words(filepath.Join(f.expect("", "h1 a1 b1", fullBuild), "config.status"))
	patched := f.words(filepath.Join(f.expect("+"+f.write("x.patch", patchOf("src/b.c", "b1", "b2")),
		"h1 a1 b2", "b.c"), "config.status"))
	if !slices.Equal(base, patched) || !slices.Contains(base, "CFLAGS=-O2") ||
		!slices.Contains(base, "-std=gnu17") || !strings.HasPrefix(base[len(base)-1], "--prefix=") {
		t.Errorf("configured with %q, and the patch with %q", base, patched)
	}
	t.Setenv("SPLAB_CONFIGURE", "--with-llvm CFLAGS='-O3 -g'")
	own := f.words(filepath.Join(f.expect("", "h1 a1 b1", fullBuild), "config.status"))
	if !slices.Contains(own, "CFLAGS=-O3") {
		t.Errorf("configured with %q", own)
	}
	t.Setenv("SPLAB_CONFIGURE", "--libdir=lib")
	if _, err := buildSource(t.Context(), f.dir); !errors.Is(err, fault.ErrInput) {
		t.Errorf("a directory outside the cache gave %v", err)
	}
}

func TestSourceRevisionsLeaveTheTreeAlone(t *testing.T) {
	f := newFakeTree(t)
	f.commit()
	f.write("src/a.c", "a2\n")
	f.commit()
	f.write("src/a.c", "a2\n") // git status would refresh the index for this
	patch := f.write("v1+fix.patch", patchOf("src/b.c", "b1", "b2"))
	before := f.state()
	t.Setenv("GIT_DIR", t.TempDir()) // as in a hook

	f.expect("@HEAD~1", "h1 a1 b1", fullBuild)
	f.expect("@HEAD@{0}", "h1 a2 b1", "a.c")
	f.expect("", "h1 a2 b1", "")
	f.expect("@HEAD+"+patch, "h1 a2 b2", "b.c")
	if after := f.state(); after != before {
		t.Errorf("the tree was\n%s\nand is now\n%s", before, after)
	}
	f.write("src/b.c", "b2\n")
	f.expect("", "h1 a2 b2", "")
	f.expect("@HEAD", "h1 a2 b1", "")
}

func TestSourcesAreReadBeforeAnyIsBuilt(t *testing.T) {
	f := newFakeTree(t)
	f.commit()
	commit := strings.TrimSpace(f.git("rev-parse HEAD"))
	f.write("src/a.c", "a2\n")
	patch := f.write("x.patch", patchOf("src/b.c", "b1", "b2"))
	var specs []Spec
	for _, suffix := range []string{"@HEAD", "@HEAD+" + patch, ""} {
		specs = append(specs, Spec{Kind: record.Source, Target: f.dir + suffix})
	}
	builds, err := Pin(t.Context(), specs, quiet)
	if err != nil {
		t.Fatal(err)
	}
	f.write("src/a.c", "a3\n")
	f.write("x.patch", patchOf("src/b.c", "b1", "b3"))
	f.commit()
	for i, want := range []string{"h1 a1 b1", "h1 a1 b2", "h1 a2 b1"} {
		installed, err := builds[i].Install(t.Context(), quiet)
		if got := strings.Join(f.words(filepath.Join(installed.Bin, "postgres")), " "); got != want ||
			err != nil {
			t.Errorf("%s built %q, %v; want %q", specs[i].Target, got, err, want)
		}
		if got, modified := builds[i].Commit, builds[i].Modified; got != commit || modified != (i == 2) {
			t.Errorf("%s is from %s, modified: %t", specs[i].Target, got, modified)
		}
	}
}

// On macOS the programs of every earlier build name the libpq there.
func TestSourceFailureKeepsTheLastInstallation(t *testing.T) {
	f := newFakeTree(t)
	f.expect("", "h1 a1 b1", fullBuild)
	f.write("src/a.c", "broken\n")
	_, err := buildSource(t.Context(), f.dir)
	kept, _ := filepath.Glob(os.Getenv("SPLAB_CACHE") + "/source/work/*/pgsql/bin/postgres")
	if err == nil || len(kept) != 1 {
		t.Errorf("the build gave %v, and left %q", err, kept)
	}
}

func TestSourcePatchesAsMailed(t *testing.T) {
	f := newFakeTree(t)
	f.commit()
	f.write("src/a.c", "a2\n")
	f.write("doc/manual.sgml", "more\n")
	f.write("src/c.c", "c1\n")
	f.commit()
	f.git("mv src/b.c src/d.c")
	f.write("src/a.c", "a3\n")
	f.commit()
	f.expect("@HEAD", "h1 a3 c1 b1", "a.c c.c configure d.c")

	series := f.git("format-patch --stdout HEAD~2")
	diff := f.git("diff HEAD~2")
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(series))
	_ = w.Close()
	for name, text := range map[string]string{
		"series":        series,
		"crlf":          strings.ReplaceAll(series, "\n", "\r\n"),
		"bom":           "\ufeff" + diff,
		"gzip":          packed.String(),
		"no-newline":    strings.TrimSpace(diff),
		"no-prefix":     f.git("diff --no-prefix HEAD~2"),
		"docs-conflict": patchOf("doc/manual.sgml", "other", "text") + diff,
	} {
		f.expect("@HEAD~2+"+f.write(name, text), "h1 a3 c1 b1", "")
	}
	f.expect("@HEAD~2+"+f.write("1", f.git("diff HEAD~2 HEAD~1"))+"+"+f.write("2", f.git("diff HEAD~1 HEAD")),
		"h1 a3 c1 b1", "")

	toTheManual := f.dir + "+" + f.write("docs", patchOf("doc/manual.sgml", "more", "most"))
	builds, err := Pin(t.Context(), []Spec{{Kind: record.Source, Target: toTheManual}}, quiet)
	if err != nil {
		t.Fatal(err)
	}
	if got := builds[0].Diagnostics; len(got) != 1 || got[0].Code != record.IdlePatch {
		t.Errorf("a patch to the manual gave %v", got)
	}
}

func TestSourceErrors(t *testing.T) {
	f := newFakeTree(t)
	for _, c := range []struct {
		suffix, want string
		logged       bool
	}{
		{"/nowhere", "there is no directory", false},
		{"/src", "not the top of a PostgreSQL source tree", false},
		{"@", "a revision must follow", false},
		{"@HEAD", "leave out @HEAD", false},
		{"+missing.patch", `no patch file "missing.patch"`, false},
		{"+" + f.write("prose", "hello\n"), "give the output of git diff", true},
		{"+" + f.write("stale", patchOf("src/a.c", "a0", "a2")), "patch failed: src/a.c:1", true},
		{"+" + f.write("elsewhere", patchOf("lib/z.c", "z1", "z2")), "lib/z.c: No such file", true},
		{"+" + f.write("bad", patchOf("src/a.c", "a1", "broken")), "a.c:1:1: error: it is broken", true},
	} {
		_, err := buildSource(t.Context(), f.dir+c.suffix)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Fatalf("%s gave %v, want %q", c.suffix, err, c.want)
		}
		if _, log, _ := strings.Cut(err.Error(), "The full log is "); c.logged && len(f.words(log)) == 0 {
			t.Errorf("%s names no log: %v", c.suffix, err)
		}
	}
	specs := []Spec{
		{Kind: record.Source, Target: f.dir}, {Kind: record.Source, Target: f.dir + "+" + f.dir + "/stale"},
	}
	if _, err := Pin(t.Context(), specs, quiet); !errors.Is(err, fault.ErrInput) {
		t.Errorf("the check before building gave %v", err)
	}
	if _, err := buildSource(t.Context(), f.dir); err != nil {
		t.Errorf("after a failed build: %v", err)
	}
	f.commit()
	if _, err := buildSource(t.Context(), f.dir+"@--help"); !errors.Is(err, fault.ErrInput) {
		t.Errorf("a bad revision gave %v", err)
	}
}

func TestSourceBuildsAtOnce(t *testing.T) {
	f := newFakeTree(t)
	var builds sync.WaitGroup
	for i, text := range []string{"a2", "a3", "a3", "a4"} {
		patch := f.write(fmt.Sprint(i), patchOf("src/a.c", "a1", text))
		builds.Go(func() {
			bin, err := buildSource(t.Context(), f.dir+"+"+patch)
			got := f.words(filepath.Join(bin, "postgres"))
			if err != nil || !slices.Equal(got, []string{"h1", text, "b1"}) {
				t.Errorf("built %q for %s: %v", got, text, err)
			}
		})
	}
	builds.Wait()
	if steps := f.words(f.steps); len(steps) != 5 {
		t.Errorf("the steps were %q, want one full build and two of one file", steps)
	}
}

func TestSourceInterrupted(t *testing.T) {
	f := newFakeTree(t)
	f.expect("", "h1 a1 b1", fullBuild)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil && !slices.Contains(f.words(f.steps), "hanging") {
			time.Sleep(10 * time.Millisecond)
		}
		cancel()
	}()
	f.write("src/a.c", "hang\n")
	if _, err := buildSource(ctx, f.dir); !errors.Is(err, context.Canceled) {
		t.Fatalf("error is %v", err)
	}
	work := filepath.Join(os.Getenv("SPLAB_CACHE"), "source", "work", "*")
	if half, _ := filepath.Glob(work + "/tree/src/a.o"); len(half) > 0 {
		t.Error("a half-written object is left")
	}
	f.write("src/a.c", "a2\n")
	f.expect("", "h1 a2 b1", "a.c")

	// A splab that was killed leaves its mark, and nothing there is trusted.
	trees, _ := filepath.Glob(work + "/tree")
	if err := os.WriteFile(filepath.Join(trees[0], "..", "busy"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	f.write("src/a.c", "a3\n")
	f.expect("", "h1 a3 b1", fullBuild)
}
