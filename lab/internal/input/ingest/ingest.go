// Package ingest reads other tools' profile files, which it recognises by
// content: pprof, perf.data, perf script, folded stacks, flame graphs in SVG, and
// the text of perf report or perf top.
//
// Doubts about the input, and the event that was read, are noted in the profile:
// see record.DiagnosticsOf and record.EventOf.
package ingest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// Read reads the profiles in r. Of a file with several events it reads the
// one named, or when event is empty, the one that best stands for time.
func Read(ctx context.Context, r io.Reader, event string) (Contents, error) {
	in, err := unpack(interruptible{ctx, r})
	if err != nil {
		return Contents{}, err
	}
	head, err := peek(in, headBytes)
	if err != nil {
		return Contents{}, err
	}
	switch {
	case isPerfData(head):
		return single(readPerfStream(ctx, in, event))
	case isPprof(head):
		return single(readPprof(in, event))
	}
	if err := refuseOtherBinary(head); err != nil {
		return Contents{}, err
	}
	return readText(in, event)
}

// ReadFile is Read for a file, or for the directory that perf record --threads
// writes. It lets perf read a perf.data where it lies.
func ReadFile(ctx context.Context, path, event string) (Contents, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Contents{}, err
	}
	switch {
	case info.IsDir() && isPerfFile(filepath.Join(path, "data")), info.Mode().IsRegular() && isPerfFile(path):
		return single(readPerfFile(ctx, path, event))
	case info.IsDir():
		return Contents{}, errors.New("this is a directory, not a profile")
	}
	f, err := os.Open(path)
	if err != nil {
		return Contents{}, err
	}
	defer f.Close() //nolint:errcheck // only read
	return Read(ctx, f, event)
}

// warnOfSkipping notes a part of the input that is not in the profile.
func warnOfSkipping(p *profile.Profile, fix, format string, args ...any) {
	record.Warn(p, record.Diagnostic{Code: record.SkippedInput, Text: fmt.Sprintf(format, args...), Fix: fix})
}

// warnOfGuess notes input that could have been read in another way.
func warnOfGuess(p *profile.Profile, fix, format string, args ...any) {
	record.Warn(p, record.Diagnostic{
		Code: record.AmbiguousInput, Text: fmt.Sprintf(format, args...), Fix: fix,
	})
}

// peek is bufio's Peek, for input that may be shorter than n.
func peek(in *bufio.Reader, n int) ([]byte, error) {
	head, err := in.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// interruptible stops a long read when its context ends.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}
