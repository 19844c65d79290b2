package server

import (
	"path/filepath"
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
