package build

import (
	"io/fs"
	"path"
	"slices"
	"sync"

	"splab/extension"
	"splab/lab/internal/record"
	"splab/lab/internal/server/host"
)

// The names of splab's own extensions.
const (
	// SPITest has the functions that experiments time.
	SPITest = "spi_test"
	// Probe has the self sampler, the counters and the eviction of caches.
	Probe = "splab_probe"
	// Guard refuses writes that would leave a private cluster. It is preloaded, and has no functions.
	Guard = "splab_guard"
)

// Extension is an extension that builds with PGXS. Each is built and loaded by
// itself, so that a patch which breaks one costs nothing of another.
type Extension struct {
	Name string
	// Schema is where splab puts the functions of its own extensions, in every database.
	// It is empty for the others, which are left to CREATE EXTENSION.
	Schema string
	// Given is nil unless the user gave it with --extension.
	Given *record.Extension

	// sources has its Makefile in dir, and whatever that includes from above.
	sources sourceTree
	dir     string
	// diff turns its commit into its sources, if those are a modified working tree.
	diff []byte
}

var ownExtensions = sync.OnceValue(func() []Extension {
	sources := sourceTree{}
	// Embedded files are always read.
	_ = fs.WalkDir(extension.Sources, ".", func(name string, entry fs.DirEntry, _ error) error {
		if data, err := fs.ReadFile(extension.Sources, name); err == nil {
			sources[name] = newSourceFile(data, entry.Type())
		}
		return nil
	})
	return []Extension{
		{Name: SPITest, Schema: "public", sources: sources, dir: "."},
		{Name: Probe, Schema: "splab", sources: sources, dir: "probe"},
		{Name: Guard, sources: sources, dir: "guard"},
	}
})

// Revision is the user's extensions as they go into one build.
type Revision struct {
	// Name is empty unless it is compared with another.
	Name       string
	Extensions []Extension
}

// Digest changes with any of its extensions' files.
func (r Revision) Digest() (digest string) {
	for _, e := range r.Extensions {
		digest += e.sources.digest(everyFile)
	}
	return digest
}

// With gives the build that also has those extensions. One with the name of splab's own
// takes its place. amongServers says that the run has other builds than b.
func (b *Build) With(r Revision, amongServers bool) *Build {
	with := *b
	with.Extensions = slices.Clone(ownExtensions())
	for _, e := range r.Extensions {
		own := slices.IndexFunc(with.Extensions, func(other Extension) bool { return other.Name == e.Name })
		if own < 0 {
			with.Extensions = append(with.Extensions, e)
			continue
		}
		e.Schema = with.Extensions[own].Schema
		with.Extensions[own] = e
	}
	switch {
	case r.Name != "" && amongServers:
		with.Name = b.Spec.Name + "+" + r.Name
	case r.Name != "":
		with.Name = r.Name
	}
	return &with
}

// Given lists the user's extensions.
func (b *Build) Given() []Extension {
	return slices.DeleteFunc(slices.Clone(b.Extensions), func(e Extension) bool { return e.Given == nil })
}

// buildDir is where the extension is built on a host, and where an overlay has it.
func (e Extension) buildDir(h host.Host) string { return path.Join(h.PlainDir(), "build-"+e.Name) }

// buildAlias stands for that directory, which is another for each server.
func (e Extension) buildAlias() string { return "/splab-build/" + e.Name }

// ExtensionError says that an extension does not compile or load. Its text is only
// the Summary, as it is given for everything that needs the extension.
type ExtensionError struct{ Summary, Details string }

func (e *ExtensionError) Error() string { return e.Summary }
