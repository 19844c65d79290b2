package symbol

import (
	"debug/elf"
	"encoding/binary"
)

// relocations returns, by address, the pointers that the loader sets to places
// in this file, and the names of the symbols that it fills other words with.
func (img *image) relocations() (pointers map[uint64]uint64, imports map[uint64]string) {
	const entrySize = 24 // address, symbol and type, addend
	dynamic, _ := img.section(".rela.dyn")
	pointers = make(map[uint64]uint64, len(dynamic)/entrySize)
	imports = map[uint64]string{}
	if img.Machine != elf.EM_X86_64 && img.Machine != elf.EM_AARCH64 {
		return pointers, imports
	}
	// The C library calls its own CPU-specific routines by their selector's address.
	selectors := map[uint64]string{}
	for _, f := range img.selectors() {
		selectors[f.start] = f.name
	}
	for _, name := range []string{".rela.dyn", ".rela.plt"} {
		for table, _ := img.section(name); len(table) >= entrySize; table = table[entrySize:] {
			word := binary.LittleEndian.Uint64(table)
			addend := binary.LittleEndian.Uint64(table[16:])
			index := uint64(binary.LittleEndian.Uint32(table[12:]))
			switch {
			case index > 0 && index <= uint64(len(img.dynamic)):
				s := img.dynamic[index-1] // debug/elf leaves out the null symbol
				imports[word] = s.Name
				pointers[word] = s.Value
			case selectors[addend] != "":
				imports[word] = selectors[addend]
			default:
				pointers[word] = addend
			}
		}
	}
	return pointers, imports
}

// selectors returns the functions that choose, at load time, which version of
// a routine such as memcpy suits the CPU. Each has the routine's name.
func (img *image) selectors() []function {
	var symbols []elf.Symbol
	for _, s := range img.dynamic {
		if elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC {
			symbols = append(symbols, s)
		}
	}
	return namedFunctions(symbols)
}

// stubs names each entry of the procedure linkage table after the symbol that it jumps to.
func (img *image) stubs(imports map[uint64]string) []function {
	var list []function
	for _, name := range []string{".plt", ".plt.sec", ".plt.got"} {
		code, start := img.section(name)
		first := len(list)
		img.scan(start, uint64(len(code)), func(r reference) {
			if r.kind != through || imports[r.target] == "" {
				return
			}
			entry := r.at &^ 7 // on x86-64 the jump comes first, or after endbr64
			if img.Machine == elf.EM_AARCH64 {
				entry = r.at - 4 // the adrp before the ldr
			}
			if len(list) > first {
				list[len(list)-1].end = entry
			}
			list = append(list, function{
				start: entry, end: start + uint64(len(code)), name: imports[r.target] + "@plt",
			})
		})
	}
	return list
}
