package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

func isPerfData(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PERFILE2")) || bytes.HasPrefix(head, []byte("2ELIFREP"))
}

func isPerfFile(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() //nolint:errcheck // only read
	head := make([]byte, 8)
	_, err = io.ReadFull(f, head)
	return err == nil && isPerfData(head)
}

// readPerfStream goes through a temporary file, as perf must seek.
func readPerfStream(ctx context.Context, r io.Reader, event string) (*profile.Profile, error) {
	f, err := os.CreateTemp("", "splab-*.perf.data")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name()) //nolint:errcheck // nothing more can be done
	_, err = io.Copy(f, r)
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	return readPerfFile(ctx, f.Name(), event)
}

func readPerfFile(ctx context.Context, path, event string) (*profile.Profile, error) {
	const elsewhere = `run "perf script > profile.txt" where it was recorded, and give splab that file`
	path, err := filepath.Abs(path) // so that perf cannot take it for "-"
	if err != nil {
		return nil, err
	}
	perfCtx, stop := context.WithCancel(ctx)
	defer stop()
	// --force reads a file that root recorded. --no-inline is many times faster,
	// and gives the same frames as splab's own profiles have.
	cmd := exec.CommandContext(perfCtx, "perf", "script", "--force", "--no-inline", "--input", path)
	var stderr firstBytes
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("only perf can read a perf.data file (%w); install perf, or %s",
			err, elsewhere)
	}
	in := newLines(stdout, splitAt('\n'))
	contents, err := readScript(in, event)
	if in.next() || in.err() != nil {
		stop() // a limit was passed, and perf has more to say
	}
	failure := cmd.Wait()
	said := printable(strings.Join(strings.Fields(string(stderr)), " "))
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case failure != nil && perfCtx.Err() == nil:
		return nil, fmt.Errorf("perf script failed (%w): %s; if the file is whole, %s",
			failure, said, elsewhere)
	case in.number == 0:
		return nil, errors.New(strings.TrimSpace("perf found no samples in it. " + said))
	case err == nil && said != "":
		warnOfSkipping(contents.only, "", "perf script said: %s", said)
	}
	return contents.only, err
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 600-len(*b))]...)
	return len(p), nil
}
