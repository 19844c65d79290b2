package cache

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Presence tells other splab processes that this one is using the cache and
// the machine. It is a file lock, so it ends however the process does.
type Presence struct{ lock *flock.Flock }

// Announce begins a presence. The caller must Leave.
func Announce() (*Presence, error) {
	root, err := Dir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(root, "running")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, rand.Text()))
	return &Presence{lock}, lock.Lock()
}

// Others counts the other presences.
func (p *Presence) Others() int {
	paths, _ := os.ReadDir(filepath.Dir(p.lock.Path()))
	others := 0
	for _, entry := range paths {
		path := filepath.Join(filepath.Dir(p.lock.Path()), entry.Name())
		if path == p.lock.Path() {
			continue
		}
		probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
		free, err := probe.TryRLock()
		if err != nil {
			continue
		}
		if !free {
			others++
			continue
		}
		// A new file may be one whose owner has yet to lock it.
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(path)
		}
		_ = probe.Unlock()
	}
	return others
}

// Leave ends the presence.
func (p *Presence) Leave() {
	_ = os.Remove(p.lock.Path())
	_ = p.lock.Unlock()
}
