package report

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

func writeProfile(w io.Writer, _ record.Explanation, p *profile.Profile, _ Options) error {
	return p.Write(w)
}

// stacks returns those of the two profiles, weighted in the diff's unit.
func (d profileDiff) stacks() (before, after []attribute.Stack) {
	both := attribute.MatchedStacks(d.Unit.Clock(), d.base, d.next)
	return attribute.Scaled(both[0], d.Total.Base), attribute.Scaled(both[1], d.Total.New)
}

// stacksOfC leaves out the SQL, whose differences would keep the same C apart.
func (d profileDiff) stacksOfC() (before, after []attribute.Stack) {
	before, after = d.stacks()
	return attribute.WithoutSQL(before), attribute.WithoutSQL(after)
}

// writeDiffProfile writes new minus base, as `pprof -diff_base -proto` does:
// the base's samples are negative, and labelled so that pprof gives
// percentages of the base. Values are integers, so a time per unit is given
// for a million units: pprof's "41ms" is 41 ns per row.
func writeDiffProfile(w io.Writer, d profileDiff, _ Options) error {
	builder := record.NewProfileBuilder()
	out := builder.Profile
	out.SampleType = []*profile.ValueType{millionthsOf(d.Unit)}
	out.Comments = []string{d.New + " minus " + d.Base}
	add := func(stacks []attribute.Stack, sign float64, label map[string][]string) {
		for _, s := range stacks {
			sample := &profile.Sample{Value: []int64{int64(math.Round(sign * s.Weight * 1e6))}, Label: label}
			for _, f := range slices.Backward(s.Frames) {
				sample.Location = append(sample.Location, builder.Location(record.Site{Name: f.Name}))
			}
			out.Sample = append(out.Sample, sample)
		}
	}
	before, after := d.stacksOfC()
	add(after, 1, nil)
	add(before, -1, map[string][]string{"pprof::base": {"true"}})
	return out.Write(w)
}

// millionthsOf is the sample type of figures in that unit, multiplied by a million.
func millionthsOf(unit record.Unit) *profile.ValueType {
	switch unit.Quantity {
	case record.TimePerUnit:
		return &profile.ValueType{
			Type: "time_per_million_" + strings.ReplaceAll(unit.Per, " ", "_"), Unit: "nanoseconds",
		}
	case record.CPUPerUnit:
		return &profile.ValueType{
			Type: "cpu_per_million_" + strings.ReplaceAll(unit.Per, " ", "_"), Unit: "nanoseconds",
		}
	case record.WallTime:
		return &profile.ValueType{Type: record.WallType, Unit: "nanoseconds"}
	case record.CPUTime:
		return &profile.ValueType{Type: record.CPUType, Unit: "nanoseconds"}
	}
	return &profile.ValueType{Type: "share", Unit: "ppm"}
}
