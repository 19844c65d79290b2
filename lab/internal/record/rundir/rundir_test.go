package rundir

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// formatOne was saved by a released splab. It must always open: never change it.
const formatOne = "../../../../testdata/format-1"

func TestFormatOneOpensWhole(t *testing.T) {
	run, err := Load(formatOne)
	if err != nil {
		t.Fatal(err)
	}
	for i := range run.Results {
		p, err := LoadProfile(formatOne, &run.Results[i])
		if err != nil {
			t.Fatal(err)
		}
		// It was saved with its waiting under the type "cpu".
		var waited, computed int64
		for _, s := range p.Sample {
			if s.Location[0].Line[0].Function.Name == record.Waiting {
				waited += s.Value[record.Wall.Column(p)]
				computed += s.Value[record.CPU.Column(p)]
			}
		}
		if !record.HasBothClocks(p) || waited == 0 || computed != 0 {
			t.Errorf("%s waits for %d ns of wall time and %d of CPU time",
				run.Results[i].Name, waited, computed)
		}
	}
	// Whatever a later Run no longer reads would be missing when it is written again.
	var again bytes.Buffer
	if err := run.Encode(&again); err != nil {
		t.Fatal(err)
	}
	before, err := os.ReadFile(filepath.Join(formatOne, RunFile))
	if err != nil {
		t.Fatal(err)
	}
	after := again.Bytes()
	for line := range bytes.Lines(before) {
		line = bytes.Trim(line, " ,\n")
		at := bytes.Index(after, line)
		if at < 0 {
			t.Fatalf("lost: %s", line)
		}
		after = after[at+len(line):]
	}
}

func TestARunNamesOnlyProfilesThatWereWritten(t *testing.T) {
	run := &record.Run{
		Format: record.Format, Experiment: "x",
		Results: []record.Result{{Name: "a", Units: 1}, {Name: "b", Units: 1}},
	}
	dir, err := Claim(filepath.Join(t.TempDir(), "run"), run)
	if err != nil {
		t.Fatal(err)
	}
	written := Profile(run, &run.Results[0], &profile.Profile{})
	failing := Profile(run, &run.Results[1], &profile.Profile{})
	failing.Write = func(io.Writer) error { return syscall.ENOSPC }
	if err := dir.Save(run, written, failing); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	saved, err := os.ReadFile(filepath.Join(dir.Path, RunFile))
	if !bytes.Contains(saved, []byte(written.Name)) || bytes.Contains(saved, []byte(failing.Name)) {
		t.Errorf("got %s, %v", saved, err)
	}
}

func TestProfilesGetFilesOfTheirOwn(t *testing.T) {
	run := &record.Run{Results: []record.Result{{Name: "a@/opt/pg"}, {Name: "A@-opt-pg"}, {Name: "../.."}}}
	for i := range run.Results {
		Profile(run, &run.Results[i], &profile.Profile{})
	}
	for i, want := range []string{
		"profiles/a@-opt-pg.pb.gz", "profiles/A@-opt-pg-2.pb.gz", "profiles/-.pb.gz",
	} {
		if got := run.Results[i].Profile; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
