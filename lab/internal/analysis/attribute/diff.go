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

// Diff returns how new differs from base. ratio is new's time over base's when they
// were timed in the same rounds, and otherwise nil.
func Diff(base, new Source, ratio *record.Estimate) record.Diff {
	return DiffBy(base, new, ratio, record.View{})
}

// DiffBy also gives the rows of a view, unless that is zero.
func DiffBy(base, new Source, ratio *record.Estimate, view record.View) record.Diff {
	unit, diagnostics := chooseUnit(base, new)
	if unit.Quantity == record.CPUPerUnit {
		base, new, ratio = inCPUTime(base, new, ratio)
	}
	names := newMatcher(base.Profile, new.Profile)
	b := newTotals(base.Profile, unit.Clock(), names.of, usualLabels)
	n := newTotals(new.Profile, unit.Clock(), names.of, usualLabels)
	c := &comparison{base: newNoise(b), new: newNoise(n), tested: b.stacks > 0 && n.stacks > 0, drift: 1}
	diagnostics = slices.Concat(named(base, diagnose(base.Profile, b)), named(new, diagnose(new.Profile, n)),
		diagnostics,
		c.setTotals(unit, base, new, ratio))
	if !c.tested {
		diagnostics = append(diagnostics, record.Diagnostic{
			Code: record.Untested,
			Text: "the numbers of stacks are unknown, so no change can be told from noise",
		})
	}

	z := threshold(c.testable(ByFunction) + c.testable(ByCaller))
	d := record.Diff{
		Base:       base.Name,
		New:        new.Name,
		Unit:       unit,
		Tested:     c.tested,
		Total:      c.total(),
		Categories: c.changes(ByCategory, threshold(c.testable(ByCategory))),
		Functions:  c.changes(ByFunction, z),
		Callers:    c.changes(ByCaller, z),
	}
	diagnostics = append(diagnostics, names.doubtUnmatched(d)...)
	diagnostics = append(diagnostics, doubtUnlisted(d)...)
	d.Doubts = record.NewDoubts(diagnostics...)
	d.Causes = c.causes(d.Total, names.of)
	d.Hotspot = c.hotspot(d.Total, base, new)
	if view.By != "" {
		c.diff(&d, base, new, names.of, view)
	}
	return d
}

// named says which of two profiles some doubts are about.
func named(source Source, found []record.Diagnostic) []record.Diagnostic {
	for i := range found {
		found[i].Text = source.Name + ": " + found[i].Text
	}
	return found
}

// notableWaiting is the share of a recording's wall time that CPU time must not leave out.
const notableWaiting = 0.05

// chooseUnit takes the most telling unit that both sides support, and says how they are unlike.
func chooseUnit(base, new Source) (record.Unit, []record.Diagnostic) {
	var diagnostics []record.Diagnostic
	unlike := func(format string, args ...any) {
		diagnostics = append(diagnostics, record.Diagnostic{
			Code: record.UnlikeProfiles, Text: fmt.Sprintf(format, args...),
		})
	}
	timed := base.isTimed() && new.isTimed()
	if timed && base.Unit != new.Unit {
		unlike("one side is timed per %s and the other per %s, so times are not compared",
			base.Unit, new.Unit)
	}
	b := base.Profile
	n := new.Profile
	unit := record.Unit{Quantity: record.Share}
	switch {
	case timed && base.Unit == new.Unit:
		unit = record.NsPer(base.Unit)
		if needsCPUTime(base, new) {
			unit.Quantity = record.CPUPerUnit
		}
	case record.HasBothClocks(b) && record.HasBothClocks(n) && !base.isParallel() && !new.isParallel() &&
		max(waitingShare(b), waitingShare(n)) >= notableWaiting:
		unit.Quantity = record.WallTime
	case milliseconds(b, record.CPU) > 0 && milliseconds(n, record.CPU) > 0:
		unit.Quantity = record.CPUTime
	}

	// The files' own names for their events tell more than their weights' do:
	// cpu-clock:u leaves out the kernel, for one.
	baseEvent := record.EventOf(b)
	newEvent := record.EventOf(n)
	if (baseEvent == "" || newEvent == "") && unit.Quantity == record.Share {
		baseEvent = weightName(b)
		newEvent = weightName(n)
	}
	if baseEvent != "" && newEvent != "" && baseEvent != newEvent {
		unlike("the profiles count different events, %s and %s", baseEvent, newEvent)
	}
	return unit, diagnostics
}

// waitingShare is the part of a profile's wall time that used no CPU.
func waitingShare(p *profile.Profile) float64 {
	wallColumn := record.Wall.Column(p)
	cpuColumn := record.CPU.Column(p)
	var wall, waited float64
	for _, s := range p.Sample {
		onWall := float64(s.Value[wallColumn])
		wall += onWall
		waited += max(0, onWall-float64(s.Value[cpuColumn]))
	}
	return waited / max(wall, 1)
}

var millisecondsIn = map[string]float64{
	"nanoseconds": 1e-6, "microseconds": 1e-3, "milliseconds": 1, "seconds": 1e3,
}

// milliseconds returns the time in one unit of weight, or 0 when weights are not time on that clock.
func milliseconds(p *profile.Profile, clock record.Clock) float64 {
	if len(p.SampleType) == 0 {
		return 0
	}
	weight := p.SampleType[clock.Column(p)]
	if clock == record.CPU && weight.Type != record.CPUType {
		return 0
	}
	return millisecondsIn[weight.Unit]
}

// setTotals gives the comparison its totals in that unit, and the errors that all
// rows share. It returns what the reader should know about them.
func (c *comparison) setTotals(
	unit record.Unit, base, new Source, ratio *record.Estimate,
) []record.Diagnostic {
	switch unit.Quantity {
	case record.TimePerUnit, record.CPUPerUnit:
		c.baseTotal = base.NsPerUnit.Value
		c.levelError = relativeError(base.NsPerUnit)
		if ratio != nil && ratio.Value > 0 {
			c.usePairing(ratio)
			return nil
		}
		c.newTotal = new.NsPerUnit.Value
		totalsError := math.Hypot(c.levelError, relativeError(new.NsPerUnit))
		return c.allowForDrift(maxDrift, totalsError, "the machine's speed in separate runs")
	case record.CPUTime, record.WallTime:
		c.baseTotal = milliseconds(base.Profile, unit.Clock()) * c.base.all.weight
		c.newTotal = milliseconds(new.Profile, unit.Clock()) * c.new.all.weight
		return c.allowForDrift(math.Inf(1), 0, "the length of the recordings or the machine's speed")
	}
	c.baseTotal = 1
	c.newTotal = 1
	c.measureScatter()
	return []record.Diagnostic{{
		Code: record.OnlyShares,
		Text: "these are shares, not times: when one function shrinks, the others' shares grow",
	}}
}

// changes compares the two sides by one label, largest change first.
func (c *comparison) changes(by Label, z float64) []record.Change {
	list := []record.Change{}
	for _, key := range c.keys(by) {
		b := c.base.by[by][key]
		n := c.new.by[by][key]
		change := c.compare(b, n, z)
		larger := n
		if n == nil || b != nil && change.Base > change.New {
			larger = b
		}
		change.Name = larger.name
		change.CalledBy = larger.mainCaller()
		if by != ByCategory {
			change.Category = larger.category()
		}
		list = append(list, change)
	}
	slices.SortStableFunc(list, func(a, b record.Change) int {
		return cmp.Compare(math.Abs(b.Delta.Value), math.Abs(a.Delta.Value))
	})
	return list
}

// keys returns those of both sides' rows by a label, in a fixed order.
func (c *comparison) keys(by Label) []rowKey { return c.rows(by).ranked() }

// rows has both sides' rows by a label. Of a row that both have, it has the new side's.
func (c *comparison) rows(by Label) table {
	both := maps.Clone(c.base.by[by])
	maps.Copy(both, c.new.by[by])
	return both
}
