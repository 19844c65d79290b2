package symbol

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"splab/internal/testenv"
	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// memory is a file system.
type memory map[string][]byte

func (m memory) ReadFile(_ context.Context, path string) ([]byte, error) {
	if data, ok := m[path]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// library is testdata/library.c, built.
type library struct {
	whole, stripped, debug []byte
	id                     string
	offsets                map[string]uint64 // of each function in the file
}

const libraryPath = "/opt/my libs/library.so"

func build(t testing.TB, flags ...string) library {
	t.Helper()
	t.Setenv("DEBUGINFOD_URLS", "")
	if _, err := exec.LookPath("gcc"); err != nil || runtime.GOOS != "linux" {
		testenv.Missing(t, "gcc and binutils for Linux")
	}
	source, err := filepath.Abs("testdata/library.c")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	run := func(output string, args ...string) []byte {
		command := exec.Command(args[0], args[1:]...)
		command.Dir = dir
		if text, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, text)
		}
		data, err := os.ReadFile(filepath.Join(dir, output))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	l := library{offsets: map[string]uint64{}}
	run("library.c", "cp", source, ".")
	l.whole = run("whole",
		append([]string{"gcc", "-O2", "-fPIC", "-shared", "-Wl,--build-id", "-o", "whole", "library.c"},
			flags...)...)
	l.debug = run("library.debug", "objcopy", "--only-keep-debug", "whole", "library.debug")
	l.stripped = run("stripped", "objcopy", "--strip-all", "--add-gnu-debuglink=library.debug", "whole",
		"stripped")

	img, err := parseELF(l.whole)
	if err != nil {
		t.Fatal(err)
	}
	symbols, err := img.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	text := img.Section(".text")
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			l.offsets[s.Name] = s.Value - text.Addr + text.Offset
		}
	}
	l.id = img.buildID()
	return l
}

// resolve names an address just inside a function, as mapped in a process.
func (l library) resolve(t *testing.T, files Files, function string) (name, warnings string) {
	t.Helper()
	m := &profile.Mapping{
		ID: 1, Start: 0x7f0000000100, Limit: 0x7f0000100000, Offset: 0x100, File: libraryPath,
	}
	p := &profile.Profile{
		Mapping:  []*profile.Mapping{m},
		Location: []*profile.Location{{ID: 1, Mapping: m, Address: 0x7f0000000000 + l.offsets[function] + 1}},
	}
	if err := errors.Join(New(files).Resolve(t.Context(), p), p.CheckValid()); err != nil {
		t.Fatal(err)
	}
	return p.Location[0].Line[0].Function.Name, strings.Join(p.Comments, "\n")
}

func TestStrippedLibraryMarksWhatIsInferred(t *testing.T) {
	l := build(t)
	for function, want := range map[string]string{
		"exported":   "exported",
		"helper":     "library.so+%#x near exported?",
		"leaf":       "library.so+%#x near exported?",
		"complainer": "library.so+%#x near complainer?",
		"fast_copy":  "copy?",
		"orphan":     "library.so+%#x",
	} {
		if strings.Contains(want, "%") {
			want = fmt.Sprintf(want, l.offsets[function])
		}
		if got, _ := l.resolve(t, memory{libraryPath: l.stripped}, function); got != want {
			t.Errorf("stripped, %s is %q, want %q", function, got, want)
		}
		if got, _ := l.resolve(t, memory{libraryPath: l.whole}, function); got != function {
			t.Errorf("with symbols, %s is %q", function, got)
		}
	}
}

func TestStubsAreNamed(t *testing.T) {
	variants := [][]string{nil, {"-Wl,-z,now"}}
	if runtime.GOARCH == "amd64" {
		variants = append(variants, []string{"-fcf-protection", "-Wl,-z,ibtplt"})
	}
	for _, flags := range variants {
		l := build(t, flags...)
		path := filepath.Join(t.TempDir(), "stripped")
		if err := os.WriteFile(path, l.stripped, 0o644); err != nil {
			t.Fatal(err)
		}
		listing, err := exec.Command("objdump", "-d", path).Output()
		before, _, found := strings.Cut(string(listing), " <memcpy@plt>:")
		if err != nil || !found {
			t.Fatalf("objdump shows no stub: %v", err)
		}
		var address uint64
		if _, err := fmt.Sscanf(before[len(before)-16:], "%x", &address); err != nil {
			t.Fatal(err)
		}
		l.offsets["stub"] = address
		if got, _ := l.resolve(t, memory{libraryPath: l.stripped}, "stub"); got != "memcpy@plt" {
			t.Errorf("with %v the stub is %q", flags, got)
		}
	}
}

func TestDebugFilesAreUsedOnlyForTheirOwnBuild(t *testing.T) {
	for _, flags := range [][]string{nil, {"-Wl,--build-id=none"}} {
		l := build(t, flags...)
		another := build(t, append(flags, "-O1")...)
		places := []string{
			"/opt/my libs/library.debug", "/opt/my libs/.debug/library.debug",
			"/usr/lib/debug/opt/my libs/library.debug",
		}
		if l.id != "" {
			places = append(places, "/usr/lib/debug/.build-id/"+l.id[:2]+"/"+l.id[2:]+".debug")
		}
		for _, place := range places {
			files := memory{libraryPath: l.stripped, place: l.debug}
			kind, err := Check(t.Context(), files, libraryPath)
			if got, _ := l.resolve(t, files, "leaf"); got != "leaf" || kind != DebugFile {
				t.Errorf("with %s, leaf is %q and the kind %q (%v)", place, got, kind, err)
			}
			files[place] = another.debug
			if kind, err := Check(t.Context(), files, libraryPath); kind != Stripped {
				t.Errorf("with another build's %s, the kind is %q (%v)", place, kind, err)
			}
		}
	}
}

func TestDebuginfod(t *testing.T) {
	l := build(t)
	another := build(t, "-O1")
	var requests atomic.Int32
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch strings.TrimSuffix(r.URL.Path, "/buildid/"+l.id+"/debuginfo") {
		case "/good":
			_, _ = w.Write(l.debug)
		case "/wrong":
			_, _ = w.Write(another.debug)
		case "/broken":
			w.WriteHeader(http.StatusBadGateway)
		default:
			http.NotFound(w, r)
		}
	}))
	defer mock.Close()
	t.Setenv("SPLAB_CACHE", t.TempDir())
	for _, c := range []struct {
		servers, warning string
		named            bool
		requests         int32
	}{
		{"", "", false, 0},
		{"@/empty", "", false, 1},
		{"@/wrong", "no symbols for this build", false, 1},
		{"@/broken", "502", false, 1},
		{"@/empty", "", false, 0},
		{"@/broken", "502", false, 0},
		{"@/broken @/empty @/other @/good/", "", true, 2},
		{"@/good", "", true, 0}, // cached
	} {
		requests.Store(0)
		t.Setenv("DEBUGINFOD_URLS", strings.ReplaceAll(c.servers, "@", mock.URL))
		name, warnings := l.resolve(t, memory{libraryPath: l.stripped}, "leaf")
		if (name == "leaf") != c.named || requests.Load() != c.requests ||
			!strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%+v: got %q after %d requests, and %q", c, name, requests.Load(), warnings)
		}
	}
}

func TestUnreadableModuleIsAWarning(t *testing.T) {
	for _, files := range []memory{{}, {libraryPath: []byte("#!/bin/sh")}} {
		name, warnings := (library{offsets: map[string]uint64{"f": 0x1000}}).resolve(t, files, "f")
		if name != record.Unknown || !strings.Contains(warnings, libraryPath) {
			t.Errorf("got %q and %q", name, warnings)
		}
	}
}

func FuzzELF(f *testing.F) {
	l := build(f)
	f.Add(l.stripped)
	f.Add(l.whole)
	f.Add(build(f, "-g").whole)
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := load(t.Context(), memory{"f": data}, "f")
		if err == nil && m.nameAt(l.offsets["leaf"]) == "" {
			t.Error("an address has an empty name")
		}
		if err == nil && m.debug != nil && len(m.debug.framesAt(l.offsets["leaf"])) == 0 {
			t.Error("an address has no frame")
		}
	})
}
