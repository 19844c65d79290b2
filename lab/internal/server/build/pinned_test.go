package build

import (
	"slices"
	"strings"
	"testing"
)

func TestPinnedArgument(t *testing.T) {
	dir := newExtensionDir(t, "pg@x+y", map[string]string{"configure": ""})
	const commit = "0123456789abcdef0123456789abcdef01234567"
	for _, c := range []struct {
		given, want string
		modified    bool
	}{
		{given: "src:DIR@master", want: "src:DIR@0123456789ab"},
		{given: "new=src:DIR@HEAD~2+a.patch+b@c.patch", want: "new=src:DIR@0123456789ab+a.patch+b@c.patch"},
		{given: "src:DIR+a.patch", want: "src:DIR@0123456789ab+a.patch"},
		{given: "src:DIR", want: "src:DIR", modified: true},
		{given: "old=conda:17", want: "old=conda:17"},
	} {
		spec, err := Parse(strings.Replace(c.given, "DIR", dir, 1))
		b := Build{Spec: spec, Commit: commit, Modified: c.modified}
		if got := strings.Replace(b.PinnedArgument(), dir, "DIR", 1); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.given, got, err, c.want)
		}
	}
}

func TestPinnedArguments(t *testing.T) {
	dir := newExtensionDir(t, "ext", map[string]string{"Makefile": "all:", "x.control": ""})
	gitIn(t, dir, "init", "--quiet")
	gitIn(t, dir, "add", "--all")
	gitIn(t, dir, "commit", "--quiet", "--message", "first")
	given := []string{"old=" + dir + "@HEAD", dir}
	want := []string{"old=" + dir + "@" + gitIn(t, dir, "rev-parse", "--short=12", "HEAD"), dir}
	if got := PinnedArguments(given, pinned(t, given...)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
