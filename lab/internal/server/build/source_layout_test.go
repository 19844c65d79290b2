package build

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/cache"
	"splab/lab/internal/record"
)

// linkedSources really link a program, which prints how far apart two of its functions are, and two modules.
var linkedSources = map[string]string{
	"Makefile": `include src/Makefile.global
all:
	$(MAKE) -C src/backend postgres used.so unused.so
install:
	mkdir -p $(prefix)/bin $(prefix)/lib $(prefix)/share
	cp src/backend/postgres $(prefix)/bin
	cp src/backend/*.so $(prefix)/lib
`,
	"src/backend/Makefile": `postgres: main.o a.o b.o c.o
	cc $^ -Wl,-rpath,'$$ORIGIN/../lib' -o $@
%.so: a.o
	cc -shared -o $@ a.o
%.o: %.c
	cc -fPIC -c -o $@ $<
`,
	"src/backend/main.c": `#include <stdio.h>
void a(void), b(void);
int main(void) { printf("%ld", (long) ((char *) a - (char *) b)); }`,
	"src/backend/a.c": "void a(void) {}",
	"src/backend/b.c": "void b(void) {}",
	"src/backend/c.c": "void c(void) {}",
}

func (f fakeTree) install(suffix string) *Build {
	f.Helper()
	builds, err := Pin(f.Context(), []Spec{{Text: "src", Kind: record.Source, Target: f.dir + suffix}}, quiet)
	if err == nil {
		_, err = builds[0].Install(f.Context(), quiet)
	}
	if err != nil {
		f.Fatal(err)
	}
	return builds[0]
}

func TestLayouts(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Missing(t, "Linux, for whose linker the sample is written")
	}
	layouts := []int{9, 1, 2, 3, 4, 5}
	f := newFakeTree(t)
	for name, text := range linkedSources {
		f.write(name, text)
	}
	b := f.install("")
	// The build directory goes on to another tree, in which nothing of the server has changed.
	f.write("src/config.h", "h2\n")
	next := f.install("")
	wanted := func(module string) bool { return module == "used.so" }
	for _, build := range []*Build{b, next} {
		if err := build.Link(t.Context(), layouts, wanted, quiet); err != nil {
			t.Fatal(err)
		}
	}
	distances := map[string]bool{}
	modules := map[string]bool{}
	for _, layout := range layouts {
		distance, err := exec.Command(b.LayoutDir(layout) + "/bin/postgres").Output()
		same, _ := exec.Command(next.LayoutDir(layout) + "/bin/postgres").Output()
		if err != nil || string(distance) != string(same) {
			t.Fatalf("layout %d of the two builds prints %q and %q: %v", layout, distance, same, err)
		}
		distances[string(distance)] = true
		lib := filepath.Join(b.source.layoutDir(layout), "lib")
		module, _ := os.ReadFile(filepath.Join(lib, "used.so"))
		modules[string(module)] = true
		target, _ := os.Readlink(filepath.Join(lib, "unused.so"))
		if !strings.HasPrefix(target, b.source.prefix) {
			t.Errorf("the module that is not wanted leads to %q", target)
		}
	}
	if len(distances) < 3 || len(modules) != len(layouts) {
		t.Errorf("%d programs and %d modules differ", len(distances), len(modules))
	}
	relinks := func(step string) { t.Errorf("a second call is %s", step) }
	if err := b.Link(t.Context(), layouts, wanted, relinks); err != nil {
		t.Error(err)
	}
}

func TestANewFileKeepsTheOrderOfTheRest(t *testing.T) {
	words := strings.Fields("cc -O2 a.o b.o c.o d.o e.o lib.a -lm -o postgres")
	before := link{Words: words}.rearranged(3, "pad.c", "out")
	after := link{Words: slices.Insert(slices.Clone(words), 4, "new.o")}.rearranged(3, "pad.c", "out")
	after = slices.DeleteFunc(after, func(word string) bool { return word == "new.o" })
	if !slices.Equal(before, after) || !strings.HasSuffix(strings.Join(before, " "), ".o lib.a -lm -o out") {
		t.Errorf("got %q, and with a new file %q", before, after)
	}
}

func FuzzLinkCommands(f *testing.F) {
	f.Add("gcc -O2 a.o b.o -Wl,-rpath,'$ORIGIN/../lib' -o postgres\ngcc -c -o a.o a.c\ncc a.o -o \n")
	f.Fuzz(func(t *testing.T, log string) {
		for _, words := range linkCommands(log) {
			if !slices.Contains(link{Words: words}.rearranged(1, "pad.c", "out"), "out") {
				t.Errorf("%q loses its output", words)
			}
		}
	})
}

func TestEvictionKeepsWhatWasUsedLast(t *testing.T) {
	f := newFakeTree(t)
	var prefixes []string
	for _, text := range []string{"1", "2", "3"} {
		f.write("src/a.c", text+strings.Repeat(" ", 1<<20))
		prefix := f.install("").source.prefix
		long := time.Now().Add(time.Duration(len(prefixes)-9) * time.Hour)
		if err := os.Chtimes(prefix, long, long); err != nil {
			t.Fatal(err)
		}
		prefixes = append(prefixes, prefix)
	}
	theirs := filepath.Join(filepath.Dir(prefixes[0]), "notes")
	if err := os.Mkdir(theirs, 0o755); err != nil {
		t.Fatal(err)
	}
	f.write("src/a.c", "1"+strings.Repeat(" ", 1<<20))
	surplus := (&source{prefix: prefixes[0]}).layoutDir(KeptLayouts + 2)
	if err := os.MkdirAll(surplus, 0o755); err != nil {
		t.Fatal(err)
	}
	began := time.Now().Add(-time.Minute)
	f.install("")
	kept := func(limit int64) (kept []bool) {
		if err := Evict(limit, began); err != nil {
			t.Fatal(err)
		}
		for _, dir := range append(slices.Clone(prefixes), theirs, surplus) {
			_, err := os.Stat(dir)
			kept = append(kept, err == nil)
		}
		return kept
	}
	// Each build takes 2 MB with its kit, and the build directory 3.
	if got := kept(8 << 20); !slices.Equal(got, []bool{true, false, true, true, false}) {
		t.Errorf("within 8 MB: %v", got)
	}
	if got := kept(0); !slices.Equal(got, []bool{true, false, false, true, false}) {
		t.Errorf("within nothing: %v", got)
	}
}

func TestEvictionBoundsTheNumberOfBuilds(t *testing.T) {
	t.Setenv("SPLAB_CACHE", t.TempDir())
	var prefixes []string // the latest first
	for age := range keptBuilds + 2 {
		prefix, err := cache.Entry(t.Context(), sourceKind, strconv.Itoa(age), func(dir string) error {
			return os.WriteFile(dir+"/postgres", []byte("program"), 0o644)
		})
		then := time.Now().Add(-time.Duration(age) * time.Hour)
		if err = errors.Join(err, os.Chtimes(prefix, then, then)); err != nil {
			t.Fatal(err)
		}
		prefixes = append(prefixes, prefix)
	}
	for _, c := range []struct {
		inUseFor time.Duration
		want     int
	}{{keptBuilds*time.Hour + time.Minute, keptBuilds + 1}, {time.Minute, keptBuilds}} {
		err := Evict(SourceBytes, time.Now().Add(-c.inUseFor))
		kept, _ := cache.Entries(sourceKind)
		if err != nil || len(kept) != c.want || slices.Contains(kept, prefixes[c.want]) {
			t.Errorf("%+v keeps %q: %v", c, kept, err)
		}
	}
}
