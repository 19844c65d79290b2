package build

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"runtime"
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

// output is its place in the tree.
func (l link) output() string { return filepath.Join(l.Dir, filepath.Base(l.Installed)) }

// readLinks gives those of an installation.
func readLinks(prefix string) (links []link, err error) {
	data, err := os.ReadFile(filepath.Join(prefix, linksFile))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &links)
	return links, err
}

func isModule(name string) bool { return filepath.Ext(name) == ".so" || filepath.Ext(name) == ".dylib" }

// isLinked reports whether a file of the tree is the server, or may be one of its modules.
func isLinked(name string) bool {
	return name == "src/backend/postgres" || isModule(name) && !strings.HasPrefix(filepath.Base(name), "lib")
}

// isLinkerInput takes in more than the server needs, which costs less than telling.
// Only on macOS is a module linked against the server.
func isLinkerInput(name string) bool {
	return slices.Contains([]string{".o", ".a", ".list"}, filepath.Ext(name)) ||
		strings.HasPrefix(filepath.Base(name), "libpq.") ||
		name == "src/backend/postgres" && runtime.GOOS == "darwin"
}

// forgetLinks has make link everything again. It then prints every command, and renews the programs
// and libraries that contain one of PostgreSQL's archives, which the makefiles do not have them depend on.
func (d *buildDir) forgetLinks(sources sourceTree) error {
	files, err := d.list()
	if err != nil {
		return err
	}
	for name, file := range files {
		// At the top is config.status, which only configure can make.
		isProgram := file.Mode.IsRegular() && file.Mode&0o100 != 0 && filepath.Dir(name) != "."
		if (isLinked(name) || isProgram) && !sources.has(name) {
			if err := os.Remove(d.path("tree", name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// links finds each output's command in the log. Parallel jobs leave no telling from there
// which directory a line belongs to, but no two outputs have one name.
func (d *buildDir) links(files listing) ([]link, error) {
	log, err := os.ReadFile(d.log)
	if err != nil {
		return nil, err
	}
	commands := linkCommands(string(log))
	var links []link
	for _, output := range slices.Sorted(maps.Keys(files)) {
		name := filepath.Base(output)
		installed := filepath.Join("bin", name)
		if isModule(name) {
			installed = filepath.Join("lib", name)
		}
		if isLinked(output) && commands[name] != nil && d.has(filepath.Join(stageDir, installed)) {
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
