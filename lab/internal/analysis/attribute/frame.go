package attribute

import (
	"cmp"
	"slices"
	"strings"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// function is what the rules say of a frame, before its callers are known.
type function struct {
	name     string // undecorated
	portable string
	identity string
	merged   string // for a nameless function, a name without its address
	module   string // the file name of its program or library, if that is known
	category string
	inferred bool   // the category rests on a guess at what the function is
	inModule bool   // the profile says which file holds it
	meaning  string // in plain words, if it is a well-known entry point
	root     bool   // every whole stack of a server process has such a frame
}

// site is a place in a function. Its line is zero if the profile has none.
type site struct {
	*function
	line record.Line
}

// frame is a site in one stack.
type frame struct {
	site
	charged string // the category, once callers are considered
	guessed bool
}

// describe applies the rules to a function's name and its module's path.
// Either may be empty.
func (r *rules) describe(symbol, path string) *function {
	module := moduleName(path)
	if module == record.Unknown {
		module = ""
	}
	f := &function{name: undecorated(symbol), module: module, inModule: module != ""}
	if f.name == "" {
		f.name = record.Unknown
	}
	f.portable = portable(f.name)
	f.identity = identity(f.name)
	f.meaning = r.meanings.match(f.identity)
	f.root = strings.HasSuffix(f.name, "Main") || f.name == "main"

	byModule := r.modules.match(module)
	if strings.HasSuffix(symbol, "_[k]") {
		byModule = kernel
	}
	if address.MatchString(f.name) || r.isModuleInBrackets(f.name) {
		// The C library is support as a whole, but its unnamed code may be memcpy.
		f.category = byModule
		if byModule == "" || byModule == support {
			f.category = unnamed
		}
		return f
	}

	key := f.identity
	f.inferred = record.Symbol(f.name).IsInferred()
	if nameless, ok := record.Symbol(f.name).Nameless(); ok {
		key = identity(nameless.Near)
		f.inferred = true
		f.module = cmp.Or(module, nameless.Module)
		f.merged = "unnamed in " + nameless.Module
		if nameless.Near != "" {
			f.merged = string(record.Inferred("unnamed near " + nameless.Near))
		}
		if module == "" {
			byModule = r.modules.match(nameless.Module)
		}
	}
	byName := r.functions.match(key)
	switch {
	case byName != "" && f.name[0] == '[': // stands for time, not for a function
		f.category = byName
	case byModule == kernel:
		f.category = kernel
	case byName == memcpy, byName == allocset && byModule == support:
		f.category = byName
	case byName != "" && strings.Contains(symbol, "@plt"):
		f.category = byName // a stub is part of the call that it makes
	case byModule != "":
		f.category = byModule
		f.inferred = f.inferred && byModule == support
	case byName == kernel && f.inModule:
		f.category = other // a program's own function that shares a name with the kernel's
	case byName != "":
		f.category = byName
	case f.inferred:
		f.category = support
	default:
		f.category = other
	}
	return f
}

// isModuleInBrackets recognises "[postgres]" and "[libc.so.6]", which stand
// for unnamed code in folded stacks.
func (r *rules) isModuleInBrackets(name string) bool {
	return name[0] == '[' && name[len(name)-1] == ']' && r.functions.match(name) == ""
}

// walker turns samples into stacks of charged frames.
type walker struct {
	rules     *rules
	locations map[*profile.Location][]site // outermost first
	// inlined is false to count an inlined call as part of its caller.
	inlined bool
	// kept is the identity of a function that is a frame of its own even where it was inlined.
	kept      string
	functions map[functionKey]*function
	stack     []frame
	// named are the profile's functions, and byFile has the category of each source file that was asked for.
	named  []*profile.Function
	byFile map[string]string
}

// functionKey is a function's name and its module's path, as a profile has them.
type functionKey struct{ name, path string }

// newWalker passes over the inlined calls of splab's own recordings. Only some builds tell of
// them, and a function must be the same row in all.
func newWalker(p *profile.Profile) *walker {
	return &walker{
		inlined:   !record.IsOwnRecording(p),
		rules:     builtin(),
		locations: map[*profile.Location][]site{},
		functions: map[functionKey]*function{},
		named:     p.Function,
		byFile:    map[string]string{},
	}
}

// walk returns at least one frame, root first. The next call reuses the slice.
func (w *walker) walk(s *profile.Sample) []frame {
	w.stack = w.stack[:0]
	for i := len(s.Location) - 1; i >= 0; i-- {
		for _, f := range w.at(s.Location[i]) {
			w.push(f)
		}
	}
	if len(w.stack) == 0 {
		w.push(site{function: w.function("", "")})
	}
	return w.stack
}

func (w *walker) push(f site) {
	next := frame{site: f, charged: f.category, guessed: f.inferred}
	var caller frame
	if len(w.stack) > 0 {
		caller = w.stack[len(w.stack)-1]
	}
	switch {
	case caller.charged == kernel && !f.inModule && f.category != waiting:
		next.charged = kernel
		next.guessed = false
	case f.category != support:
	case caller.function != nil && caller.charged != unnamed && caller.charged != kernel &&
		caller.charged != support:
		next.charged = caller.charged
		next.guessed = f.inferred || caller.guessed
	case f.inferred && !record.Symbol(f.name).IsInferred():
		next.charged = unnamed
		next.guessed = false // no name, no hint and no caller
	}
	w.stack = append(w.stack, next)
}

func (w *walker) at(l *profile.Location) []site {
	if known, ok := w.locations[l]; ok || l == nil {
		return known
	}
	var path string
	if l.Mapping != nil {
		path = l.Mapping.File
	}
	var found []site
	for i := len(l.Line) - 1; i >= 0; i-- {
		if l.Line[i].Function == nil {
			continue
		}
		f := w.function(l.Line[i].Function.Name, path)
		if len(found) > 0 && !w.inlined && f.identity != w.kept {
			continue
		}
		file := l.Line[i].Function.Filename
		if len(found) > 0 && f.category == other {
			inlined := *f // part of the function that it was compiled into
			inlined.category = support
			f = &inlined
		} else if f.category == other && f.module == serverModule && file != "" {
			added := *f // by a patch, or since the rules were written
			added.category = w.categoryOfFile(file)
			f = &added
		}
		found = append(found, site{f, record.Line{File: file, Number: l.Line[i].Line}})
	}
	if found == nil {
		found = append(found, site{function: w.function("", path)})
	}
	w.locations[l] = found
	return found
}

// categoryOfFile is the one that most functions of a source file of the server have. If the profile
// has none that the rules know, it is support, whose time goes to the caller.
func (w *walker) categoryOfFile(file string) string {
	if w.byFile[file] == "" {
		votes := map[string]float64{support: 0}
		for _, f := range w.named {
			if f.Filename == file {
				votes[w.function(f.Name, "").category]++
			}
		}
		delete(votes, other)
		w.byFile[file] = heaviestFirst(votes)[0]
	}
	return w.byFile[file]
}

func (w *walker) function(name, path string) *function {
	key := functionKey{name, path}
	if w.functions[key] == nil {
		w.functions[key] = w.rules.describe(name, path)
	}
	return w.functions[key]
}

// callerOf returns the nearest function outside the leaf's category, passing over
// wrappers such as lappend, palloc0 or read, or nil when the stack does not reach one.
func callerOf(stack []frame) *function {
	if i := callerIndex(stack); i >= 0 {
		return stack[i].function
	}
	return nil
}

// callerIndex is where in the stack the function of callerOf is, or -1.
func callerIndex(stack []frame) int {
	leaf := stack[len(stack)-1]
	return innermost(stack[:len(stack)-1], func(f frame) bool {
		wrapper := f.category == support || leaf.charged == memcpy && f.charged == allocset ||
			leaf.charged == waiting && (f.charged == kernel || slices.Contains(sleepers, f.identity))
		return f.charged != leaf.charged && !wrapper
	})
}

// sleepers are the functions through which the server waits for anything, so they do not say for what.
var sleepers = []string{"PGSemaphoreLock", "WaitEventSetWait", "WaitEventSetWaitBlock"}
