package profiler

import (
	"slices"

	"github.com/google/pprof/profile"
)

const kernelFile = "[kernel.kallsyms]"

// locations hands out a profile's locations, one for each place. Only the
// kernel's and the made-up ones get names; package symbol names the rest.
type locations struct {
	p        *profile.Profile
	program  *profile.Mapping
	mappings map[region]*profile.Mapping
	known    map[place]*profile.Location
}

type place struct {
	mapping *profile.Mapping
	address uint64
	name    string
}

func newLocations() *locations {
	return &locations{p: &profile.Profile{}, mappings: map[region]*profile.Mapping{}, known: map[place]*profile.Location{}}
}

// at returns the location of an address in a backend.
func (l *locations) at(space addressSpace, address uint64) *profile.Location {
	if l.program == nil && len(space) > 0 {
		// pprof takes the first mapping for the program.
		l.program = l.mapping(space[0])
		slices.Reverse(l.p.Mapping)
	}
	if r, ok := space.find(address); ok {
		return l.location(place{mapping: l.mapping(r), address: address})
	}
	return l.unknown()
}

// running is at for an address known to be code. One that is no longer mapped
// was JIT-compiled, and freed when its query ended.
func (l *locations) running(space addressSpace, address uint64) *profile.Location {
	if _, mapped := space.find(address); !mapped && address != 0 {
		return l.location(place{name: "[generated]"})
	}
	return l.at(space, address)
}

// kernel returns a kernel function, or "[kernel]" when its name is empty.
func (l *locations) kernel(name string) *profile.Location {
	if name == "" {
		name = "[kernel]"
	}
	m := l.mapping(region{file: kernelFile})
	m.HasFunctions = true
	return l.location(place{mapping: m, name: name})
}

func (l *locations) waiting() *profile.Location { return l.location(place{name: "[waiting]"}) }
func (l *locations) unknown() *profile.Location { return l.location(place{name: "[unknown]"}) }

func (l *locations) mapping(r region) *profile.Mapping {
	m := l.mappings[r]
	if m == nil {
		m = &profile.Mapping{ID: uint64(len(l.p.Mapping) + 1), Start: r.start, Limit: r.limit, Offset: r.offset, File: r.file}
		l.mappings[r], l.p.Mapping = m, append(l.p.Mapping, m)
	}
	return m
}

func (l *locations) location(at place) *profile.Location {
	found := l.known[at]
	if found != nil {
		return found
	}
	found = &profile.Location{ID: uint64(len(l.p.Location) + 1), Mapping: at.mapping, Address: at.address}
	if at.name != "" {
		f := &profile.Function{ID: uint64(len(l.p.Function) + 1), Name: at.name, SystemName: at.name}
		found.Line, l.p.Function = []profile.Line{{Function: f}}, append(l.p.Function, f)
	}
	l.known[at], l.p.Location = found, append(l.p.Location, found)
	return found
}
