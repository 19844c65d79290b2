package report

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

var errNoProfile = errors.New("there is no profile to export")

func writeProfile(w io.Writer, p *profile.Profile) error {
	if p == nil {
		return errNoProfile
	}
	return p.Write(w)
}

// writeFolded writes one line for each stack, with the profile's own weight.
// Where every sample weighs the same, that is a count of samples, so that
// whatever reads the file can still tell a change from noise.
func writeFolded(w io.Writer, p *profile.Profile) error {
	if p == nil {
		return errNoProfile
	}
	lines := fold(attribute.Stacks(p), 1/foldedUnit(p))
	out := bufio.NewWriter(w)
	for _, path := range slices.Sorted(maps.Keys(lines)) {
		_, _ = out.WriteString(path + " " + rounded(lines[path]) + "\n") // Flush reports the error
	}
	return out.Flush()
}

// foldedUnit is the weight that a folded line writes as 1.
func foldedUnit(p *profile.Profile) float64 {
	last := len(p.SampleType) - 1
	if last < 0 {
		return 1
	}
	switch p.SampleType[last].Unit {
	case "ppm":
		return 1e4 // percent
	case "micro":
		return 1e6
	}
	counts := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == "samples" })
	var samples, weight float64
	for _, s := range p.Sample {
		if counts >= 0 {
			samples, weight = samples+float64(s.Value[counts]), weight+float64(s.Value[last])
		}
	}
	if samples == 0 || weight == 0 {
		return 1
	}
	return weight / samples
}

var separators = strings.NewReplacer(";", ":", "\n", " ", "\r", " ")

func fold(stacks []attribute.Stack, scale float64) map[string]float64 {
	lines := map[string]float64{}
	for _, s := range stacks {
		names := make([]string, len(s.Frames))
		for i, f := range s.Frames {
			names[i] = separators.Replace(f.Name)
			if f.Category == "kernel" && !strings.HasPrefix(f.Name, "[") {
				names[i] += "_[k]" // the usual mark, as the kernel has a memcpy too
			}
		}
		if len(names) == 0 {
			names = []string{"[unknown]"}
		}
		lines[strings.Join(names, ";")] += s.Weight * scale
	}
	return lines
}

func rounded(v float64) string { return decimal(math.Round(v*1e6) / 1e6) }

// sides returns the stacks of a diff's two profiles, weighted in its unit.
func sides(d record.Diff, base, next *profile.Profile) (before, after []attribute.Stack) {
	both := attribute.MatchedStacks(base, next)
	return scaled(both[0], d.Total.Base), scaled(both[1], d.Total.New)
}

// scaled changes the weights of stacks so that they add up to total.
func scaled(stacks []attribute.Stack, total float64) []attribute.Stack {
	sum := 0.0
	for _, s := range stacks {
		sum += s.Weight
	}
	for i := range stacks {
		stacks[i].Weight *= total / sum
	}
	return stacks
}

// writeDiffFolded writes "stack base new", as flamegraph.pl reads for a
// differential graph. Both are in the diff's unit, with shares in percent.
func writeDiffFolded(w io.Writer, d record.Diff, base, next *profile.Profile) error {
	if base == nil || next == nil {
		return errNoProfile
	}
	scale := 1.0
	if d.Unit == "share" {
		scale = 100
	}
	baseStacks, newStacks := sides(d, base, next)
	before, after := fold(baseStacks, scale), fold(newStacks, scale)
	both := maps.Clone(before)
	maps.Copy(both, after)
	out := bufio.NewWriter(w)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		_, _ = out.WriteString(path + " " + rounded(before[path]) + " " + rounded(after[path]) + "\n") // Flush reports the error
	}
	return out.Flush()
}

// writeDiffProfile writes new minus base, as `pprof -diff_base -proto` does:
// the base's samples are negative, and labelled so that pprof gives
// percentages of the base. Values are integers, so a time per unit is given
// for a million units: pprof's "41ms" is 41 ns a row.
func writeDiffProfile(w io.Writer, d record.Diff, base, next *profile.Profile) error {
	if base == nil || next == nil {
		return errNoProfile
	}
	kind := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	if unit, ok := strings.CutPrefix(d.Unit, "ns/"); ok {
		kind.Type = "time_per_million_" + strings.ReplaceAll(unit, " ", "_")
	} else if d.Unit == "share" {
		kind = &profile.ValueType{Type: "share", Unit: "ppm"}
	}
	out := &profile.Profile{
		SampleType: []*profile.ValueType{kind},
		Comments:   []string{d.New + " minus " + d.Base},
	}
	locations := map[string]*profile.Location{}
	add := func(stacks []attribute.Stack, sign float64, label map[string][]string) {
		for _, s := range stacks {
			sample := &profile.Sample{Value: []int64{int64(math.Round(sign * s.Weight * 1e6))}, Label: label}
			for _, f := range slices.Backward(s.Frames) {
				if locations[f.Name] == nil {
					id := uint64(len(locations) + 1)
					function := &profile.Function{ID: id, Name: f.Name, SystemName: f.Name}
					locations[f.Name] = &profile.Location{ID: id, Line: []profile.Line{{Function: function}}}
					out.Function, out.Location = append(out.Function, function), append(out.Location, locations[f.Name])
				}
				sample.Location = append(sample.Location, locations[f.Name])
			}
			out.Sample = append(out.Sample, sample)
		}
	}
	before, after := sides(d, base, next)
	add(after, 1, nil)
	add(before, -1, map[string][]string{"pprof::base": {"true"}})
	if err := out.CheckValid(); err != nil {
		return err
	}
	return out.Write(w)
}
