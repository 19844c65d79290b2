package build

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACommitIsReadAlikeWhateverIsOnDisk(t *testing.T) {
	f := newFakeTree(t)
	at := func(name string) string { return filepath.Join(f.dir, name) }
	check := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	f.write("src/empty.c", "")
	check(os.Chmod(f.write("src/tool", "#!/bin/sh\n"), 0o755), os.Symlink("tool", at("src/link")))
	f.commit()
	commit := strings.TrimSpace(f.git("rev-parse HEAD"))
	open := func() *checkout { return &checkout{dir: f.dir, onDisk: sourceTree{}} }
	want, err := open().workingTree(t.Context(), t.TempDir())
	check(err)

	before, err := os.Stat(at("src/a.c"))
	check(err)
	check(os.Chtimes(f.write("src/a.c", "a2\n"), before.ModTime(), before.ModTime()),
		os.Remove(at("src/b.c")), os.Mkdir(at("src/b.c"), 0o755),
		os.Remove(at("src/empty.c")), os.Chmod(at("src/tool"), 0o644))
	f.write("src/new.c", "new\n")
	edited := open()
	got, err := edited.commit(t.Context(), commit)
	if err != nil || !got.equal(want) {
		t.Errorf("the commit has %q: %v", got.names(), err)
	}
	working, err := edited.workingTree(t.Context(), t.TempDir())
	if err != nil || string(working["src/a.c"].data) != "a2\n" || working.has("src/b.c") {
		t.Errorf("the working tree has %q, and %q in a.c: %v", working.names(), working["src/a.c"].data, err)
	}

	object := strings.TrimSpace(f.git("rev-parse HEAD:src/a.c"))
	check(os.Remove(at(".git/objects/" + object[:2] + "/" + object[2:])))
	if _, err := open().commit(t.Context(), commit); err == nil || !strings.Contains(err.Error(), "src/a.c") {
		t.Errorf("a missing object gave %v", err)
	}
}
