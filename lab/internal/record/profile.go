package record

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/google/pprof/profile"
)

// pprof's Profile is the only type for a profile. This file holds what splab adds
// to it: two clocks, and notes among the comments.

// Clock is a way to weigh a profile's stacks.
//
// The two differ by more than waiting. CPU time can be spent by any number of processes
// at once, so only wall time adds up to the time of a sample. With parallel workers, a
// stack's wall time is its part of the time of all processes, scaled down to that.
type Clock int

// The clocks.
const (
	Wall Clock = iota
	CPU
)

// The names of sample types.
const (
	StacksType = "samples" // pprof's usual name for the number of times that a stack was seen
	CPUType    = "cpu"
	WallType   = "wall"
)

// BackendLabel is the numeric label that tells a profile's backends apart.
const BackendLabel = "backend"

// BothClocks gives the sample types of splab's own recordings.
func BothClocks() []*profile.ValueType {
	return []*profile.ValueType{
		{Type: StacksType, Unit: "count"},
		{Type: CPUType, Unit: "nanoseconds"},
		{Type: WallType, Unit: "nanoseconds"},
	}
}

// HasBothClocks reports whether p has the sample types of BothClocks.
func HasBothClocks(p *profile.Profile) bool {
	return Column(p, StacksType) == 0 && Column(p, CPUType) == 1 && Column(p, WallType) == 2 &&
		len(p.SampleType) == 3
}

// Column is the index of a sample type among each sample's values, or -1.
func Column(p *profile.Profile, sampleType string) int {
	return slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == sampleType })
}

// Column is the index of the values that weigh p by this clock. Other tools'
// profiles have one weight, their last, which then serves for both clocks.
func (c Clock) Column(p *profile.Profile) int {
	if c == CPU && HasBothClocks(p) {
		return Column(p, CPUType)
	}
	return len(p.SampleType) - 1
}

// The beginnings of splab's comments.
const (
	samplerComment    = "sampler: "
	eventComment      = "event: "
	diagnosticComment = "diagnostic: " // followed by JSON
	warningComment    = "warning: "    // followed by a sentence; only read
)

func comments(p *profile.Profile, prefix string) []string {
	var found []string
	for _, comment := range p.Comments {
		if rest, ok := strings.CutPrefix(comment, prefix); ok {
			found = append(found, rest)
		}
	}
	return found
}

func addComment(p *profile.Profile, comment string) {
	if !slices.Contains(p.Comments, comment) {
		p.Comments = append(p.Comments, comment)
	}
}

// addJSONComment takes a value of this package's own types, which always have a JSON form.
func addJSONComment[T any](p *profile.Profile, prefix string, value T) {
	text, _ := json.Marshal(value)
	p.Comments = append(p.Comments, prefix+string(text))
}

// NoteSampler marks p as a recording of splab's own.
func NoteSampler(p *profile.Profile, sampler string) { addComment(p, samplerComment+sampler) }

// IsOwnRecording reports whether NoteSampler has marked p.
func IsOwnRecording(p *profile.Profile) bool { return comments(p, samplerComment) != nil }

// NoteEvent keeps the name of the event that p was read for, such as "cpu-clock:u".
func NoteEvent(p *profile.Profile, event string) { addComment(p, eventComment+event) }

// EventOf returns what NoteEvent kept, or "".
func EventOf(p *profile.Profile) string { return append(comments(p, eventComment), "")[0] }

// Warn keeps a diagnostic with the profile, so that it is saved and exported with it.
func Warn(p *profile.Profile, d Diagnostic) {
	text, _ := json.Marshal(d) // strings and a bool cannot fail
	addComment(p, diagnosticComment+string(text))
}

// DiagnosticsOf returns what Warn kept.
func DiagnosticsOf(p *profile.Profile) []Diagnostic {
	found := unclassified(comments(p, warningComment))
	for _, text := range comments(p, diagnosticComment) {
		var d Diagnostic
		// One that does not read, or that could steer a terminal, is another program's.
		if json.Unmarshal([]byte(text), &d) == nil && !strings.ContainsFunc(d.String(), steersTerminal) {
			found = append(found, d)
		}
	}
	return found
}

func steersTerminal(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// UpgradeProfile gives both clocks to a recording that splab saved with one. There
// the type "cpu" holds wall time, and a stack that waited ends in Waiting.
func UpgradeProfile(p *profile.Profile) {
	if !IsOwnRecording(p) || len(p.SampleType) != 2 || Column(p, CPUType) != 1 {
		return
	}
	p.SampleType = BothClocks()
	for _, s := range p.Sample {
		s.Value = Weigh(s.Location, s.Value[0], s.Value[1])
	}
}

// Weigh gives the values, as BothClocks orders them, of a stack that was seen so
// often in the backend that the client waits for.
func Weigh(stack []*profile.Location, seen, wallNs int64) []int64 {
	waits := func(line profile.Line) bool { return line.Function.Name == Waiting }
	if len(stack) > 0 && slices.ContainsFunc(stack[0].Line, waits) {
		return []int64{seen, 0, wallNs}
	}
	return []int64{seen, wallNs, wallNs}
}
