package attribute

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// Diff returns how new differs from base. ratio is new's time over base's
// when they were timed in the same rounds, and otherwise nil.
func Diff(base, new Side, ratio *record.Estimate) record.Diff {
	names := matchedNames(sameBuilds(base.Profile, new.Profile))
	b, n := newTally(base.Profile, names), newTally(new.Profile, names)
	d := record.Diff{Base: base.Name, New: new.Name, Tested: b.samples > 0 && n.samples > 0, Warnings: []string{}}
	for _, w := range warnings(base.Profile, b) {
		d.Warnings = append(d.Warnings, base.Name+": "+w)
	}
	for _, w := range warnings(new.Profile, n) {
		d.Warnings = append(d.Warnings, new.Name+": "+w)
	}

	c := &comparison{base: newNoise(b), new: newNoise(n), tested: d.Tested, drift: 1}
	d.Warnings = append(d.Warnings, c.chooseUnit(&d, base, new, ratio)...)
	if !d.Tested {
		d.Warnings = append(d.Warnings, "sample counts are unknown, so no change can be told from noise")
	}
	if !sameBuilds(base.Profile, new.Profile) && b.all.inferred+n.all.inferred > 0 {
		d.Warnings = append(d.Warnings, "the builds differ and one is stripped, so unnamed functions cannot be "+
			"matched one to one: trust categories over functions, or install debug symbols")
	}

	c.setThreshold(1 + len(union(b.categories, n.categories)) + len(union(b.functions, n.functions)) + len(union(b.callers, n.callers)))
	d.Total = c.total()
	d.Categories = c.changes(b.categories, n.categories)
	for i := range d.Categories {
		d.Categories[i].Category = ""
	}
	d.Functions = c.changes(b.functions, n.functions)
	d.Callers = c.changes(b.callers, n.callers)
	return d
}

// chooseUnit takes the most absolute unit that both sides support, and
// returns what the reader should know about it.
func (c *comparison) chooseUnit(d *record.Diff, base, new Side, ratio *record.Estimate) (notes []string) {
	timed := base.NsPerUnit != nil && new.NsPerUnit != nil && base.NsPerUnit.Value > 0 && new.NsPerUnit.Value > 0
	if timed && base.Unit != new.Unit {
		timed = false
		notes = append(notes, fmt.Sprintf("one side is timed per %s and the other per %s, so times are not compared", base.Unit, new.Unit))
	}
	baseMs, newMs := milliseconds(base.Profile), milliseconds(new.Profile)
	switch {
	case timed:
		d.Unit = "ns/" + cmp.Or(base.Unit, "unit")
		c.baseTotal, c.newTotal = base.NsPerUnit.Value, new.NsPerUnit.Value
		c.levelError = relativeError(base.NsPerUnit)
		if ratio != nil && ratio.Value > 0 {
			c.usePairing(ratio)
			return notes
		}
		c.estimateDrift(maxDrift)
		if math.Abs(math.Log(c.drift)) > notableDrift {
			notes = append(notes, fmt.Sprintf("the sides were not timed together, and the functions they share moved by %+.0f%% "+
				"as one, which may be the machine's speed: only changes beyond that count; "+
				"time both in one run of splab compare to settle it", 100*(c.drift-1)))
		}
	// Equal totals say nothing in splab's own profiles, which run for a set time.
	case baseMs > 0 && newMs > 0 && base.NsPerUnit == nil && new.NsPerUnit == nil:
		d.Unit = "cpu ms"
		c.baseTotal, c.newTotal = baseMs*c.base.all.weight, newMs*c.new.all.weight
		c.estimateDrift(math.Inf(1))
		if math.Abs(math.Log(c.drift)) > notableDrift {
			notes = append(notes, fmt.Sprintf("the functions that both profiles share moved by %+.0f%% as one, which may be "+
				"the length of the recording or the machine's speed: only changes beyond that count", 100*(c.drift-1)))
		}
	default:
		d.Unit = "share"
		c.baseTotal, c.newTotal, c.shares = 1, 1, true
		c.estimateDrift(1)
		notes = append(notes, "these are shares, not times: when one function shrinks, the others' shares grow")
		if a, b := event(base.Profile), event(new.Profile); a != "" && b != "" && a != b {
			notes = append(notes, fmt.Sprintf("the profiles count different events, %s and %s", a, b))
		}
	}
	return notes
}

// milliseconds returns the CPU time in one unit of weight, or 0 when weights are not time.
func milliseconds(p *profile.Profile) float64 {
	if p == nil || len(p.SampleType) == 0 {
		return 0
	}
	units := map[string]float64{"nanoseconds": 1e-6, "microseconds": 1e-3, "milliseconds": 1, "seconds": 1e3}
	if last := p.SampleType[len(p.SampleType)-1]; last.Type == "cpu" {
		return units[last.Unit]
	}
	return 0
}

// changes compares two tables row by row, largest change first.
func (c *comparison) changes(base, new table) []record.Change {
	list := []record.Change{}
	for _, key := range union(base, new) {
		b, n := base[key], new[key]
		change := c.compare(b, n)
		larger := n
		if n == nil || b != nil && change.Base > change.New {
			larger = b
		}
		change.Name, change.Category = larger.name, larger.category()
		list = append(list, change)
	}
	slices.SortStableFunc(list, func(a, b record.Change) int {
		return cmp.Compare(math.Abs(b.Delta.Value), math.Abs(a.Delta.Value))
	})
	return list
}

// union returns the keys of both tables, in a fixed order.
func union(a, b table) []rowKey {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both.ranked()
}

// matchedNames names functions so that both sides agree. An address means
// nothing in another build, so there nameless functions merge by their hint.
func matchedNames(sameBuild bool) naming {
	merged := map[*function]string{}
	return func(f *function) (string, string) {
		if !sameBuild {
			name, seen := merged[f]
			if !seen {
				if m := nameless.FindStringSubmatch(f.name); m != nil && m[2] != "" {
					name = "unnamed near " + m[2] + "?"
				} else if m != nil {
					name = "unnamed in " + m[1]
				}
				merged[f] = name
			}
			if name != "" {
				return name, name
			}
		}
		return f.identity, f.portable
	}
}

// sameBuilds reports whether the modules that both profiles have are the same files.
func sameBuilds(a, b *profile.Profile) bool {
	if a == nil || b == nil {
		return true
	}
	ids := map[string]string{}
	for _, m := range a.Mapping {
		if m.BuildID != "" {
			ids[moduleName(m.File)] = m.BuildID
		}
	}
	return !slices.ContainsFunc(b.Mapping, func(m *profile.Mapping) bool {
		id, shared := ids[moduleName(m.File)]
		return shared && m.BuildID != "" && id != m.BuildID
	})
}
