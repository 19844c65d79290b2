package attribute

import (
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// builder makes profiles from stacks written as "root;module!leaf".
type builder struct {
	*profile.Profile
	locations map[string]*profile.Location
}

// newBuilder takes the names of sample types. Every type gets the same values.
func newBuilder(types ...string) *builder {
	b := &builder{&profile.Profile{}, map[string]*profile.Location{}}
	for _, name := range types {
		unit := map[string]string{"samples": "count", "cpu": "milliseconds", "share": "ppm"}[name]
		b.SampleType = append(b.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	return b
}

func (b *builder) add(stack string, value int64) *builder {
	s := &profile.Sample{}
	for range b.SampleType {
		s.Value = append(s.Value, value)
	}
	for text := range strings.SplitSeq(stack, ";") {
		if b.locations[text] == nil {
			l := &profile.Location{}
			name := text
			if module, rest, ok := strings.Cut(text, "!"); ok {
				l.Mapping = &profile.Mapping{File: module}
				name = rest
				b.Mapping = append(b.Mapping, l.Mapping)
			}
			l.Line = []profile.Line{{Function: &profile.Function{Name: name}}}
			b.locations[text] = l
		}
		s.Location = append([]*profile.Location{b.locations[text]}, s.Location...)
	}
	b.Sample = append(b.Sample, s)
	return b
}

// on labels the last sample with its backend.
func (b *builder) on(backend int) *builder {
	b.Sample[len(b.Sample)-1].NumLabel = map[string][]int64{"backend": {int64(backend)}}
	return b
}

func (b *builder) untimed() Source { return Source{Name: "p", Profile: b.Profile} }

// timed gives the profile a time per row that is good to 1%.
func (b *builder) timed(ns float64) Source {
	return Source{Name: "p", Profile: b.Profile, Unit: "row", NsPerUnit: within(ns, 0.01)}
}

func within(value, fraction float64) *record.Estimate {
	return &record.Estimate{Value: value, Low: value * (1 - fraction), High: value * (1 + fraction)}
}

func significant(changes ...[]record.Change) []string {
	var names []string
	for _, list := range changes {
		for _, c := range list {
			if c.Significant {
				names = append(names, c.Name)
			}
		}
	}
	return names
}

func mentions(warnings []string, text string) bool {
	return strings.Contains(strings.Join(warnings, "\n"), text)
}
