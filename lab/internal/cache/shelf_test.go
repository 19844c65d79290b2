package cache

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func newShelf(t *testing.T, limit int64) Shelf {
	t.Setenv("SPLAB_CACHE", t.TempDir())
	return Shelf{Kind: "kind", Limit: limit}
}

// put fails with failure, if that is not nil, after it has written the text.
func put(t *testing.T, s Shelf, key, text string, failure error) error {
	return s.Put(t.Context(), key, int64(len(text)), func(to io.Writer) error {
		_, err := io.WriteString(to, text)
		return errors.Join(err, failure)
	})
}

// wantShelved takes "" for an entry that must not open.
func wantShelved(t *testing.T, s Shelf, key, want string) {
	t.Helper()
	var got []byte
	file, err := s.Open(key)
	if err == nil {
		got, err = io.ReadAll(file)
		err = errors.Join(err, file.Close())
	}
	if string(got) != want || (err == nil) != (want != "") {
		t.Errorf("%s has %q, %v; want %q", key, got, err, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestShelfGivesOnlyWholeEntries(t *testing.T) {
	s := newShelf(t, 100)
	broken := errors.New("broken")
	if err := put(t, s, "key", "half", broken); !errors.Is(err, broken) {
		t.Fatal(err)
	}
	wantShelved(t, s, "key", "")
	must(t, put(t, s, "key", "first", nil))
	_ = put(t, s, "key", "half", broken)
	wantShelved(t, s, "key", "first")

	open, err := s.Open("key")
	must(t, err)
	must(t, put(t, s, "key", "second", nil))
	if text, err := io.ReadAll(open); string(text) != "first" || errors.Join(err, open.Close()) != nil {
		t.Errorf("a reader of a replaced entry gets %q, %v", text, err)
	}
	for name, want := range map[string]fs.FileMode{open.Name(): 0o600, filepath.Dir(open.Name()): 0o700} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %v", name, info, err, want)
		}
	}
	must(t, os.Truncate(open.Name(), checksumBytes+3))
	wantShelved(t, s, "key", "")

	must(t, put(t, s, "key", "third", nil))
	_, err = Clean()
	must(t, err)
	wantShelved(t, s, "key", "")
}

func TestShelfEvictsTheLongestUnused(t *testing.T) {
	s := newShelf(t, 250)
	text := strings.Repeat("x", 100)
	for age, key := range []string{"unused", "used"} {
		must(t, put(t, s, key, text, nil))
		dir, err := s.entry(key)
		then := time.Now().Add(-time.Duration(age+1) * time.Hour)
		must(t, errors.Join(err, os.Chtimes(dir, then, then)))
	}
	wantShelved(t, s, "used", text)
	must(t, put(t, s, "new", text, nil))
	if err := put(t, s, "huge", text+text+text, nil); err == nil {
		t.Error("an entry above the limit was taken")
	}
	for key, want := range map[string]string{"unused": "", "used": text, "new": text, "huge": ""} {
		wantShelved(t, s, key, want)
	}
}
