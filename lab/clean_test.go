package lab

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"splab/lab/internal/cache"
)

func TestCleanRemovesOnlyWhatSplabMade(t *testing.T) {
	root := filepath.Join(t.TempDir(), "a [shared] directory")
	temp := t.TempDir()
	t.Setenv("SPLAB_CACHE", root)
	t.Setenv("TMPDIR", temp)
	t.Setenv("DOCKER_CONTEXT", "")
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(temp, "none"))
	write := func(parts ...string) string {
		path := filepath.Join(parts...)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
		if err != nil {
			t.Fatal(err)
		}
		return path
	}
	theirs := []string{
		write(root, "notes.txt"), write(root, "source", "mine", "main.c"), write(root, "source", "mine.lock"),
		write(temp, "splab-runs", "run.json"), write(temp, "linked", "file"),
	}
	entry, entryErr := cache.Entry(t.Context(), "conda", "18", func(dir string) error {
		return os.Symlink(filepath.Join(temp, "linked"), filepath.Join(dir, "link"))
	})
	work, workErr := cache.WorkDir("source", "work")
	running, announceErr := cache.Announce()
	if err := errors.Join(entryErr, workErr, announceErr); err != nil {
		t.Fatal(err)
	}
	leftover := filepath.Dir(write(temp, "splab-123", "splab-cluster.lock"))

	clean := func(wantSaid string, kept, gone []string) {
		t.Helper()
		var said strings.Builder
		if err := Clean(t.Context(), &said); err != nil || !strings.Contains(said.String(), wantSaid) {
			t.Errorf("Clean said %q, %v; want %q", &said, err, wantSaid)
		}
		for _, path := range append(kept, theirs...) {
			if _, err := os.Stat(path); err != nil {
				t.Error(err)
			}
		}
		for _, path := range gone {
			if _, err := os.Stat(path); err == nil {
				t.Errorf("%s is still there", path)
			}
		}
	}
	clean("another splab is running", []string{entry, work}, []string{leftover})
	running.Leave()
	clean("removed "+entry, nil, []string{filepath.Dir(entry), work})
}
