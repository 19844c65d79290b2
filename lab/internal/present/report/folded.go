package report

import (
	"bufio"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

// writeFolded writes one line for each stack, with the profile's own weight.
// Where every sample weighs the same, that is a count of samples, so that
// whatever reads the file can still tell a change from noise.
func writeFolded(w io.Writer, _ record.Explanation, p *profile.Profile, _ Options) error {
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
	counts := record.Column(p, record.StacksType)
	var samples, weight float64
	for _, s := range p.Sample {
		if counts >= 0 {
			samples += float64(s.Value[counts])
			weight += float64(s.Value[last])
		}
	}
	if samples == 0 || weight == 0 {
		return 1
	}
	return weight / samples
}

// inFrame keeps a character from ending a frame or a line, or from steering a terminal.
func inFrame(r rune) rune {
	switch {
	case r == ';':
		return ':'
	case unicode.IsControl(r):
		return ' '
	}
	return r
}

func fold(stacks []attribute.Stack, scale float64) map[string]float64 {
	lines := map[string]float64{}
	for _, s := range stacks {
		names := make([]string, len(s.Frames))
		for i, f := range s.Frames {
			names[i] = strings.Map(inFrame, f.Name)
			if f.Category == "kernel" && !strings.HasPrefix(f.Name, "[") {
				names[i] += "_[k]" // the usual mark, as the kernel has a memcpy too
			}
		}
		lines[strings.Join(names, ";")] += s.Weight * scale
	}
	return lines
}

func rounded(v float64) string { return decimal(math.Round(v*1e6) / 1e6) }

// writeDiffFolded writes "stack base new", as flamegraph.pl reads for a
// differential graph. Both are in the diff's unit, with shares in percent.
func writeDiffFolded(w io.Writer, d profileDiff, _ Options) error {
	scale := 1.0
	if d.Unit.Quantity == record.Share {
		scale = 100
	}
	baseStacks, newStacks := d.stacksOfC()
	before := fold(baseStacks, scale)
	after := fold(newStacks, scale)
	both := maps.Clone(before)
	maps.Copy(both, after)
	out := bufio.NewWriter(w)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		// Flush reports the error
		_, _ = out.WriteString(path + " " + rounded(before[path]) + " " + rounded(after[path]) + "\n")
	}
	return out.Flush()
}
