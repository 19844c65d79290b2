package build

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/shell"
)

// A build's kit is what it takes to link it again, once the build directory has gone on to
// another tree: the linker's inputs, and the commands that make printed.

// These are in an installation's prefix.
const (
	kitDir    = "kit"
	linksFile = "links.json"
)

// link is the command that links the server or one of its modules.
type link struct {
	// Dir is where it runs, within the kit.
	Dir string
	// Installed is its output's place in the prefix.
	Installed string
	Words     []string
}

func isModule(name string) bool { return filepath.Ext(name) == ".so" || filepath.Ext(name) == ".dylib" }

// isLinked reports whether a file of the tree is the server, or may be one of its modules.
func isLinked(name string) bool {
	return name == "src/backend/postgres" || isModule(name) && !strings.HasPrefix(filepath.Base(name), "lib")
}

// isLinkerInput takes in more than the server needs, which costs less than telling.
func isLinkerInput(name string) bool {
	return slices.Contains([]string{".o", ".a", ".list"}, filepath.Ext(name)) ||
		strings.HasPrefix(filepath.Base(name), "libpq.") || name == "src/backend/postgres"
}

// built lists the files of the tree that match, by their paths from its top.
func (d *buildDir) built(match func(name string) bool) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(d.path("tree")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && match(name) {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// forgetLinks has make link everything again, and so print the commands.
func (d *buildDir) forgetLinks() error {
	names, err := d.built(isLinked)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Remove(d.path("tree", name)); err != nil {
			return err
		}
	}
	return nil
}

// saveKit follows a build.
func (d *buildDir) saveKit(prefix string) error {
	inputs, err := d.built(isLinkerInput)
	if err != nil {
		return err
	}
	for _, name := range inputs {
		data, err := os.ReadFile(d.path("tree", name))
		if err != nil {
			return err
		}
		if err := (sourceFile{data: data}).write(filepath.Join(prefix, kitDir, name)); err != nil {
			return err
		}
	}
	links, err := d.links()
	if err != nil {
		return err
	}
	data, err := json.Marshal(links)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(prefix, linksFile), data, 0o644)
}

// links finds each output's command in the log. Parallel jobs leave no telling from there
// which directory a line belongs to, but no two outputs have one name.
func (d *buildDir) links() ([]link, error) {
	outputs, err := d.built(isLinked)
	if err != nil {
		return nil, err
	}
	log, err := os.ReadFile(d.log)
	if err != nil {
		return nil, err
	}
	commands := linkCommands(string(log))
	var links []link
	for _, output := range outputs {
		name := filepath.Base(output)
		installed := filepath.Join("bin", name)
		if isModule(name) {
			installed = filepath.Join("lib", name)
		}
		if commands[name] != nil && d.has(filepath.Join("pgsql", installed)) {
			links = append(links, link{
				Dir: filepath.Dir(output), Installed: installed, Words: commands[name],
			})
		}
	}
	return links, nil
}

// linkCommands has the words of each command that joins object files, by its output.
func linkCommands(log string) map[string][]string {
	commands := map[string][]string{}
	for line := range strings.Lines(log) {
		if !strings.Contains(line, " -o ") || isCompilation([]byte(line)) {
			continue
		}
		words, err := shell.Split(line)
		output := slices.Index(words, "-o") + 1
		if err == nil && output > 0 && output < len(words) && !isObject(words[output]) &&
			slices.ContainsFunc(words, isObject) {
			commands[words[output]] = words
		}
	}
	return commands
}

func isObject(word string) bool { return filepath.Ext(word) == ".o" }
