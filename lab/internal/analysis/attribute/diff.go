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
	alike := namedAlike(base.Profile, new.Profile)
	names := matchedNames(alike)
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

	d.Total = c.total()
	d.Categories = c.changes(b.categories, n.categories, threshold(c.testable(b.categories, n.categories)))
	for i := range d.Categories {
		d.Categories[i].Category = ""
	}
	z := threshold(c.testable(b.functions, n.functions) + c.testable(b.callers, n.callers))
	d.Functions = c.changes(b.functions, n.functions, z)
	d.Callers = c.changes(b.callers, n.callers, z)
	if !alike {
		if doubted := doubtUnmatched(d.Functions) + doubtUnmatched(d.Callers); doubted > 0 {
			d.Warnings = append(d.Warnings, "the builds differ and one is stripped, so its unnamed functions cannot be "+
				"matched, and only their categories are tested: install debug symbols to compare them")
		}
	}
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
		totalsError := math.Hypot(c.levelError, relativeError(new.NsPerUnit))
		notes = append(notes, c.allowForDrift(maxDrift, totalsError, "the machine's speed in separate runs")...)
	case baseMs > 0 && newMs > 0:
		d.Unit = "cpu ms"
		c.baseTotal, c.newTotal = baseMs*c.base.all.weight, newMs*c.new.all.weight
		notes = append(notes, c.allowForDrift(math.Inf(1), 0, "the length of the recordings or the machine's speed")...)
	default:
		d.Unit = "share"
		c.baseTotal, c.newTotal = 1, 1
		c.measureScatter()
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
func (c *comparison) changes(base, new table, z float64) []record.Change {
	list := []record.Change{}
	for _, key := range union(base, new) {
		b, n := base[key], new[key]
		change := c.compare(b, n, z)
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
