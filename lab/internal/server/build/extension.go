package build

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"splab/extension"
)

// The names of splab's own extensions.
const (
	// SPITest has the functions that experiments time.
	SPITest = "spi_test"
	// Probe has the self sampler, the counters and the eviction of caches.
	Probe = "splab_probe"
)

// Extension is a C extension that builds with PGXS. Each is built and loaded by
// itself, so that a patch which breaks one costs nothing of another.
type Extension struct {
	Name string
	// Sources has its Makefile in Dir, and whatever that includes from above.
	Sources fs.FS
	Dir     string
	// Schema is where its functions go.
	Schema string
}

func ownExtensions() []Extension {
	return []Extension{
		{Name: SPITest, Sources: extension.Sources, Dir: ".", Schema: "public"},
		{Name: Probe, Sources: extension.Sources, Dir: "probe", Schema: "splab"},
	}
}

var psqlCommand = regexp.MustCompile(`(?m)^\\.*$`)

// Script gives SQL that creates the extension's functions from the library at that
// path. CREATE EXTENSION would need files in the installation.
func (e Extension) Script(library string) (string, error) {
	script, err := fs.ReadFile(e.Sources, path.Join(e.Dir, e.Name+"--1.0.sql"))
	if err != nil {
		return "", err
	}
	const inSchema = "create schema if not exists %s; grant usage on schema %[1]s to public; " +
		"set local search_path = %[1]s;\n"
	sql := strings.ReplaceAll(psqlCommand.ReplaceAllString(string(script), ""), "MODULE_PATHNAME", library)
	return fmt.Sprintf(inSchema, e.Schema) + sql, nil
}

// ExtensionError says that an extension does not compile or load. Its text is only
// the Summary, as it is given for everything that needs the extension.
type ExtensionError struct{ Summary, Details string }

func (e *ExtensionError) Error() string { return e.Summary }
