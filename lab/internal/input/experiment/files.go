package experiment

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/textfile"
)

// files opens each of the user's files once, so that every reading of it gives the same,
// and keeps it to be saved with the run.
type files struct {
	opened map[string]*io.SectionReader // by path
	saved  map[string]*io.SectionReader // by the name to save them under
	// unopened has the paths of what other programs read later: \copy's files, and dumps that are
	// directories. Scripts are read again as they run, which may be side by side.
	unopened sync.Map
}

// small files are held in memory, and saved. Writing a large one would disturb the samples.
const small = 8 << 20

func newFiles() *files {
	return &files{opened: map[string]*io.SectionReader{}, saved: map[string]*io.SectionReader{}}
}

func inMemory(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// fromStart gives a reader with a position of its own.
func fromStart(content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(content, 0, content.Size())
}

func (f *files) open(path string) (*io.SectionReader, error) {
	if content, ok := f.opened[path]; ok {
		return content, nil
	}
	content, err := hold(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	f.opened[path] = content
	name := "experiment/" + filepath.Base(path)
	for n := 2; f.saved[name] != nil; n++ {
		name = fmt.Sprintf("experiment/%d-%s", n, filepath.Base(path))
	}
	if content.Size() <= small {
		f.saved[name] = content
	}
	return content, nil
}

func unreadable(path string, err error) error {
	if reason, ok := errors.AsType[*fs.PathError](err); ok {
		return fault.Inputf("cannot read %s: %w", path, reason.Err)
	}
	return fault.Inputf("%s: %w", path, err)
}

// hold keeps a small file in memory, and a large one open until it is garbage.
func hold(path string) (*io.SectionReader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() && info.Size() > small {
		return io.NewSectionReader(file, 0, info.Size()), nil
	}
	defer file.Close() //nolint:errcheck // it is only read
	head, err := io.ReadAll(io.LimitReader(file, small+1))
	switch {
	case err != nil || len(head) <= small:
		return inMemory(head), err
	case len(bytes.Trim(head, "\x00")) == 0:
		return nil, fmt.Errorf("line 1 holds %w", textfile.ErrNUL)
	}
	return spool(io.MultiReader(bytes.NewReader(head), file))
}

// spool keeps what comes through a pipe in a file that has no name, and so is never left behind.
func spool(pipe io.Reader) (*io.SectionReader, error) {
	file, err := os.CreateTemp("", "splab-pipe-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	size, err := io.Copy(file, io.LimitReader(pipe, sqlscript.MostBytes+1))
	if size > sqlscript.MostBytes {
		err = fmt.Errorf("more than the limit of %d MiB comes through this pipe; save it as a file",
			sqlscript.MostBytes>>20)
	}
	return io.NewSectionReader(file, 0, size), err
}

// source reads the file at path, and unpacks it if it is compressed.
func (f *files) source(path string) (sqlscript.Source, error) {
	content, err := f.open(path)
	if err != nil {
		return sqlscript.Source{}, err
	}
	packed := packingOf(content)
	open := func() (io.ReadCloser, error) {
		unpacked, err := packed.unpack(fromStart(content))
		if err != nil {
			return nil, unreadable(path, err)
		}
		return unpacked, nil
	}
	return sqlscript.Source{Name: path, Line: 1, Open: open, Unpacker: packed.program}, nil
}

// isArchive reports whether source is in pg_dump's custom or tar format.
func isArchive(source sqlscript.Source) bool {
	in, err := source.Open()
	if err != nil {
		return false // reading it as a script then says why
	}
	defer in.Close() //nolint:errcheck // it is only read
	head, _ := io.ReadAll(io.LimitReader(in, 8))
	return bytes.HasPrefix(head, []byte("PGDMP")) || string(head) == "toc.dat\x00"
}

// script is source, for a file that must be text.
func (f *files) script(path string) (sqlscript.Source, error) {
	source, err := f.source(path)
	if err == nil && isArchive(source) {
		err = fault.Inputf("%s is an archive of pg_dump's, not a script; give it as --setup", path)
	}
	return source, err
}

// Script looks beside the script that names it, then in the working directory.
func (f *files) Script(from, name string) (sqlscript.Source, error) {
	path := filepath.Join(filepath.Dir(from), name)
	if filepath.IsAbs(name) || !exists(path) {
		path = withHome(name)
	}
	return f.script(path)
}

// Data looks in the working directory, as psql does, and then beside the script.
func (f *files) Data(from, name string) (string, error) {
	path := withHome(name)
	if !exists(path) && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from), name)
	}
	if _, err := os.Stat(path); err != nil {
		return "", unreadable(name, err)
	}
	f.unopened.Store(path, true)
	return filepath.Abs(path)
}

func withHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
