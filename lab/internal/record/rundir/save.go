package rundir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// File is something that a run keeps beside its run.json.
type File struct {
	// Name is its path in the run's directory, with slashes.
	Name  string
	Write func(io.Writer) error
}

// Text is a File with that content.
func Text(name, content string) File {
	return File{Name: name, Write: func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}}
}

// Save writes those files that no earlier call has written, as a set-up may be too large
// to write again between samples. Then it writes run.json, even if a file failed.
func (d *Dir) Save(run *record.Run, files ...File) error {
	err := d.writeOnce(files)
	// A run that names a missing profile would open as damaged.
	saved := *run
	saved.Results = slices.Clone(run.Results)
	for i := range saved.Results {
		if !d.written[saved.Results[i].Profile] {
			saved.Results[i].Profile = ""
		}
	}
	return cmp.Or(d.Write(File{Name: RunFile, Write: saved.Encode}), err)
}

func (d *Dir) writeOnce(files []File) error {
	for _, file := range files {
		if d.written[file.Name] {
			continue
		}
		if err := d.Write(file); err != nil {
			return err
		}
		d.written[file.Name] = true
	}
	return nil
}

// Finish is the last Save. If that fails, as on a full disk, the run goes to a
// temporary directory, which becomes d.Path, so that no measurement is lost.
func (d *Dir) Finish(run *record.Run, files ...File) error {
	err := d.Save(run, files...)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot save the run: %w", err)
	path, spareErr := os.MkdirTemp("", "splab-run-")
	if spareErr != nil {
		return err
	}
	spare := Dir{Path: path, written: map[string]bool{}}
	if spare.Save(run, files...) != nil {
		return errors.Join(err, os.RemoveAll(path))
	}
	*d = spare
	return fmt.Errorf("%w; it is in %s instead", err, path)
}

// Write leaves an earlier version whole if it fails or splab is killed.
func (d *Dir) Write(f File) error {
	path := filepath.Join(d.Path, filepath.FromSlash(f.Name))
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	partial := path + ".part"
	file, err := create(partial, f.Name, os.O_TRUNC)
	if err != nil {
		return err
	}
	err = errors.Join(f.Write(file), file.Close())
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial)
	}
	return err
}

// create opens a new file for the run's file of that name. All but the page may hold the user's data or
// passwords, and are only for their owner. Under sudo, that is whoever used it.
func create(path, name string, flag int) (*os.File, error) {
	mode := fs.FileMode(0o600)
	if name == PageFile {
		mode = 0o666
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, mode)
	uid, notSudo := strconv.Atoi(os.Getenv("SUDO_UID"))
	if err == nil && notSudo == nil && os.Geteuid() == 0 {
		_ = file.Chown(uid, -1) // which some file systems cannot do
	}
	return file, err
}

// Profile is the File of a result's profile. It notes the file's name in the result,
// which must be one of run's.
func Profile(run *record.Run, result *record.Result, p *profile.Profile) File {
	taken := func(name string) bool {
		return slices.ContainsFunc(run.Results, func(other record.Result) bool {
			return strings.EqualFold(other.Profile, name) // as macOS's file system does
		})
	}
	base := "profiles/" + fileName(result.Name)
	name := base + ".pb.gz"
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d.pb.gz", base, n)
	}
	result.Profile = name
	return File{Name: name, Write: func(w io.Writer) error {
		// pprof does not report an error that comes as its compressor is closed.
		var data bytes.Buffer
		if err := p.Write(&data); err != nil {
			return err
		}
		_, err := data.WriteTo(w)
		return err
	}}
}

// Patch is the File of a build's patch: the one at that index, which was read from path.
func Patch(build string, index int, path, text string) File {
	base := strings.TrimSuffix(filepath.Base(path), ".gz")
	return Text(fmt.Sprintf("patches/%s/%d-%s", fileName(build), index+1, base), text)
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_@,=+-]+`)

// fileName makes the name of a result or a build fit for a file.
func fileName(name string) string {
	const longest = 200 // bytes, which leaves room for an ending
	name = unsafeInName.ReplaceAllString(name, "-")
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}

// Contents are the files of the run in dir, but for those that are made from its record.
func Contents(dir string) ([]File, error) {
	var files []File
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == RunFile || name == PageFile {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files = append(files, Text(name, string(content)))
		return err
	})
	return files, err
}
