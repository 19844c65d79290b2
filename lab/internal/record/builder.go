package record

import "github.com/google/pprof/profile"

// ProfileBuilder hands out a profile's mappings and locations, each once, with the
// ids that pprof wants. Its user adds the sample types and the samples.
type ProfileBuilder struct {
	Profile   *profile.Profile
	mappings  map[Region]*profile.Mapping
	locations map[Site]*profile.Location
}

// Region is a module's code in memory. Where addresses are not kept, it has only a File.
type Region struct {
	Start, Limit, Offset uint64
	File                 string
}

// Site is a frame of a stack: an address that is yet to be named, or a name.
type Site struct {
	// Region is zero when the module is not known.
	Region  Region
	Address uint64
	Name    string
}

// NewProfileBuilder begins an empty profile.
func NewProfileBuilder() *ProfileBuilder {
	return &ProfileBuilder{
		Profile:   &profile.Profile{},
		mappings:  map[Region]*profile.Mapping{},
		locations: map[Site]*profile.Location{},
	}
}

// Mapping returns the mapping of r.
func (b *ProfileBuilder) Mapping(r Region) *profile.Mapping {
	if known := b.mappings[r]; known != nil {
		return known
	}
	p := b.Profile
	m := &profile.Mapping{
		ID: uint64(len(p.Mapping) + 1), Start: r.Start, Limit: r.Limit, Offset: r.Offset, File: r.File,
	}
	p.Mapping = append(p.Mapping, m)
	b.mappings[r] = m
	return m
}

// Location returns the location of a site.
func (b *ProfileBuilder) Location(at Site) *profile.Location {
	if known := b.locations[at]; known != nil {
		return known
	}
	p := b.Profile
	l := &profile.Location{ID: uint64(len(p.Location) + 1), Address: at.Address}
	if at.Region != (Region{}) {
		l.Mapping = b.Mapping(at.Region)
		l.Mapping.HasFunctions = l.Mapping.HasFunctions || at.Name != ""
	}
	if at.Name != "" {
		f := &profile.Function{ID: uint64(len(p.Function) + 1), Name: at.Name, SystemName: at.Name}
		p.Function = append(p.Function, f)
		l.Line = []profile.Line{{Function: f}}
	}
	p.Location = append(p.Location, l)
	b.locations[at] = l
	return l
}
