// Package symbol names the addresses in a profile. It reads symbol tables and
// separate debug files, and where a build has neither, infers what it can and
// marks it as record.Symbol describes. A binary's own DWARF adds lines of C.
package symbol

import (
	"context"
	"fmt"
	"path"
	"strings"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// Files reads binaries where the profiled process ran, which may be a container.
type Files interface {
	ReadFile(ctx context.Context, path string) ([]byte, error)
}

// Resolver reads each module once and keeps its table of functions.
type Resolver struct {
	// Sources, if it is set, gives lines their text.
	Sources Sources

	files   Files
	modules map[string]loaded
}

type loaded struct {
	module *module
	err    error
}

// New returns a Resolver for the binaries in files.
func New(files Files) *Resolver {
	return &Resolver{files: files, modules: map[string]loaded{}}
}

// Resolve gives Lines to every Location of p that has none: its function, and with debug
// information its line and the calls inlined there. Return addresses must already point
// into the call instruction. A module that cannot be read leaves its frames unknown and a
// diagnostic in p; the only error is that of ctx.
func (r *Resolver) Resolve(ctx context.Context, p *profile.Profile) error {
	a := newAnnotation(p, r.Sources)
	for _, l := range p.Location {
		if len(l.Line) > 0 {
			continue
		}
		frames := []sourceFrame{{}}
		mod, name := r.moduleOf(ctx, p, l)
		if err := ctx.Err(); err != nil {
			return err
		}
		if mod != nil {
			address := mod.linkAddress(l.Address - l.Mapping.Start + l.Mapping.Offset)
			name = mod.nameAt(address)
			if mod.debug != nil {
				frames = mod.debug.framesAt(address)
				a.callees[l] = mod.debug.calleeAt(address)
			}
		}
		frames[len(frames)-1].function = name
		for _, frame := range frames {
			l.Line = append(l.Line, a.line(frame))
		}
		if l.Mapping != nil {
			l.Mapping.HasFunctions = true // or pprof would look for the binary again
		}
	}
	a.restoreTailCallers()
	return nil
}

// moduleOf returns the module that holds l, or else a name that stands in for its function.
func (r *Resolver) moduleOf(ctx context.Context, p *profile.Profile, l *profile.Location) (*module, string) {
	m := l.Mapping
	switch {
	case m == nil || l.Address < m.Start:
		return nil, record.Unknown
	case strings.HasPrefix(m.File, "[kernel"):
		return nil, record.Kernel
	case m.File == "[vdso]":
		return nil, "[vdso]" // part of the kernel's image, in no file; it only reads clocks
	case m.File == "" || m.File == "//anon" || strings.HasPrefix(m.File, "[anon") ||
		strings.HasPrefix(path.Base(m.File), "perf-") && strings.HasSuffix(m.File, ".map"):
		return nil, record.Generated
	case m.File[0] == '[':
		return nil, record.Unknown
	}
	mod, err := r.module(ctx, m.File)
	if err == nil && m.BuildID != "" && mod.hasNote && !strings.HasPrefix(m.BuildID, mod.buildID) {
		err = fmt.Errorf("it is not the build that was profiled")
	}
	if err != nil {
		warn(p, fmt.Sprintf("functions in %s have no names: %v", m.File, err))
		return nil, record.Unknown
	}
	if m.BuildID == "" {
		m.BuildID = mod.buildID
	}
	for _, text := range mod.warnings {
		warn(p, text)
	}
	return mod, ""
}

func (r *Resolver) module(ctx context.Context, file string) (*module, error) {
	known, ok := r.modules[file]
	if !ok {
		known.module, known.err = load(ctx, r.files, file)
		if ctx.Err() == nil {
			r.modules[file] = known
		}
	}
	return known.module, known.err
}

func warn(p *profile.Profile, text string) {
	record.Warn(p, record.Diagnostic{Code: record.NoSymbols, Text: text})
}

// Kind says where a binary's names come from.
type Kind string

// The kinds, best first. Each reads after "symbols: ".
const (
	Table     Kind = "symbol table"
	DebugFile Kind = "separate debug file"
	Stripped  Kind = "stripped"
)

// Check reports which kind of symbols the binary at path has.
func Check(ctx context.Context, files Files, path string) (Kind, error) {
	img, err := openImage(ctx, files, path)
	if err != nil {
		return "", fmt.Errorf("read symbols of %s: %w", path, err)
	}
	_, kind, _ := bestSymbols(ctx, files, path, img) // a debuginfod server that fails leaves it stripped
	return kind, nil
}
