package profiler

import (
	"cmp"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
)

// locations hands out a recording's locations. Only the kernel's and the made-up
// ones get names; package symbol names the rest.
type locations struct {
	*record.ProfileBuilder
	hasProgram bool
}

func newLocations() *locations { return &locations{ProfileBuilder: record.NewProfileBuilder()} }

// at returns the location of an address in a backend.
func (l *locations) at(space symbol.AddressSpace, address uint64) *profile.Location {
	if !l.hasProgram && len(space) > 0 {
		// pprof takes the first mapping for the program, and the kernel's may have come before.
		l.Mapping(space[0])
		slices.Reverse(l.Profile.Mapping)
		l.hasProgram = true
	}
	if r, ok := space.Find(address); ok {
		return l.Location(record.Site{Region: r, Address: address})
	}
	return l.unknown()
}

// running is at for an address known to be code. One that is no longer mapped
// was JIT-compiled, and freed when its query ended.
func (l *locations) running(space symbol.AddressSpace, address uint64) *profile.Location {
	if _, mapped := space.Find(address); !mapped && address != 0 {
		return l.Location(record.Site{Name: record.Generated})
	}
	return l.at(space, address)
}

// kernel returns a kernel function, or the kernel as a whole when its name is empty.
func (l *locations) kernel(name string) *profile.Location {
	return l.Location(record.Site{
		Region: record.Region{File: record.KernelFile}, Name: cmp.Or(name, record.Kernel),
	})
}

func (l *locations) waiting() *profile.Location {
	return l.Location(record.Site{Name: record.Waiting})
}
func (l *locations) unknown() *profile.Location {
	return l.Location(record.Site{Name: record.Unknown})
}
