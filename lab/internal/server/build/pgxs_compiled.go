package build

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/record"
)

// Compiled is an extension that has been built for one installation.
type Compiled struct {
	Extension
	// archive is its build directory, and files is the same unpacked.
	archive []byte
	files   sourceTree
}

// The parts of a build directory, as build_module.sh leaves it.
const (
	builtSources = "src"
	installedDir = "install"
	installedLib = installedDir + "/lib"
	makeLog      = "make.txt"
	// outsideFiles lists what went into the build besides its sources, and outsideSums has their checksums.
	outsideFiles = "outside.txt"
	outsideSums  = "outside-sums.txt"
	// boundTo is there if what is installed has the build directory's path in it, and holds that path.
	boundTo = "bound.txt"
)

// lent are the files of the installation that every build finds among its own.
var lent = regexp.MustCompile(`/(errcodes\.txt|libpg(common|port)\w*\.a)$`)

func isInstalled(name string) bool {
	return strings.HasPrefix(name, installedDir+"/") && !lent.MatchString(name)
}

func unpack(e Extension, archive []byte) (*Compiled, error) {
	files, err := readArchive(archive, everyFile)
	return &Compiled{Extension: e, archive: archive, files: files}, err
}

// worksIn is false for one that would look for its data files where an earlier run had them.
func (c *Compiled) worksIn(buildDir string) bool {
	bound, ok := c.files[boundTo]
	return !ok || string(bound.data) == buildDir
}

// Library is the module that has the extension's name.
func (c *Compiled) Library() []byte {
	stem := path.Join(installedLib, c.Name)
	return slices.Concat(c.files[stem+".so"].data, c.files[stem+".dylib"].data) // it has only one
}

var psqlCommand = regexp.MustCompile(`(?m)^\\.*$`)

// Script gives SQL that creates the functions of one of splab's extensions from the library at
// that path. CREATE EXTENSION would need an overlay, and would show in the user's catalogs.
func (c *Compiled) Script(library string) string {
	const inSchema = "create schema if not exists %s; grant usage on schema %[1]s to public; " +
		"set local search_path = %[1]s;\n"
	script := string(c.files[path.Join(installedDir, "share/extension", c.Name+"--1.0.sql")].data)
	sql := strings.ReplaceAll(psqlCommand.ReplaceAllString(script, ""), "MODULE_PATHNAME", library)
	return fmt.Sprintf(inSchema, c.Schema) + sql
}

// Describe is for one of the user's extensions.
func (c *Compiled) Describe() record.Extension {
	info := *c.Given
	info.BuildID = c.files.digest(isInstalled)
	info.CFlags = c.compilerFlags()
	if len(c.modules()) > 0 {
		info.Layouts = 1
	}
	return info
}

// compilerFlags are those that shape the code of the first file that make compiled.
func (c *Compiled) compilerFlags() string {
	for line := range strings.Lines(string(c.files[makeLog].data)) {
		if !isCompilation([]byte(line)) {
			continue
		}
		flags := slices.DeleteFunc(strings.Fields(line), func(word string) bool {
			return !shapingFlag.MatchString(word) || strings.Contains(word, "-prefix-map=")
		})
		return strings.Join(flags, " ")
	}
	return ""
}

var shapingFlag = regexp.MustCompile(`^-([OfmD]|std=)`)

// modules are the names of the shared libraries that it installs.
func (c *Compiled) modules() (names []string) {
	for _, name := range c.files.names() {
		if path.Dir(name) == installedLib && isModule(name) {
			names = append(names, path.Base(name))
		}
	}
	return names
}

// links has the command that made each module. Their paths are within the build directory.
func (c *Compiled) links() ([]link, error) {
	commands := linkCommands(string(c.files[makeLog].data))
	var links []link
	for _, module := range c.modules() {
		found := len(links)
		for _, name := range c.files.names() {
			for output, words := range commands {
				dir, isOutput := strings.CutSuffix(name, "/"+path.Clean(output))
				if isOutput && path.Base(name) == module && !isInstalled(name) && len(links) == found {
					links = append(links, link{Dir: dir, Installed: module, Words: words})
				}
			}
		}
		if len(links) == found {
			return nil, fmt.Errorf("make did not print the command that links %s", module)
		}
	}
	return links, nil
}

// SourceFile finds a file that debug information names, among those that the build and
// its extensions were compiled from.
func (b *Build) SourceFile(name string, extensions []*Compiled) (record.SourceFile, bool) {
	for _, e := range extensions {
		within, ok := strings.CutPrefix(name, path.Join(e.buildAlias(), builtSources)+"/")
		if !ok {
			continue
		}
		text := e.files[path.Join(builtSources, within)].data
		if e.Given == nil || len(b.Given()) > 1 {
			within = path.Join(e.Name, within)
		}
		isMeasured := e.Name != Probe && e.Name != Guard
		return record.SourceFile{Name: within, Text: text, InExtension: isMeasured}, true
	}
	if b.source == nil {
		return record.SourceFile{}, false
	}
	return b.source.file(name)
}
