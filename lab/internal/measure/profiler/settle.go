package profiler

import (
	"path"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

// settle does what needs the functions' names. It takes the probe out of the stacks, and moves
// some to a place that no hook marks.
func (t *placeTree) settle(p *profile.Profile) {
	parsing := map[int]int{}
	p.Sample = slices.DeleteFunc(p.Sample, t.isOverhead)
	for _, s := range p.Sample {
		if label := s.NumLabel[record.PlaceLabel]; len(label) > 0 {
			s.NumLabel[record.PlaceLabel] = []int64{int64(t.refine(int(label[0]), s.Location, parsing))}
		}
		s.Location = withoutProbe(s.Location)
	}
}

// The probe's names for its functions; extension/probe/src/places/places.h has the rule.
const (
	passesOn = "through_"
	// callsFunction is called by a definerHook that would not be there without the probe.
	callsFunction = "through_function"
	definerHook   = "fmgr_security_definer"
)

// nameOf is that of the function that was compiled, into which others may have been inlined.
func nameOf(l *profile.Location) string {
	if len(l.Line) == 0 {
		return ""
	}
	name, _, _ := strings.Cut(record.Symbol(l.Line[len(l.Line)-1].Function.Name).Bare(), ".")
	return name
}

// inModule reports whether l is in a file whose name begins so.
func inModule(l *profile.Location, prefix string) bool {
	return l.Mapping != nil && strings.HasPrefix(path.Base(l.Mapping.File), prefix)
}

func inProbe(l *profile.Location) bool { return inModule(l, build.Probe+".") }

// inCompiler is false for the code that JIT has made, which is in no file.
func inCompiler(l *profile.Location) bool {
	return strings.HasPrefix(nameOf(l), "llvm_") || inModule(l, "libLLVM")
}

func isUserCode(l *profile.Location) bool {
	return nameOf(l) != record.Waiting && (l.Mapping == nil || l.Mapping.File != record.KernelFile)
}

// isOverhead reports whether a stack is in work that only the probe asked for.
func (t *placeTree) isOverhead(s *profile.Sample) bool {
	leaf := slices.IndexFunc(s.Location, isUserCode)
	for i, l := range s.Location {
		switch {
		case inProbe(l):
			return i == leaf || !strings.HasPrefix(nameOf(l), passesOn)
		case nameOf(l) == definerHook && !t.definer && len(t.places) > 1:
			return true
		}
	}
	return false
}

func withoutProbe(stack []*profile.Location) []*profile.Location {
	var kept []*profile.Location
	for i, l := range stack {
		forProbe := i > 0 && inProbe(stack[i-1]) && nameOf(stack[i-1]) == callsFunction
		if !inProbe(l) && (!forProbe || nameOf(l) != definerHook) {
			kept = append(kept, l)
		}
	}
	return kept
}

// Exported functions, so that a stripped build has them.
var (
	parsers = []string{
		"raw_parser", "pg_parse_query", "parse_analyze", "pg_analyze_and_rewrite", "pg_rewrite_query",
		"transformTopLevelStmt", "QueryRewrite",
	}
	multiExecs = []string{"MultiExec", "index_getbitmap"}
)

// refine looks at the frames that were called since the last hook. parsing remembers t.parsing.
func (t *placeTree) refine(id int, stack []*profile.Location, parsing map[int]int) int {
	if hook := slices.IndexFunc(stack, inProbe); hook >= 0 {
		stack = stack[:hook]
	}
	under := func(prefixes []string) bool {
		return slices.ContainsFunc(stack, func(l *profile.Location) bool {
			name := nameOf(l)
			return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
		})
	}
	if slices.ContainsFunc(stack, inCompiler) {
		return t.compiling(id)
	}
	if child, has := t.multiExec[id]; has && under(multiExecs) {
		return child
	}
	if t.places[id].Kind == record.InPlanning || !under(parsers) {
		return id
	}
	if _, known := parsing[id]; !known {
		parsing[id] = t.parsing(id)
	}
	return parsing[id]
}
