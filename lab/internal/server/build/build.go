// Package build gets the programs under test: an installed PostgreSQL, conda-forge's,
// an image, or one compiled from a source tree, and the extensions that go into it.
//
// A --pg argument is parsed into a [Spec], which only names things. [Pin] reads them
// and gives a [Build], which nothing that happens later can change. [Build.Install]
// then does the slow work, through the cache, and a [Toolchain] compiles extensions
// against the result. The user's are pinned likewise, by [PinExtensions], and run in an
// [Overlay], which leaves the installation as it is. Nothing here starts a server.
package build

import (
	"context"
	"strings"

	"splab/lab/internal/record"
	"splab/lab/internal/server/host/container"
)

// OldestMajor is the first release with table access methods, which spi_test uses.
const OldestMajor = 12

// Build is one PostgreSQL with its extensions.
type Build struct {
	Spec
	// Name is the Spec's, unless the run compares revisions of an extension.
	Name string
	// Commit is the one that a source build begins from, if git knows the tree.
	// Modified says that the working tree differs from it.
	Commit   string
	Modified bool
	Patches  []Patch
	// Extensions go into each cluster that is made from the build.
	Extensions  []Extension
	Diagnostics []record.Diagnostic

	source *source // nil for the other kinds
	image  string  // the tag of the derived image, once it is prepared
}

// Patch is a patch as it was applied.
type Patch struct {
	File string // as the user named it
	Text []byte
}

// Status is told of each slow step.
type Status func(step string)

// Pin reads the revision, working tree and patches of every source among specs. It
// does so for all before any is built: a build takes minutes, in which the user may
// commit, edit or switch branches.
func Pin(ctx context.Context, specs []Spec, status Status) ([]*Build, error) {
	taken := newSnapshots()
	builds := make([]*Build, len(specs))
	for i, spec := range specs {
		builds[i] = &Build{Spec: spec, Name: spec.Name, Extensions: ownExtensions()}
		if spec.Kind != record.Source {
			continue
		}
		status("reading " + spec.Name)
		if err := builds[i].pinSource(ctx, taken); err != nil {
			return nil, err
		}
	}
	return builds, nil
}

// Describe gives what is known of the build before it runs.
func (b *Build) Describe() record.Server {
	info := record.Server{Name: b.Name, Spec: b.Text, Kind: b.Kind, Commit: b.Commit, Modified: b.Modified}
	for _, patch := range b.Patches {
		info.Patches = append(info.Patches, patch.File)
	}
	_, info.ModulesDigest, _ = strings.Cut(b.image, ":") // the tag is a digest of the image's content
	if b.Kind == record.Source {
		info.Layouts = 1
		info.SourceDigest = b.source.digest
	}
	return info
}

// Uncommitted has a diff from its commit for each modified working tree in the build: the
// server's, and those of its extensions.
func (b *Build) Uncommitted() (diffs []Patch) {
	if b.source != nil && len(b.source.diff) > 0 {
		diffs = append(diffs, Patch{File: "uncommitted.diff", Text: b.source.diff})
	}
	for _, e := range b.Extensions {
		if len(e.diff) > 0 {
			diffs = append(diffs, Patch{File: "uncommitted-" + e.Name + ".diff", Text: e.diff})
		}
	}
	return diffs
}

// Installation is a build's programs, ready to run.
type Installation struct {
	// Bin is their directory, which for an image is inside it.
	Bin string
	// Image is set for the kind Docker.
	Image container.Image
	// Env is what they need in their environment.
	Env []string
}

// Install finds, downloads or compiles the programs of a build that is not a URL.
func (b *Build) Install(ctx context.Context, status Status) (Installation, error) {
	switch b.Kind {
	case record.Docker:
		image, err := container.Prepare(ctx, b.Target, status)
		b.image = image.Tag
		return Installation{Bin: container.BinDir, Image: image}, err
	case record.Source:
		return b.source.install(ctx, b.Text, status)
	case record.Conda:
		bin, err := installConda(ctx, b.Target, status)
		return Installation{Bin: bin}, err
	}
	bin, err := FindLocal(ctx, b.Target)
	return Installation{Bin: bin}, err
}
