package build

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"splab/internal/testenv"
	"splab/lab/internal/record"
)

// fakeSources configure and build as PostgreSQL does, in a moment. "Compiling"
// copies a file, and bin/postgres is all the objects and the header in a row.
// Each step notes itself in $STEPS.
var fakeSources = map[string]string{
	"configure": `PACKAGE_VERSION='18.0'
echo configure >>"$STEPS"
for arg; do case $arg in --prefix=*) echo "prefix = ${arg#*=}" >src/Makefile.global ;; esac; done
echo "$@" "$CFLAGS$MAKELEVEL" >config.status
`,
	"Makefile": `include src/Makefile.global
objects = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c)))
all: $(objects)
%.o: %.c src/config.h
	@echo $(<F) >>"$$STEPS"
	@if grep -q hang $<; then echo half >$@; echo hanging >>"$$STEPS"; exec sleep 60; fi
	@if grep -q broken $<; then echo "$(<F):1:1: error: it is broken"; exit 1; fi
	cp $< $@
install:
	mkdir -p $(prefix)/bin
	cat src/config.h $(objects) >$(prefix)/bin/postgres
	cp config.status $(prefix)/bin
`,
	".gitignore":             "/config.status\ngenerated.c\n",
	"contrib/Makefile":       "all install:\n",
	"doc/manual.sgml":        "manual\n",
	"src/Makefile":           "# flags\n",
	"src/Makefile.global.in": "\n",
	"src/config.h":           "h1\n",
	"src/a.c":                "a1\n",
	"src/b.c":                "b1\n",
}

// fakeTree is a user's tree, beside a cache of its own.
type fakeTree struct {
	*testing.T
	dir, steps string
}

func quiet(string) {}

// buildSource returns the bin directory of what follows "src:".
func buildSource(ctx context.Context, target string) (string, error) {
	builds, err := Pin(ctx, []Spec{{Text: target, Kind: record.Source, Target: target}}, quiet)
	if err != nil {
		return "", err
	}
	installed, err := builds[0].Install(ctx, quiet)
	return installed.Bin, err
}

func newFakeTree(t *testing.T) fakeTree {
	if _, err := findBuildTools(t.Context()); err != nil {
		testenv.Missing(t, err.Error())
	}
	top := t.TempDir()
	f := fakeTree{t, filepath.Join(top, "my pg@18+x"), filepath.Join(top, "steps")}
	t.Setenv("SPLAB_CACHE", filepath.Join(top, "cache"))
	t.Setenv("STEPS", f.steps)
	for name, text := range fakeSources {
		f.write(name, text)
	}
	return f
}

// write makes a file in the tree and returns its path.
func (f fakeTree) write(name, text string) string {
	file := filepath.Join(f.dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		f.Fatal(err)
	}
	return file
}

func (f fakeTree) git(command string) string {
	cmd := exec.Command("git",
		strings.Fields("-c user.name=test -c user.email=test@example.invalid "+command)...)
	cmd.Dir = f.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("git %s: %v", command, err)
	}
	return string(out)
}

func (f fakeTree) commit() {
	f.git("init")
	f.git("add --all")
	f.git("commit --message change")
}

func (f fakeTree) words(file string) []string {
	text, _ := os.ReadFile(file)
	return strings.Fields(string(text))
}

// expect builds the tree with suffix, checks what went into the program and
// which steps ran, and returns the bin directory.
func (f fakeTree) expect(suffix, program, steps string) string {
	f.Helper()
	_ = os.Remove(f.steps)
	bin, err := buildSource(f.Context(), f.dir+suffix)
	if err != nil {
		f.Fatal(err)
	}
	if got := strings.Join(f.words(filepath.Join(bin, "postgres")), " "); got != program {
		f.Errorf("%s built %q, want %q", suffix, got, program)
	}
	if got := strings.Join(slices.Sorted(slices.Values(f.words(f.steps))), " "); got != steps {
		f.Errorf("%s took the steps %q, want %q", suffix, got, steps)
	}
	return bin
}

// state lists every file and directory of the tree, .git included.
func (f fakeTree) state() string {
	var list strings.Builder
	err := filepath.WalkDir(f.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			fmt.Fprintln(&list, file, info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	return list.String()
}

func patchOf(file, from, to string) string {
	return fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n@@ -1 +1 @@\n-%s\n+%s\n", file, from, to)
}
