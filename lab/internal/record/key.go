package record

import (
	"slices"
	"strings"
)

// Key names a result. It can be compared, and be a map's key.
type Key struct {
	Variant string
	// Build is empty in a run that has only one.
	Build string
	Point Point
}

// String is the result's name, as in "spi@new,batch=10".
func (k Key) String() string {
	name := k.Variant
	if k.Build != "" {
		name += "@" + k.Build
	}
	if k.Point != "" {
		name += "," + string(k.Point)
	}
	return name
}

// Series is the key less its point: what stays the same along a sweep.
func (k Key) Series() Key {
	k.Point = ""
	return k
}

// OnAnyBuild is the key less its build.
func (k Key) OnAnyBuild() Key {
	k.Build = ""
	return k
}

// Point identifies a place in a sweep, as in "batch=10,rows=500". It is empty
// without a sweep. It is for comparing and showing; the values are in Result.Params.
type Point string

// PointOf gives the point at which the swept parameters have those values.
func PointOf(swept []string, params map[string]string) Point {
	assignments := make([]string, len(swept))
	for i, name := range swept {
		assignments[i] = name + "=" + params[name]
	}
	return Point(strings.Join(assignments, ","))
}

// Axis is what differs between a result and its baseline.
type Axis int

// The axes.
const (
	// Variants compares each variant with the baseline variant.
	Variants Axis = iota
	// Builds compares each variant with itself on the first build.
	Builds
)

// AxisFor gives the axis of a run on that many builds.
func AxisFor(builds int) Axis {
	if builds > 1 {
		return Builds
	}
	return Variants
}

// ContrastAxis is the axis along which results are compared. It is the run's own, except that a survey's
// variants are never compared with each other.
func ContrastAxis(builds int, isSurvey bool) Axis {
	if isSurvey {
		return Builds
	}
	return AxisFor(builds)
}

// Key names a result in a run along that axis.
func (a Axis) Key(variant, build string, point Point) Key {
	if a == Variants {
		build = ""
	}
	return Key{Variant: variant, Build: build, Point: point}
}

// Group is the same for the keys of results that are compared with one baseline along that axis.
func (a Axis) Group(key Key) Key {
	if a == Builds {
		return key.OnAnyBuild()
	}
	return Key{Point: key.Point}
}

// Contrasts decides what each result is measured against. keys are in the plan's order,
// with each variant's builds side by side.
//
// Along Variants, that is the baseline variant at the same point. Along Builds, it is
// the same variant and point on the first build. Where that result was skipped, the
// first one that was not stands in for it.
func (a Axis) Contrasts(keys []Key, baseline string) []Contrast {
	bases := map[Key]Key{}
	for _, key := range keys {
		base, found := bases[a.Group(key)]
		if !found || key.Variant == baseline && base.Variant != baseline {
			bases[a.Group(key)] = key
		}
	}
	var contrasts []Contrast
	for _, key := range keys {
		if base := bases[a.Group(key)]; base != key {
			contrasts = append(contrasts, Contrast{Base: base, New: key})
		}
	}
	return contrasts
}

// Contrast is one question: how does New differ from Base? Each is saved as the baseline of its new result.
type Contrast struct{ Base, New Key }

// Axis says what differs between the two.
func (c Contrast) Axis() Axis {
	if c.Base.Build != c.New.Build {
		return Builds
	}
	return Variants
}

// Axis is that of all the run's contrasts.
func (r *Run) Axis() Axis { return AxisFor(len(r.Servers)) }

// KeyOf gives the key of one of the run's results.
func (r *Run) KeyOf(result *Result) Key {
	return r.Axis().Key(result.Variant, result.Server, PointOf(r.Swept, result.Params))
}

// KeyOfSkipped gives the key that a skipped variant would have had, at no point.
func (r *Run) KeyOfSkipped(skip Skipped) Key { return r.Axis().Key(skip.Variant, skip.Server, "") }

// Keys lists the keys of the results, in order.
func (r *Run) Keys() []Key {
	keys := make([]Key, len(r.Results))
	for i := range r.Results {
		keys[i] = r.KeyOf(&r.Results[i])
	}
	return keys
}

// Sides returns the two results of one of the run's contrasts.
func (r *Run) Sides(c Contrast) (base, new *Result) {
	return r.Result(c.Base.String()), r.Result(c.New.String())
}

// IsBaseline reports whether another of the run's results is measured against that one.
func (r *Run) IsBaseline(result *Result) bool {
	isAgainstIt := func(other Result) bool { return other.Baseline == result.Name }
	return result.Baseline == "" && slices.ContainsFunc(r.Results, isAgainstIt)
}

// Contrasts lists the saved contrasts, in the order of their new results.
func (r *Run) Contrasts() []Contrast {
	var contrasts []Contrast
	for i := range r.Results {
		result := &r.Results[i]
		if base := r.Result(result.Baseline); base != nil {
			contrasts = append(contrasts, Contrast{Base: r.KeyOf(base), New: r.KeyOf(result)})
		}
	}
	return contrasts
}
