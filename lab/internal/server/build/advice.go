package build

import (
	"errors"
	"fmt"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

// NewestPackaged is the newest major version that conda-forge and the official
// image are known to have. Advice names no package of a later one.
const NewestPackaged = 18

// languages holds each language's Debian package, around the major version, and
// its option of configure if it is part of PostgreSQL's source.
var languages = map[string]struct{ deb, option string }{
	"pllua":     {"postgresql-%d-pllua", ""},
	"plpython3": {"postgresql-plpython3-%d", "--with-python"},
	"plperl":    {"postgresql-plperl-%d", "--with-perl"},
	"pltcl":     {"postgresql-pltcl-%d", "--with-tcl"},
}

// InstallAdvice says how a server comes by an extension.
func InstallAdvice(extension string, info record.Server) string {
	language, known := languages[strings.TrimSuffix(extension, "u")]
	if !known {
		language.deb = "postgresql-%d-" + strings.NewReplacer("_", "-", "%", "").Replace(extension)
	}
	deb := fmt.Sprintf(language.deb, info.Major())
	switch {
	case info.Kind == record.Source && language.option != "":
		return "build it too, with SPLAB_CONFIGURE=" + language.option
	case !known && (info.Kind == record.Source || info.Kind == record.Docker || info.InDevelopment()):
		return "give its source with --extension DIR"
	case !known && info.Kind == record.URL:
		return "install it there (on Debian or Ubuntu, look for a package such as " + deb + ")"
	case info.Kind == record.Source:
		return "it is not part of this source tree, so it needs a packaged server"
	case info.Kind == record.Docker:
		return "use an image that can install the package " + deb
	case info.InDevelopment() && language.option != "":
		return "configure the server " + language.option
	case info.InDevelopment():
		return "build it against this server and install it there"
	case !known:
		return "give its source with --extension DIR, or install it there (on Debian or Ubuntu, " +
			"look for a package such as " + deb + ")"
	case info.Kind == record.Conda:
		return fmt.Sprintf("use --pg docker:%d, or --pg local with the Debian or Ubuntu package %s",
			info.Major(), deb)
	}
	return "on Debian or Ubuntu: sudo apt-get install " + deb
}

// VersionAdvice says how to come by a server of at least that major version.
func VersionAdvice(major int) string {
	if major > NewestPackaged {
		return "build one with --pg src:DIR"
	}
	return fmt.Sprintf("try --pg conda:%d", major)
}

const damagedCache = "its copy in the cache may be damaged, and `splab clean` has it made again"

// noHeaders says how a server comes by its headers.
func noHeaders(info record.Server) error {
	const cause = "this server has no headers to build the extension with"
	switch {
	case isCached(info.Kind):
		return errors.New(cause + "; " + damagedCache)
	case info.InDevelopment():
		return errors.New(cause + "; install them beside it, or let splab build it with --pg src:DIR")
	}
	return fault.Install(cause, fmt.Sprintf("postgresql-server-dev-%d", info.Major()))
}

// WithCacheAdvice adds the fix for programs that splab installed and that do not run.
func (b *Build) WithCacheAdvice(err error) error {
	if !isCached(b.Kind) {
		return err
	}
	return fmt.Errorf("%w\nIf %s has worked before, %s", err, b.Name, damagedCache)
}

func isCached(kind record.ServerKind) bool { return kind == record.Conda || kind == record.Source }
