package build

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// sourceSpec is DIR[@REV][+FILE.patch]...
type sourceSpec struct {
	revision
	patches []string
}

// parseSource asks the file system where the parts end, since @ and + are also
// found in the names of directories, revisions and patches.
func parseSource(target string) (sourceSpec, error) {
	var spec sourceSpec
	end := longestPath(target, "@+", true)
	if end < 0 {
		return spec, fmt.Errorf("there is no directory %q; give the top of a PostgreSQL source tree",
			target[:strings.IndexAny(target+"@", "@+")])
	}
	dir, err := filepath.Abs(withHome(target[:end]))
	if err != nil {
		return spec, err
	}
	spec.dir = dir
	rest := target[end:]
	if after, ok := strings.CutPrefix(rest, "@"); ok {
		end = strings.IndexByte(after+"+", '+')
		spec.rev = after[:end]
		rest = after[end:]
		if spec.rev == "" {
			return spec, fmt.Errorf("a revision must follow the @, as in src:%s@HEAD", spec.dir)
		}
	}
	for rest != "" {
		rest = rest[1:]
		end = longestPath(rest, "+", false)
		if end < 0 {
			return spec, fmt.Errorf("there is no patch file %q (its path starts from the current "+
				"directory, not from the tree)", rest)
		}
		spec.patches = append(spec.patches, withHome(rest[:end]))
		rest = rest[end:]
	}
	return spec, nil
}

// longestPath returns the length of the longest start of text that names a
// directory, or else a file, and is followed by one of marks or by nothing; or -1.
func longestPath(text, marks string, directory bool) int {
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], marks) {
		if info, err := os.Stat(withHome(text[:end])); err == nil && info.IsDir() == directory {
			return end
		}
	}
	return -1
}

// withHome expands the ~ that shells leave alone in the middle of a word.
func withHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}
