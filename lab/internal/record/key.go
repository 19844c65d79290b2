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
	// Points compares a lone variant with itself at the first value of the first swept parameter.
	Points
)

// AxisFor gives the axis of a run on that many builds, which decides how its results are named.
func AxisFor(builds int) Axis {
	if builds > 1 {
		return Builds
	}
	return Variants
}

// ContrastAxis is the axis along which results are compared. It is the run's own, except that a survey's
// variants are never compared with each other, and that a lone variant has only its points to compare.
// A variant that was skipped still counts.
func ContrastAxis(builds, variants int, isSurvey bool) Axis {
	switch {
	case isSurvey:
		return Builds
	case builds == 1 && variants == 1:
		return Points
	}
	return AxisFor(builds)
}

// Key names a result in a run along that axis.
func (a Axis) Key(variant, build string, point Point) Key {
	if a != Builds {
		build = ""
	}
	return Key{Variant: variant, Build: build, Point: point}
}

// Grouping says which results are compared with each other.
type Grouping struct {
	Axis Axis
	// Swept lists the parameters that make up a Point.
	Swept []string
}

// Group is the same for the keys of results that are compared with one baseline.
func (g Grouping) Group(key Key) Key {
	switch {
	case g.Axis == Builds:
		return key.OnAnyBuild()
	case g.Axis == Variants:
		return Key{Point: key.Point}
	case len(g.Swept) > 1:
		_, afterFirst, _ := strings.Cut(string(key.Point), ","+g.Swept[1]+"=")
		return Key{Point: Point(afterFirst)}
	}
	return Key{}
}

// Contrasts decides what each result is measured against. keys are in the plan's order,
// with each variant's builds side by side.
//
// Along Variants, that is the baseline variant at the same point. Along Builds, it is
// the same variant and point on the first build. Where that result was skipped, the
// first one that was not stands in for it. Along Points, it is the first point that has the same
// values of all swept parameters but the first.
func (g Grouping) Contrasts(keys []Key, baseline string) []Contrast {
	bases := map[Key]Key{}
	for _, key := range keys {
		base, found := bases[g.Group(key)]
		if !found || key.Variant == baseline && base.Variant != baseline {
			bases[g.Group(key)] = key
		}
	}
	var contrasts []Contrast
	for _, key := range keys {
		if base := bases[g.Group(key)]; base != key {
			contrasts = append(contrasts, Contrast{Base: base, New: key})
		}
	}
	return contrasts
}

// Contrast is one question: how does New differ from Base? Each is saved as the baseline of its new result.
type Contrast struct{ Base, New Key }

// Axis says what differs between the two.
func (c Contrast) Axis() Axis {
	switch {
	case c.Base.Build != c.New.Build:
		return Builds
	case c.Base.Point != c.New.Point:
		return Points
	}
	return Variants
}

// Axis is Builds if the run has several, and else Variants, even if the run compares points.
func (r *Run) Axis() Axis { return AxisFor(len(r.Servers)) }

// ComparesPoints reports whether the run's contrasts are between the points of a sweep.
func (r *Run) ComparesPoints() bool {
	i := slices.IndexFunc(r.Results, func(result Result) bool { return result.Baseline != "" })
	if i < 0 {
		return false
	}
	base := r.Result(r.Results[i].Baseline)
	return base != nil && Contrast{Base: r.KeyOf(base), New: r.KeyOf(&r.Results[i])}.Axis() == Points
}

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
