package cache

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const presenceDir = "splab-running"

// Presence tells other splab processes that this one is using the cache and
// the machine. It is a file lock, so it ends however the process does.
type Presence struct{ lock *flock.Flock }

// idleSuffix marks a presence that uses the cache but not the machine.
const idleSuffix = ".idle"

// Announce begins a presence. The caller must Leave.
func Announce() (*Presence, error) { return announce("") }

// AnnounceIdle begins a presence that keeps the cache from being cleaned, but
// that Others does not count, as it disturbs no timing.
func AnnounceIdle() (*Presence, error) { return announce(idleSuffix) }

func announce(suffix string) (*Presence, error) {
	root, err := Dir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(root, presenceDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, unwritable(err)
	}
	gate := flock.New(dir + lockSuffix) // shut by Alone
	if err := gate.RLock(); err != nil {
		return nil, unwritable(err)
	}
	defer func() { _ = gate.Unlock() }()
	lock := flock.New(filepath.Join(dir, rand.Text()+suffix))
	return &Presence{lock}, unwritable(lock.Lock())
}

// Alone calls do unless another splab is running, and reports whether it did.
// A splab that starts meanwhile waits in Announce.
func Alone(do func() error) (bool, error) {
	p, err := Announce()
	if err != nil {
		return false, err
	}
	defer p.Leave()
	gate := flock.New(filepath.Dir(p.lock.Path()) + lockSuffix)
	if err := gate.Lock(); err != nil {
		return false, err
	}
	defer func() { _ = gate.Unlock() }()
	if p.count(true) > 0 {
		return false, nil
	}
	return true, do()
}

// Others counts the other presences that are not idle.
func (p *Presence) Others() int { return p.count(false) }

func (p *Presence) count(idleToo bool) int {
	paths, _ := os.ReadDir(filepath.Dir(p.lock.Path()))
	others := 0
	for _, entry := range paths {
		path := filepath.Join(filepath.Dir(p.lock.Path()), entry.Name())
		if path == p.lock.Path() || !idleToo && filepath.Ext(path) == idleSuffix {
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
