package lab_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"splab/lab"
	"splab/lab/internal/labtest"
)

// learn takes a lesson on a real server, and returns its text on one line.
func learn(t *testing.T, which string, opts lab.LearnOptions) string {
	t.Helper()
	labtest.Need(t, opts.Server)
	opts.Out = filepath.Join(t.TempDir(), "run")
	var text strings.Builder
	if err := lab.Learn(t.Context(), &text, which, opts); err != nil {
		t.Fatalf("%v\n%s", err, &text)
	}
	if _, err := os.Stat(filepath.Join(opts.Out, "experiment.toml")); err != nil {
		t.Errorf("the variation has no experiment to run: %v", err)
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func lessonSays(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range append(phrases, "splab compare") {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
	for _, fault := range []string{"{{", "<no value>", "NaN", "%!", "the run has none"} {
		if strings.Contains(text, fault) {
			t.Errorf("%q is in:\n%s", fault, text)
		}
	}
}

func TestLearn(t *testing.T) {
	text := learn(t, "2", lab.LearnOptions{
		Server:  "local",
		Set:     []string{"rows=20000"},
		Time:    500 * time.Millisecond,
		Answers: strings.NewReader("1\n"),
	})
	lessonSays(t, text, "SPI_cursor_fetch(cursor, true, batch);", `You said "under 100 bytes"`,
		"SPI TupTable takes 8192 bytes", "SPI_finish 0 0", "call path in spi")
}

func TestLearnRefusesBeforeItStarts(t *testing.T) {
	for name, opts := range map[string]lab.LearnOptions{
		"a sweep":          {Set: []string{"rows=1,2"}},
		"a parameter":      {Set: []string{"nosuch=1"}},
		"a format":         {Format: "json"},
		"a running server": {Server: "postgres:///x?host=" + t.TempDir()},
	} {
		opts.Progress = func(p lab.Progress) { t.Errorf("%s: got as far as %+v", name, p) }
		if err := lab.Learn(t.Context(), io.Discard, "1", opts); !errors.Is(err, lab.ErrInput) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
