package symbol

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// image is an ELF file held in memory.
type image struct {
	*elf.File
	data    []byte
	dynamic []elf.Symbol
}

func parseELF(data []byte) (*image, error) {
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("not a readable ELF file: %w", err)
	}
	dynamic, _ := f.DynamicSymbols() // a static or debug file has none
	return &image{f, data, dynamic}, nil
}

func openImage(ctx context.Context, files Files, file string) (*image, error) {
	if strings.HasSuffix(file, " (deleted)") {
		return nil, errors.New("the file was replaced while the server ran")
	}
	data, err := files.ReadFile(ctx, file)
	if err != nil {
		return nil, err
	}
	return parseELF(data)
}

func (m *module) readELF(ctx context.Context, files Files, file string, img *image) {
	for _, p := range img.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			m.segments = append(m.segments, segment{p.Off, p.Filesz, p.Vaddr})
		}
	}
	m.buildID = img.buildID()
	m.hasNote = m.buildID != ""
	m.debug = readDebugInfo(img)

	symbols, kind, err := bestSymbols(ctx, files, file, img)
	if err != nil {
		m.warnings = append(m.warnings, fmt.Sprintf("no debug file for %s: %v", m.name, err))
	}
	pointers, imports := img.relocations()
	m.add(namedFunctions(slices.Concat(symbols, img.dynamic)))
	m.add(img.stubs(imports))
	m.add(frameBounds(img.section(".eh_frame")))
	if kind == Stripped {
		m.infer(img, pointers)
	}
}

// bestSymbols returns the file's own symbol table, or else its debug file's. The error is that of
// debugSymbols, and leaves the file stripped.
func bestSymbols(ctx context.Context, files Files, file string, img *image) ([]elf.Symbol, Kind, error) {
	if symbols := img.ownSymbols(); symbols != nil {
		return symbols, Table, nil
	}
	symbols, err := debugSymbols(ctx, files, file, img)
	if symbols == nil {
		return nil, Stripped, err
	}
	return symbols, DebugFile, err
}

// ownSymbols returns the symbol table, or nil if static functions were stripped from it.
func (img *image) ownSymbols() []elf.Symbol {
	symbols, _ := img.Symbols()
	isStatic := func(s elf.Symbol) bool { return isFunction(s) && elf.ST_BIND(s.Info) == elf.STB_LOCAL }
	if !slices.ContainsFunc(symbols, isStatic) && len(img.dynamic) > 0 {
		return nil
	}
	return symbols
}

func isFunction(s elf.Symbol) bool {
	kind := elf.ST_TYPE(s.Info)
	return (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC) && s.Section != elf.SHN_UNDEF && s.Size > 0 &&
		s.Name != ""
}

// namedFunctions keeps one name for each address. It prefers the alias that
// perf does, so that the two agree on a recording.
func namedFunctions(symbols []elf.Symbol) []function {
	symbols = slices.DeleteFunc(symbols, func(s elf.Symbol) bool { return !isFunction(s) })
	binding := map[elf.SymBind]int{elf.STB_GLOBAL: -1, elf.STB_WEAK: 1}
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	slices.SortFunc(symbols, func(a, b elf.Symbol) int {
		if a.Value != b.Value {
			return cmp.Compare(a.Value, b.Value)
		}
		return cmp.Or(binding[elf.ST_BIND(a.Info)]-binding[elf.ST_BIND(b.Info)],
			underscores(a.Name)-underscores(b.Name),
			len(b.Name)-len(a.Name), strings.Compare(a.Name, b.Name))
	})
	var list []function
	for _, s := range slices.CompactFunc(symbols, func(a, b elf.Symbol) bool { return a.Value == b.Value }) {
		name, _, _ := strings.Cut(s.Name, "@") // less its version
		list = append(list, function{start: s.Value, end: s.Value + s.Size, name: name})
	}
	return list
}

// add takes the functions that overlap none that m has from a better source.
func (m *module) add(more []function) {
	more = slices.DeleteFunc(more, func(f function) bool {
		next, _ := slices.BinarySearchFunc(m.functions, f.start, startsAt)
		return f.end <= f.start || m.find(f.start) >= 0 ||
			next < len(m.functions) && m.functions[next].start < f.end
	})
	m.functions = append(m.functions, more...)
	slices.SortStableFunc(m.functions, func(a, b function) int { return cmp.Compare(a.start, b.start) })
	m.functions = slices.CompactFunc(m.functions, func(a, b function) bool { return a.start == b.start })
}

func startsAt(f function, address uint64) int { return cmp.Compare(f.start, address) }

// section returns a section's bytes, without copying, and its address.
func (img *image) section(name string) ([]byte, uint64) {
	s := img.Section(name)
	if s == nil || s.Type == elf.SHT_NOBITS {
		return nil, 0
	}
	return window(img.data, s.Offset, s.FileSize), s.Addr
}

// at returns up to size bytes at a link-time address.
func (img *image) at(address, size uint64) []byte {
	for _, p := range img.Progs {
		if into := address - p.Vaddr; p.Type == elf.PT_LOAD && address >= p.Vaddr && into < p.Filesz {
			return window(img.data, p.Off+into, min(size, p.Filesz-into))
		}
	}
	return nil
}

// window returns as much of data[offset:offset+size] as exists.
func window(data []byte, offset, size uint64) []byte {
	if offset > uint64(len(data)) {
		return nil
	}
	return data[offset:][:min(size, uint64(len(data))-offset)]
}
