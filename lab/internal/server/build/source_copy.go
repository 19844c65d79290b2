package build

import (
	"io/fs"
	"os"
	"path/filepath"
)

// copyFile makes a new file, so that other hard links to the old one keep its content.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return sourceFile{data: data, executable: info.Mode()&0o100 != 0}.write(to)
}

// hardLink fills an empty directory with those files and directories of another that keep accepts.
// Where the file system has no hard links, it copies.
func hardLink(from, to string, keep func(name string) bool) error {
	return walkKept(from, keep, func(name string, entry fs.DirEntry) error {
		old, made := filepath.Join(from, name), filepath.Join(to, name)
		switch {
		case entry.IsDir():
			return os.Mkdir(made, 0o755)
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(old)
			if err != nil {
				return err
			}
			return os.Symlink(target, made)
		case os.Link(old, made) == nil:
			return nil
		}
		return copyFile(old, made)
	})
}

// walkKept visits what is below dir, but not what keep refuses or anything within that.
func walkKept(dir string, keep func(name string) bool, visit func(string, fs.DirEntry) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case keep(name):
			return visit(name, entry)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}
