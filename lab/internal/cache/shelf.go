package cache

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Shelf is a kind of entry that is one large file, which only its owner may read. A file gets its name only
// when it is whole, and a reader keeps it open. So any process may replace or evict an entry at any time.
type Shelf struct {
	Kind string
	// Limit is the number of bytes that all its entries may take together.
	Limit int64
}

// shelvedFile is the name of that file in its entry. It begins with a checksum of the rest.
const (
	shelvedFile   = "content"
	checksumBytes = 8
)

// ownKey keeps apart the entries of users who share a cache.
func ownKey(key string) string { return Key(key, strconv.Itoa(os.Geteuid())) }

func (s Shelf) entry(key string) (string, error) {
	root, err := Dir()
	return filepath.Join(root, s.Kind, ownKey(key)), err
}

// Open returns an entry's file at the start of what Put was given. It fails for a file that is damaged.
func (s Shelf) Open(key string) (*os.File, error) {
	dir, err := s.entry(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(dir, shelvedFile))
	if err != nil {
		return nil, err
	}
	if err := verify(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	Touch(dir)
	return file, nil
}

func verify(file *os.File) error {
	var want uint64
	if err := binary.Read(file, binary.BigEndian, &want); err != nil {
		return err
	}
	sum := xxhash.New()
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if sum.Sum64() != want {
		return fmt.Errorf("%s is damaged", file.Name())
	}
	_, err := file.Seek(checksumBytes, io.SeekStart)
	return err
}

// CheckRoom refuses an entry that would exceed the limit, or take more than a quarter of the free space.
func (s Shelf) CheckRoom(bytes int64) error {
	root, err := Dir()
	if err != nil {
		return err
	}
	var disk syscall.Statfs_t
	if err := syscall.Statfs(root, &disk); err != nil {
		return err
	}
	switch free := float64(disk.Bavail) * float64(disk.Bsize); {
	case bytes > s.Limit:
		return fmt.Errorf("its %d MB are more than the limit of %d MB", bytes>>20, s.Limit>>20)
	case float64(bytes) > free/4:
		return fmt.Errorf("its %d MB are more than a quarter of the free space in %s", bytes>>20, root)
	}
	return nil
}

// Put makes or replaces an entry of about so many bytes. It first evicts the entries that were used longest
// ago, until that fits.
func (s Shelf) Put(ctx context.Context, key string, bytes int64, write func(io.Writer) error) error {
	if err := s.CheckRoom(bytes); err != nil {
		return err
	}
	dir, err := s.entry(key)
	if err != nil {
		return err
	}
	unlock, err := Lock(ctx, s.Kind, ownKey(key))
	if err != nil {
		return err
	}
	defer unlock()
	if entries, err := Entries(s.Kind); err == nil {
		others := slices.DeleteFunc(entries, func(entry string) bool { return entry == dir })
		_ = Evict(others, s.Limit-bytes, time.Now()) // it fails on an entry that another process removes
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return unwritable(err)
	}
	unfinished := filepath.Join(dir, shelvedFile+".new")
	if err := writeWithChecksum(unfinished, write); err != nil {
		_ = os.Remove(unfinished) // a later Put or Clean removes it otherwise
		return err
	}
	return os.Rename(unfinished, filepath.Join(dir, shelvedFile))
}

// writeWithChecksum waits for the disk, so that the kernel does not write the file out during a measurement.
func writeWithChecksum(name string, write func(io.Writer) error) (err error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return unwritable(err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	sum := xxhash.New()
	if err := write(io.MultiWriter(io.NewOffsetWriter(file, checksumBytes), sum)); err != nil {
		return err
	}
	if err := binary.Write(file, binary.BigEndian, sum.Sum64()); err != nil {
		return err
	}
	return file.Sync()
}

// Remove takes an entry away, if it is there.
func (s Shelf) Remove(key string) error {
	dir, err := s.entry(key)
	if err != nil {
		return err
	}
	return remove(dir)
}
