package lab

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// files are the texts of a user's, by their names.
type files map[string]string

// compare measures as little as it can in a new directory of those files. Unless opts name others,
// it runs q.sql or x.toml, after s.sql if there is one.
func (f files) compare(t *testing.T, opts Options) (*Run, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	inDir := func(names []string, otherwise string) []string {
		if _, isFile := f[otherwise]; names == nil && isFile {
			names = []string{otherwise}
		}
		names = slices.Clone(names)
		for i, name := range names {
			if _, isFile := f[name]; isFile {
				names[i] = filepath.Join(dir, name)
			}
		}
		return names
	}
	opts.Experiment = inDir(inDir(opts.Experiment, "q.sql"), "x.toml")
	opts.Setup = inDir(opts.Setup, "s.sql")
	if opts.Servers == nil {
		opts.Servers = []string{"local"}
	}
	opts.Time = time.Millisecond
	opts.Profile = cmp.Or(opts.Profile, "off")
	opts.Out = filepath.Join(dir, "run")
	return Compare(t.Context(), opts)
}

// wantAnswer checks that of the first result.
func wantAnswer(t *testing.T, run *Run, err error, want string) {
	t.Helper()
	must(t, err)
	if got := run.saved.Run.Results[0].Answer; got != want {
		t.Errorf("the answer is %q, want %q", got, want)
	}
}

// wantRefusal checks that an error is about the input, and has each of the texts.
func wantRefusal(t *testing.T, err error, texts ...string) {
	t.Helper()
	lacks := func(text string) bool { return !strings.Contains(err.Error(), text) }
	if !errors.Is(err, ErrInput) || slices.ContainsFunc(texts, lacks) {
		t.Errorf("got %v, want a refusal with %q", err, texts)
	}
}

// warningsOf joins the texts of a run's diagnostics that have that code.
func warningsOf(run *Run, code string) (texts string) {
	for _, d := range run.Diagnostics() {
		if d.Code == code {
			texts += d.Text + "\n"
		}
	}
	return texts
}
