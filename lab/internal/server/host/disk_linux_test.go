package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestClusterGoesOnADiskUnlessToldOtherwise(t *testing.T) {
	parents := []string{"/dev/shm", "/proc/sys", "/var/tmp"} // in memory, unwritable, on a disk
	for chosen, want := range map[string]string{"": "/var/tmp", "/dev/shm": "/dev/shm"} {
		t.Setenv("TMPDIR", chosen)
		s, err := newClusterScratch(t.Context(), parents, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := filepath.Dir(s.path); got != want {
			t.Errorf("with TMPDIR=%s the cluster is in %s, want %s", chosen, got, want)
		}
		if err := s.remove(); err != nil {
			t.Error(err)
		}
	}
}

func TestAClosedTMPDIRIsNotPassedOverSilently(t *testing.T) {
	closed := t.TempDir()
	if err := os.Chmod(closed, 0o700); err != nil {
		t.Fatal(err)
	}
	host := &Local{user: &account{name: "nobody"}, data: &scratch{path: "/var/tmp/splab-1"}}
	for chosen, warned := range map[string]bool{"": false, "/var/tmp": false, closed: true} {
		t.Setenv("TMPDIR", chosen)
		if got := fmt.Sprint(host.Diagnostics()); strings.Contains(got, "is under /var/tmp,") != warned {
			t.Errorf("with TMPDIR=%s the warning is %q", chosen, got)
		}
	}
}
