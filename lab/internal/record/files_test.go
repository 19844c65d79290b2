package record

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// formatOne was saved by a released splab. It must always open: never change it.
const formatOne = "../../../testdata/format-1"

func TestFormatOneOpensWhole(t *testing.T) {
	run, err := Load(formatOne)
	if err != nil {
		t.Fatal(err)
	}
	for i := range run.Results {
		if _, err := LoadProfile(formatOne, &run.Results[i]); err != nil {
			t.Error(err)
		}
	}
	// Whatever a later Run no longer reads would be missing when it is written again.
	dir := t.TempDir()
	if err := run.Save(dir); err != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(filepath.Join(formatOne, FileName))
	after, _ := os.ReadFile(filepath.Join(dir, FileName))
	for line := range bytes.Lines(before) {
		line = bytes.Trim(line, " ,\n")
		at := bytes.Index(after, line)
		if at < 0 {
			t.Fatalf("lost: %s", line)
		}
		after = after[at+len(line):]
	}
}

func TestDamagedRuns(t *testing.T) {
	const head = `{"format": 1, "experiment": "x", "results": [{"name": "a", "units": 1`
	for text, want := range map[string]string{
		`{"format": 2, "results": 7}`:      "has format 2, and this splab reads up to format 1; upgrade",
		``:                                 "damaged",
		`{}`:                               "damaged",
		head:                               "damaged",
		head + `, "baseline": "b"}]}`:      "the baseline of a is missing",
		head + `, "profile": "../../x"}]}`: "outside the run",
		head + `, "ns_per_unit": {"value": 1, "low": 2, "high": 3}}]}`: "impossible figures",
	} {
		if _, err := Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestProfilesGetFilesOfTheirOwn(t *testing.T) {
	run := &Run{Results: []Result{{Name: "a@/opt/pg"}, {Name: "A@-opt-pg"}, {Name: "../.."}}}
	dir := t.TempDir()
	for i := range run.Results {
		if err := run.SaveProfile(dir, &run.Results[i], &profile.Profile{}); err != nil {
			t.Fatal(err)
		}
	}
	for i, want := range []string{"profiles/a@-opt-pg.pb.gz", "profiles/A@-opt-pg-2.pb.gz", "profiles/-.pb.gz"} {
		if got := run.Results[i].Profile; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"format": 1, "experiment": "x", "results": [{"name": "a", "units": 1, "baseline": "a"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		run, err := Decode(data)
		if err != nil {
			return
		}
		for _, result := range run.Results {
			if result.Baseline != "" && run.Result(result.Baseline) == nil {
				t.Errorf("%s has no baseline", result.Name)
			}
		}
	})
}
