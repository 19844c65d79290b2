// Package symbol names the addresses in a profile. It reads symbol tables and
// separate debug files, and where a build has neither, infers what it can and
// marks it as record.Symbol describes.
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

// Resolve gives a Line to every Location of p that has none. Return addresses
// must already point into the call instruction. A module that cannot be read
// leaves its frames unknown and a diagnostic in p; the only
// error is that of ctx.
func (r *Resolver) Resolve(ctx context.Context, p *profile.Profile) error {
	functions := map[string]*profile.Function{}
	var lastID uint64
	for _, f := range p.Function {
		functions[f.Name] = f
		lastID = max(lastID, f.ID)
	}
	for _, l := range p.Location {
		if len(l.Line) > 0 {
			continue
		}
		name := r.name(ctx, p, l)
		if err := ctx.Err(); err != nil {
			return err
		}
		if functions[name] == nil {
			lastID++
			functions[name] = &profile.Function{ID: lastID, Name: name, SystemName: name}
			p.Function = append(p.Function, functions[name])
		}
		l.Line = []profile.Line{{Function: functions[name]}}
		if l.Mapping != nil {
			l.Mapping.HasFunctions = true // or pprof would look for the binary again
		}
	}
	return nil
}

func (r *Resolver) name(ctx context.Context, p *profile.Profile, l *profile.Location) string {
	m := l.Mapping
	switch {
	case m == nil || l.Address < m.Start:
		return record.Unknown
	case strings.HasPrefix(m.File, "[kernel"):
		return record.Kernel
	case m.File == "[vdso]":
		return "[vdso]" // part of the kernel's image, in no file; it only reads clocks
	case m.File == "" || m.File == "//anon" || strings.HasPrefix(m.File, "[anon") ||
		strings.HasPrefix(path.Base(m.File), "perf-") && strings.HasSuffix(m.File, ".map"):
		return record.Generated
	case m.File[0] == '[':
		return record.Unknown
	}
	mod, err := r.module(ctx, m.File)
	if err == nil && m.BuildID != "" && mod.hasNote && !strings.HasPrefix(m.BuildID, mod.buildID) {
		err = fmt.Errorf("it is not the build that was profiled")
	}
	if err != nil {
		warn(p, fmt.Sprintf("functions in %s have no names: %v", m.File, err))
		return record.Unknown
	}
	if m.BuildID == "" {
		m.BuildID = mod.buildID
	}
	for _, text := range mod.warnings {
		warn(p, text)
	}
	return mod.nameAt(l.Address - m.Start + m.Offset)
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
	m, err := load(ctx, files, path)
	if err != nil {
		return "", fmt.Errorf("read symbols of %s: %w", path, err)
	}
	return m.kind, nil
}
