package scripts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
)

// Digest identifies a step by its text, and by the content of every file that it reads. It fails if one of
// those can be read only once, as a pipe can.
func Digest(ctx context.Context, step *experiment.Step) (string, error) {
	hash := sha256.New()
	d := digester{ctx: ctx, hash: hash}
	_, _ = fmt.Fprintf(hash, "%q %t %d %d\n", step.Name, step.Archive, step.Scale, step.Database)
	var err error
	switch {
	case step.Scale > 0:
	case !step.Archive:
		_, err = step.Scan(d.piece)
	case step.Open != nil:
		err = d.content(step.Open)
	default:
		err = d.directory(step.Name)
	}
	return hex.EncodeToString(hash.Sum(nil)), err
}

// digester writes to a hash, which never fails.
type digester struct {
	ctx  context.Context
	hash io.Writer
}

// Write ends the reading of a large file when the context ends.
func (d digester) Write(data []byte) (int, error) {
	if d.ctx.Err() != nil {
		return 0, context.Cause(d.ctx)
	}
	return d.hash.Write(data)
}

// piece includes the place, which warnings and errors quote.
func (d digester) piece(p sqlscript.Piece) error {
	_, _ = fmt.Fprintf(d.hash, "%d %q %d %q %t %t %d %d\n",
		p.Kind, p.File, p.Line, p.Name, p.Ended, p.InDump, p.Database, len(p.Text))
	if _, err := io.WriteString(d, p.Text); err != nil || p.Copy == nil {
		return err
	}
	_, _ = fmt.Fprintf(d.hash, "%q\n", p.Copy.WithFile(p.Copy.Name))
	if p.Copy.Path == "" {
		return nil
	}
	return d.file(p.Copy.Path)
}

func (d digester) directory(name string) error {
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		if err == nil {
			_, _ = fmt.Fprintf(d.hash, "%q\n", entry.Name())
			err = d.file(filepath.Join(name, entry.Name()))
		}
	}
	return err
}

func (d digester) file(name string) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	return d.content(func() (io.ReadCloser, error) { return os.Open(name) })
}

func (d digester) content(open func() (io.ReadCloser, error)) error {
	in, err := open()
	if err != nil {
		return err
	}
	defer in.Close() //nolint:errcheck // it is only read
	size, err := io.Copy(d, in)
	_, _ = fmt.Fprintln(d.hash, size)
	return err
}
