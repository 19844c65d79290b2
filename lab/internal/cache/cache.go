// Package cache keeps what is slow to make, such as servers and builds, and
// lets several splab processes share it.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// doneFile marks an entry as whole. Entries are built in place, because
// installations record their own path.
const doneFile = ".splab-done"

// Dir returns the cache's directory, and makes it if need be: $SPLAB_CACHE, else
// splab under the user's cache directory. Root's servers run as another user, who
// cannot enter root's home, so root usually gets /var/cache/splab.
func Dir() (string, error) {
	dir := os.Getenv("SPLAB_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		switch {
		case os.Geteuid() == 0 && (err != nil || os.Getenv("XDG_CACHE_HOME") == "" || !OpenToAll(base)):
			base = "/var/cache"
		case err != nil:
			return "", fmt.Errorf("no cache directory: %w; set SPLAB_CACHE to one", err)
		}
		dir = filepath.Join(base, "splab")
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return "", unwritable(err)
	}
	return dir, nil
}

// unwritable adds the fix to an error that came of writing in the cache. Nil stays nil.
func unwritable(err error) error {
	if _, ofFile := errors.AsType[*fs.PathError](err); !ofFile {
		return err
	}
	return fmt.Errorf("cannot write in splab's cache: %w; set SPLAB_CACHE to a directory that you can write",
		err)
}

// OpenToAll reports whether any user can enter those directories of path that exist.
func OpenToAll(path string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	for ; ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && info.IsDir() && info.Mode()&0o001 == 0 {
			return false
		}
		if path == filepath.Dir(path) {
			return true
		}
	}
}

// Key digests whatever decides an entry's content.
func Key(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// contentKey is the Key of one part, without the copies that Key would make of a large one.
func contentKey(data []byte) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%d:", len(data))
	hash.Write(data)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Entry returns the directory kind/key, after calling build to fill it if no
// earlier call has. Other processes that want the same entry wait. A failed or
// interrupted build leaves no entry.
func Entry(ctx context.Context, kind, key string, build func(dir string) error) (string, error) {
	root, err := Dir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, kind, key)
	done := filepath.Join(dir, doneFile)
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	unlock, err := Lock(ctx, kind, key)
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", unwritable(err)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", unwritable(err)
	}
	if err := build(dir); err != nil {
		_ = os.RemoveAll(dir)
		return "", err
	}
	return dir, unwritable(os.WriteFile(done, nil, 0o644))
}

// File is Entry for one file, which it returns. The file is named by its digest,
// so that one which a crash or a full disk has damaged is built again.
func File(ctx context.Context, kind, key string, build func() ([]byte, error)) ([]byte, error) {
	var built []byte
	dir, err := Entry(ctx, kind, key, func(dir string) (err error) {
		if built, err = build(); err != nil {
			return err
		}
		return unwritable(os.WriteFile(filepath.Join(dir, contentKey(built)), built, 0o644))
	})
	if err != nil || built != nil {
		return built, err
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if data, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil &&
			contentKey(data) == entry.Name() {
			return data, nil
		}
	}
	if err := os.Remove(filepath.Join(dir, doneFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unwritable(err)
	}
	return File(ctx, kind, key, build)
}

// lockSuffix names an entry's lock file. Since SPLAB_CACHE may be a directory with
// other things in it, that file is also how Clean knows the entry as splab's.
const lockSuffix = ".splab-lock"

// Lock waits until no other process holds kind/key, and holds it until unlock.
func Lock(ctx context.Context, kind, key string) (unlock func(), err error) {
	root, err := Dir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(root, kind), 0o755); err != nil {
		return nil, unwritable(err)
	}
	lock := flock.New(filepath.Join(root, kind, key+lockSuffix))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, unwritable(err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Has reports whether Entry would return without building.
func Has(kind, key string) bool {
	root, err := Dir()
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(root, kind, key, doneFile))
	return err == nil
}
