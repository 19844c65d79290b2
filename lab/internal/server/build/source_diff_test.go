package build

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// applyToCommit throws the working tree's changes away, and applies a diff in their place.
func (f fakeTree) applyToCommit(diff []byte) {
	f.Helper()
	f.git("reset --hard")
	f.git("clean -dfx")
	if _, err := feedGit(f.Context(), f.dir, diff, "apply"); err != nil {
		f.Fatalf("%v\n%s", err, diff)
	}
}

func TestAWorkingTreeCanBeMadeAgainFromItsDiff(t *testing.T) {
	f := newFakeTree(t)
	f.commit()
	clean := f.pin("")
	if clean.Uncommitted() != nil || clean.Describe().SourceDigest != f.pin("@HEAD").Describe().SourceDigest {
		t.Errorf("a clean tree is %+v, with the diffs %q", clean.Describe(), clean.Uncommitted())
	}
	f.git("rm src/b.c")
	f.write("src/a.c", "a2\r\nwithout an end")
	f.write("src/new \"é\".data", "\x00\x01")
	f.write("contrib/empty", "")
	f.write("src/generated.c", "ignored")
	if err := os.Chmod(filepath.Join(f.dir, "configure"), 0o755); err != nil {
		t.Fatal(err)
	}
	before := f.state()
	built := f.pin("")
	if f.state() != before {
		t.Error("the repository has changed")
	}
	f.write("src/a.c", "edited during the build\n")
	f.applyToCommit(built.Uncommitted()[0].Text)
	digest := built.Describe().SourceDigest
	again := f.pin("")
	if again.Describe().SourceDigest != digest || digest == clean.Describe().SourceDigest {
		t.Errorf("the diff gives\n%q, want\n%q", textsOf(again.source.tree), textsOf(built.source.tree))
	}
}

func TestAnExtensionCanBeMadeAgainFromItsDiff(t *testing.T) {
	f := fakeTree{T: t, dir: newExtensionDir(t, "repository", map[string]string{
		"ext/Makefile": "MODULES = m\r\n", "ext/m.c": "old\n", "ext/gone.c": "old\n", "ext/.ci/run": "kept\n",
		"ext/NEWS": "old\n", "shared/common.h": "above\n",
		".gitattributes": "NEWS export-ignore\n", ".gitignore": "*.out\n",
	})}
	dir := filepath.Join(f.dir, "ext")
	if err := os.Symlink("../shared", filepath.Join(dir, "shared")); err != nil {
		t.Fatal(err)
	}
	gitIn(t, f.dir, "init")
	f.commit()
	pin := func() Extension { return pinned(t, dir)[0].Extensions[0] }
	clean := pin()
	f.write("ext/results.out", "ignored\n")
	f.write("ext/.env", "secret\n")
	if got := pin().Given; *got != *clean.Given {
		t.Errorf("files that are not source made %+v of %+v", got, clean.Given)
	}
	f.write("ext/bench.sql", "select\n")
	if e := pin(); e.Given.Modified || e.diff != nil {
		t.Errorf("a query beside it gave the diff %q", e.diff)
	}
	f.write("ext/new.c", "new\n")
	if e := pin(); !e.Given.Modified || e.Given.SourceDigest == clean.Given.SourceDigest {
		t.Errorf("with a new C file it is %+v", e.Given)
	}
	f.git("rm ext/gone.c")
	f.write("ext/NEWS", "new\n")
	f.write("ext/Makefile", "MODULES = m new\r\n")
	built := pin()
	f.applyToCommit(built.diff)
	want := textsOf(built.sources)
	delete(want, "results.out")
	delete(want, ".env")
	if got := textsOf(pin().sources); !maps.Equal(got, want) || !exists(dir, ".ci/run") {
		t.Errorf("the diff gives\n%q, want\n%q", got, want)
	}
}

func FuzzParseEntries(f *testing.F) {
	f.Add("100644 blob 0123\ta/b\x00120000 blob 4567\ta\x00", "a/b/c")
	f.Fuzz(func(t *testing.T, listing, name string) {
		entries := parseEntries(listing)
		entries.leadsOutside(name)
		for name, entry := range entries {
			if entry.mode == "" || entry.object == "" {
				t.Errorf("%q has %q as %+v", listing, name, entry)
			}
		}
	})
}
