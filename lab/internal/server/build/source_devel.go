package build

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"splab/lab/internal/cache"
)

// develBin gives the bin directory that extensions for a source build are compiled against. It is that
// of a cache entry with the installation's headers, makefiles, libraries and client programs, but without
// the server and its modules. Builds that differ only in those two share the entry, and so the compiled
// extensions too, in which every path then leads to the right files.
func develBin(ctx context.Context, bin string) (string, error) {
	if runtime.GOOS == "darwin" { // there a module is linked against the server
		return bin, nil
	}
	prefix := filepath.Dir(bin)
	var names []string
	err := walkKept(prefix, isDevel, func(name string, _ fs.DirEntry) error {
		names = append(names, name)
		return nil
	})
	if err != nil {
		return "", err
	}
	files := sourceTree{}
	if err := files.load(prefix, names...); err != nil {
		return "", err
	}
	key := cache.Key("devel", files.digest(everyFile))
	dir, err := cache.Entry(ctx, sourceKind, key, func(dir string) error {
		return hardLink(prefix, dir, isDevel)
	})
	if err != nil {
		return "", err
	}
	cache.Touch(dir)
	return filepath.Join(dir, "bin"), nil
}

// isDevel reports whether a file or directory of an installation is in that entry.
func isDevel(name string) bool {
	switch top, _, _ := strings.Cut(name, "/"); top {
	case "include":
		return true
	case "bin":
		return name != "bin/postgres" && name != "bin/postmaster"
	case "lib":
		return name != "lib/bitcode" && (path.Dir(name) != "lib" || !isLinked(name))
	}
	return name == "share" || name == "share/errcodes.txt"
}
