package cache

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestEntryIsBuiltOnceAndWhole(t *testing.T) {
	t.Setenv("SPLAB_CACHE", t.TempDir())
	broken := errors.New("broken")
	_, err := Entry(t.Context(), "kind", "key", func(dir string) error {
		return errors.Join(broken, os.WriteFile(filepath.Join(dir, "half"), nil, 0o644))
	})
	if !errors.Is(err, broken) || Has("kind", "key") {
		t.Fatalf("a failed build gave %v, and left an entry: %t", err, Has("kind", "key"))
	}
	var builds atomic.Int32
	var wait sync.WaitGroup
	for range 8 {
		wait.Go(func() {
			dir, err := Entry(t.Context(), "kind", "key", func(dir string) error {
				builds.Add(1)
				return os.WriteFile(filepath.Join(dir, "whole"), nil, 0o644)
			})
			_, whole := os.Stat(filepath.Join(dir, "whole"))
			_, half := os.Stat(filepath.Join(dir, "half"))
			if err != nil || whole != nil || half == nil {
				t.Errorf("Entry: %v; the new file: %v; the failed build's: %v", err, whole, half)
			}
		})
	}
	wait.Wait()
	if builds.Load() != 1 {
		t.Errorf("built %d times", builds.Load())
	}
}

func TestIdlePresenceOnlyKeepsTheCache(t *testing.T) {
	t.Setenv("SPLAB_CACHE", t.TempDir())
	idle, err := AnnounceIdle()
	if err != nil {
		t.Fatal(err)
	}
	defer idle.Leave()
	if alone, err := Alone(func() error { return nil }); alone || err != nil {
		t.Errorf("Alone = %t, %v", alone, err)
	}
	busy, err := Announce()
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Leave()
	if busy.Others() != 0 || idle.Others() != 1 {
		t.Errorf("the busy one sees %d, and the idle one %d", busy.Others(), idle.Others())
	}
}

func TestDamagedFileIsBuiltAgain(t *testing.T) {
	root := t.TempDir()
	t.Setenv("SPLAB_CACHE", root)
	builds := 0
	get := func(wantBuilds int) {
		t.Helper()
		data, err := File(t.Context(), "kind", "key", func() ([]byte, error) {
			builds++
			return []byte("a library"), nil
		})
		if string(data) != "a library" || err != nil || builds != wantBuilds {
			t.Errorf("got %q, %v after %d builds; want %d", data, err, builds, wantBuilds)
		}
	}
	get(1)
	get(1)
	if err := os.Truncate(filepath.Join(root, "kind", "key", Key("a library")), 3); err != nil {
		t.Fatal(err)
	}
	get(2)
}
