package symbol

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// Sources finds a file that debug information names, if it is at hand.
type Sources func(path string) (record.SourceFile, bool)

// annotation is the adding of functions and lines to one profile.
type annotation struct {
	profile   *profile.Profile
	sources   Sources                         // may be nil
	functions map[[2]string]*profile.Function // by name and file
	lastID    uint64
	noted     map[position]bool
	listed    map[[2]string]bool  // the functions whose source is kept, by name and file
	texts     map[string][][]byte // the lines of files
	// callees has the function that each call names.
	callees map[*profile.Location]declared
}

func newAnnotation(p *profile.Profile, sources Sources) *annotation {
	a := &annotation{
		profile:   p,
		sources:   sources,
		functions: map[[2]string]*profile.Function{},
		noted:     map[position]bool{},
		listed:    map[[2]string]bool{},
		texts:     map[string][][]byte{},
		callees:   map[*profile.Location]declared{},
	}
	for _, f := range p.Function {
		a.functions[[2]string{f.Name, f.Filename}] = f
		a.lastID = max(a.lastID, f.ID)
	}
	return a
}

// line gives pprof's form of a frame, and keeps its text with the profile.
func (a *annotation) line(frame sourceFrame) profile.Line {
	if frame.line == 0 { // which compilers give to code that belongs to no line
		frame.file = ""
	}
	shown := frame.file
	if a.sources != nil && frame.file != "" {
		if file, ok := a.sources(frame.file); ok {
			shown = file.Name
			a.note(frame.position, file)
			a.noteFunction(frame, file)
		}
	}
	key := [2]string{frame.function, shown}
	if a.functions[key] == nil {
		a.lastID++
		a.functions[key] = &profile.Function{
			ID: a.lastID, Name: frame.function, SystemName: frame.function, Filename: shown,
		}
		a.profile.Function = append(a.profile.Function, a.functions[key])
	}
	return profile.Line{Function: a.functions[key], Line: frame.line}
}

func (a *annotation) note(at position, file record.SourceFile) {
	const longestText = 200 // bytes
	if a.noted[at] {
		return
	}
	a.noted[at] = true
	if a.texts[at.file] == nil {
		a.texts[at.file] = bytes.Split(file.Text, []byte("\n"))
	}
	var text string
	if lines := a.texts[at.file]; at.line > 0 && at.line <= int64(len(lines)) {
		text = strings.Join(strings.Fields(string(lines[at.line-1])), " ")
	}
	record.NoteSourceLine(a.profile, record.SourceLine{
		Line:        record.Line{File: file.Name, Number: at.line},
		Text:        strings.ToValidUTF8(text[:min(len(text), longestText)], "?"),
		InExtension: file.InExtension,
	})
}

// restoreTailCallers puts back the functions that have left a stack. One whose last act is a call
// jumps there, as SPI_cursor_fetch does, and so would never be seen. But its caller's debug
// information says what was called.
func (a *annotation) restoreTailCallers() {
	type callee struct {
		name    string
		mapping *profile.Mapping
	}
	restored := map[callee]*profile.Location{}
	var lastID uint64
	for _, l := range a.profile.Location {
		lastID = max(lastID, l.ID)
	}
	for _, s := range a.profile.Sample {
		for i := len(s.Location) - 1; i > 0; i-- {
			called := a.callees[s.Location[i]]
			seen := s.Location[i-1]
			if called.name == "" || !hasLeft(called.name, seen) {
				continue
			}
			c := callee{called.name, s.Location[i].Mapping}
			if called.imported {
				c.mapping = seen.Mapping
			}
			if restored[c] == nil {
				lastID++
				line := a.line(sourceFrame{function: c.name})
				restored[c] = &profile.Location{ID: lastID, Mapping: c.mapping, Line: []profile.Line{line}}
				a.profile.Location = append(a.profile.Location, restored[c])
			}
			s.Location = slices.Insert(slices.Clip(s.Location), i, restored[c])
		}
	}
}

// hasLeft reports whether the frame that was seen is another function than the one that was called,
// and not that under a longer name, such as palloc@plt or __GI_strtod.
func hasLeft(called string, seen *profile.Location) bool {
	name := seen.Line[len(seen.Line)-1].Function.Name
	if seen.Mapping == nil || strings.HasPrefix(name, "[") {
		return false
	}
	stem, _, _ := strings.Cut(strings.ReplaceAll(record.Symbol(name).Bare(), "@", "."), ".")
	return stem != called && libcAlias.ReplaceAllString(stem, "") != called
}

var libcAlias = regexp.MustCompile(`^_+(GI_+)?(libc_)?`)
