package container

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

func TestBaseName(t *testing.T) {
	for target, want := range map[string]string{
		"18":                       "docker.io/library/postgres:18",
		"17.6":                     "docker.io/library/postgres:17.6",
		"18-bookworm":              "docker.io/library/postgres:18-bookworm",
		"18-alpine3.22":            "docker.io/library/postgres:18-alpine3.22",
		"19beta1":                  "docker.io/library/postgres:19beta1",
		"postgres":                 "postgres",
		"postgis/postgis:17-3.5":   "postgis/postgis:17-3.5",
		"10.0.0.1:5000/pg":         "10.0.0.1:5000/pg",
		"3f4a9c2b7d1e":             "3f4a9c2b7d1e",
		"postgres@sha256:0123abcd": "postgres@sha256:0123abcd",
		"--help":                   "",
		"my image":                 "",
		"postgres\nRUN echo hello": "",
	} {
		if got, err := BaseName(target); got != want || (err != nil) != (want == "") {
			t.Errorf("BaseName(%q) = %q, %v; want %q", target, got, err, want)
		}
	}
}

func FuzzBaseName(f *testing.F) {
	f.Add("18-bookworm")
	f.Add("a/b:c")
	f.Fuzz(func(t *testing.T, target string) {
		name, err := BaseName(target)
		if err == nil && (name == "" || name[0] == '-' || strings.ContainsAny(name, " \n$")) {
			t.Errorf("%q is accepted as %q", target, name)
		}
	})
}

func TestFollowBuild(t *testing.T) {
	// The classic builder colours standard error, and BuildKit numbers lines.
	output := "Step 4/6\n\x1b[91mdebconf: delaying\n\x1b[0msplab step: installing a compiler\n" +
		strings.Repeat("#7 1.2 noise\n", 30) +
		"#7 2.0 splab step: fetching the headers\n#7 2.1 E: Version not found\n#7 2.1 splab error: " +
		"no headers\nERROR: exit code: 1"
	var steps []string
	failure := followBuild(strings.NewReader(output), func(step string) { steps = append(steps, step) })
	if want := []string{"installing a compiler", "fetching the headers"}; !slices.Equal(steps, want) {
		t.Errorf("steps = %q, want %q", steps, want)
	}
	if want := "no headers" + strings.Repeat("\n  #7 1.2 noise", 8) +
		"\n  #7 2.1 E: Version not found\n  ERROR: exit code: 1"; failure != want {
		t.Errorf("failure = %q, want %q", failure, want)
	}
}

func TestPingSaysWhatIsMissing(t *testing.T) {
	t.Setenv("DOCKER_CONTEXT", "")
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	var unavailable *fault.Fixable
	if _, err := Ping(t.Context()); !errors.As(err, &unavailable) ||
		Installed() != strings.Contains(err.Error(), "no Docker engine answers") {
		t.Errorf("with no engine: %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := Ping(t.Context()); !errors.As(err, &unavailable) || Installed() ||
		!strings.Contains(unavailable.Command, "install") {
		t.Errorf("with no client: %v", err)
	}
}

func TestVersionOfEachEngine(t *testing.T) {
	for want, text := range map[Engine]string{
		{"27.0.1", "arm64"}: `{"Client":{"Version":"28.2.2","Os":"darwin","Arch":"amd64"},
			"Server":{"Version":"27.0.1","Os":"linux","Arch":"arm64"}}`,
		{"4.3.1", "amd64"}: `{"Client":{"Version":"4.3.1","OsArch":"linux/amd64","Os":"linux"}}`,
		{"5.1.0", "arm64"}: `{"Client":{"Version":"5.2.0","OsArch":"darwin/arm64"},
			"Server":{"Version":"5.1.0","OsArch":"linux/arm64"}}`,
	} {
		if system, got := parseVersion(text); got != want || system != "linux" {
			t.Errorf("%s gives %s and %+v", text, system, got)
		}
	}
}

func TestAnImageThatIsEmulatedOrIncomplete(t *testing.T) {
	c := &Container{image: Image{Base: "postgres:18", Arch: "arm64", engineArch: "amd64"}}
	c.notInstalled = []string{"perf could not be installed"}
	got := c.Diagnostics()
	if len(got) != 2 || got[0].Code != record.Emulated || got[1].Code != record.IncompleteImage {
		t.Errorf("got %v", got)
	}
}
