package doctor

import (
	"fmt"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/machine"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

// packaging is how a server was installed, which decides how to add to it.
type packaging struct {
	major        int
	deb, rpm     bool
	pgdg         bool // from the PostgreSQL project's packages, not the distribution's
	contained    bool
	distribution string // of this machine
}

func packagingOf(info record.Server, bin, banner string) packaging {
	local := info.Kind == record.Local
	return packaging{
		major:        info.Major(),
		deb:          local && strings.HasPrefix(bin, "/usr/lib/postgresql/"),
		rpm:          local && strings.HasPrefix(bin, "/usr/pgsql-"),
		pgdg:         strings.Contains(banner, ".pgdg"),
		contained:    info.Kind == record.Docker,
		distribution: machine.Distribution(),
	}
}

// rebuildImage tries the optional packages again.
const rebuildImage = "splab clean    # the image's packages are then tried again"

// languageFix takes package names with a %d for the major version.
func (p packaging) languageFix(debs, rpms []string) string {
	spell := func(names []string) string {
		return strings.ReplaceAll(strings.Join(strings.Fields(strings.Join(names, " ")), " "), "%d",
			fmt.Sprint(p.major))
	}
	switch {
	case p.deb:
		return fault.AptInstall(spell(debs))
	case p.rpm && spell(rpms) != "":
		return "sudo dnf install " + spell(rpms)
	case p.contained:
		return rebuildImage
	}
	return "splab compare --pg " + build.Default(record.Docker).Text + "    # a server that has them"
}

func (p packaging) serverSymbolsFix() string {
	switch {
	case p.deb && p.pgdg:
		return fault.AptInstall(fmt.Sprintf("postgresql-%d-dbgsym", p.major))
	case p.deb && p.distribution == "debian":
		return "export DEBUGINFOD_URLS=https://debuginfod.debian.net"
	case p.deb && p.distribution == "ubuntu":
		return "export DEBUGINFOD_URLS=https://debuginfod.ubuntu.com"
	case p.rpm:
		return fmt.Sprintf("sudo dnf debuginfo-install postgresql%d-server", p.major)
	}
	return fmt.Sprintf("splab compare --pg conda:%d    # a build that has them",
		min(p.major, build.NewestPackaged))
}

func (p packaging) libcSymbolsFix() string {
	switch {
	case p.contained:
		return rebuildImage
	case p.distribution == "debian" || p.distribution == "ubuntu":
		return fault.AptInstall("libc6-dbg")
	case p.rpm || p.distribution == "fedora":
		return "sudo dnf debuginfo-install glibc"
	}
	return ""
}
