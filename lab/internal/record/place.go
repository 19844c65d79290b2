package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// Place is somewhere in the user's SQL, as reached from the place above it.
type Place struct {
	Kind PlaceKind `json:"kind,omitempty"`
	// Parent indexes the same list, in which it comes earlier.
	Parent int `json:"parent,omitempty"`
	// Name is a statement's SQL, a node's type, or the function of a function or a line. A function's
	// name has its schema or its argument types only if the profile has another function of that name.
	Name string `json:"name,omitempty"`
	// Signature is a function's, as "public.fmt(integer)", which to_regprocedure accepts.
	// A DO block has none.
	Signature string `json:"signature,omitempty"`
	// Number is a line's, counted as in PL/pgSQL's errors, or a node's within its plan.
	Number int `json:"number,omitempty"`
	// Text has the statements that begin on a line, whole and on one line. Of a statement that holds
	// others, such as a loop, it has only the heading.
	Text string `json:"text,omitempty"`
	// File and FileLine say where the user wrote a function, a line or a timed statement, if that is known.
	// Any other place has those of the place above it.
	File     string `json:"file,omitempty"`
	FileLine int    `json:"file_line,omitempty"`
	Relation string `json:"relation,omitempty"`
	Index    string `json:"index,omitempty"`
	// Calls are those of one sample, in all its processes. A node has none.
	Calls float64 `json:"calls,omitempty"`
}

// PlaceKind is what a Place is. The first place of a list, outside any statement, has none.
type PlaceKind string

// The kinds. Parsing, planning and compiling are below their statement, if it is known which that is.
const (
	InStatement PlaceKind = "statement"
	InParsing   PlaceKind = "parsing"
	InPlanning  PlaceKind = "planning"
	InCompiling PlaceKind = "compiling" // by JIT
	InNode      PlaceKind = "node"
	InFunction  PlaceKind = "function"
	InLine      PlaceKind = "line"
)

// DoBlock is the name of the function that a DO statement makes.
const DoBlock = "DO block"

// Title reads "bill line 30", "Seq Scan on discount" or "planning", or is a statement's SQL.
func (p Place) Title() string {
	switch p.Kind {
	case InLine:
		return fmt.Sprintf("%s line %d", p.Name, p.Number)
	case InNode:
		return PlanNode{Type: p.Name, Relation: p.Relation, Index: p.Index}.String()
	}
	return cmp.Or(p.Name, string(p.Kind))
}

// At reads "shop.sql:12", or is empty if the place was not found in the user's files.
func (p Place) At() string { return position(p.File, p.FileLine) }

func position(file string, line int) string {
	if file == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// IsFunction reports whether p is a function that the user may mean by that name, which may
// have or lack the schema and the argument types.
func (p Place) IsFunction(name string) bool {
	return p.Kind == InFunction && (p.Name == name || slices.Contains(Spellings(p.Signature), name))
}

// Spellings are the ways to name the function of a signature, the shortest first: "fmt", "public.fmt",
// "fmt(integer)" and "public.fmt(integer)". They are nil for a text that is no signature.
func Spellings(signature string) []string {
	quoted := false
	name := 0
	for i, c := range signature {
		switch {
		case c == '"':
			quoted = !quoted
		case c == '.' && !quoted:
			name = i + 1
		case c == '(' && !quoted:
			types := strings.ReplaceAll(signature[i:], "pg_catalog.", "")
			bare, qualified := signature[name:i], signature[:i]
			return []string{bare, qualified, bare + types, qualified + types}
		}
	}
	return nil
}

// Execution is what a recording saw of the SQL, besides its stacks.
type Execution struct {
	Places []Place `json:"places"`
	// Workers is the most that one parallel operation had.
	Workers int `json:"workers,omitempty"`
	// TempBytes were written to temporary files in one sample.
	TempBytes float64 `json:"temp_bytes,omitempty"`
	JIT       bool    `json:"jit,omitempty"`
	// SampleCPU has, for each backend that had workers, the nanoseconds that a sample used in all.
	SampleCPU []float64 `json:"sample_cpu_ns,omitempty"`
}

// The labels of a stack that has an Execution.
const (
	// PlaceLabel is numeric, and indexes Places. A stack without it is at the first.
	PlaceLabel = "place"
	// WaitLabel is on those that waited, and reads as "Lock:transactionid" does.
	WaitLabel = "wait"
	// ProcessLabel is Worker on the stacks of parallel workers.
	ProcessLabel = "process"
	Worker       = "worker"
)

// The waits that no tick has a wait event for.
const (
	ClientWait  = "Client:ClientRead"
	UnnamedWait = "[no wait event]"
	// CPUWait is the time in which one of pgbench's backends could have run, and another process did.
	CPUWait = "[no free CPU]"
)

// PlaceOf is the index of a stack's place.
func (e Execution) PlaceOf(s *profile.Sample) int {
	if label := s.NumLabel[PlaceLabel]; len(label) > 0 && label[0] > 0 && label[0] < int64(len(e.Places)) {
		return int(label[0])
	}
	return 0
}

// Path leads to a place from the outermost statement. It is empty for the first place.
func (e Execution) Path(id int) []Place {
	var path []Place
	for ; id > 0; id = e.Places[id].Parent {
		path = append(path, e.Places[id])
	}
	slices.Reverse(path)
	return path
}

// Hotspot is the one line, statement, plan node or wait that says most about a time or a gap.
type Hotspot struct {
	By Split `json:"by"`
	// Path leads to it, from as far out as most of its time took one way.
	Path []Place `json:"path"`
	// Wait is the event that most of its time waited for, if any.
	Wait string `json:"wait,omitempty"`
	// Share is of its own result's time. In a gap that is the slower result,
	// and GapShare is the part of the gap that arose there.
	Share    float64 `json:"share"`
	GapShare float64 `json:"gap_share,omitempty"`
	// Calls are per unit. For a node they are its statement's.
	Calls float64 `json:"calls,omitempty"`
}

// Callers names the lines on a path, and the functions on it that have no line there.
func Callers(path []Place) (names []string) {
	for i, place := range path {
		hasLine := i+1 < len(path) && path[i+1].Kind == InLine
		if place.Kind == InLine || place.Kind == InFunction && !hasLine {
			names = append(names, place.Title())
		}
	}
	return names
}

// Abridge gives SQL on one line of at most so many characters.
func Abridge(sql string, longest int) string {
	const more = "..."
	line := []rune(strings.Join(strings.Fields(sql), " "))
	if len(line) <= longest {
		return string(line)
	}
	return string(line[:longest-len(more)]) + more
}
