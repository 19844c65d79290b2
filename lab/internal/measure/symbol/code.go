package symbol

import (
	"debug/elf"
	"encoding/binary"
	"sync"
)

// reference is an instruction that names an address.
type reference struct {
	at, target uint64
	kind       referenceKind
}

type referenceKind int

const (
	branch  referenceKind = iota // calls or jumps to the target
	pointer                      // puts the target's address in a register
	through                      // takes a word from the target, as a PLT stub does
)

// scan visits the references in code that starts at address. On other CPUs
// than x86-64 and arm64 it finds none.
func (img *image) scan(address, size uint64, visit func(reference)) {
	switch img.Machine {
	case elf.EM_X86_64:
		scanX86(img.at(address, size), address, img.Type == elf.ET_EXEC, visit)
	case elf.EM_AARCH64:
		scanARM64(img.at(address, size), address, visit)
	}
}

// x86Openings tells, by their first two bytes, the instructions that can be among those that scanX86
// looks for. Nearly every byte of code is dismissed by this one look-up.
var x86Openings = sync.OnceValue(func() *[256][256]bool {
	var opens [256][256]bool
	for second := range 256 {
		opens[0xe8][second] = true
		opens[0xe9][second] = true
		opens[0x0f][second] = second&0xf0 == 0x80 || second == 0x7e || second == 0x16
		opens[0xff][second] = second == 0x25
		opens[0x48][second] = second == 0x8d || second == 0x8b
		opens[0x4c][second] = second == 0x8d || second == 0x8b
	}
	return &opens
})

// scanX86 tries every byte as the start of an instruction, which needs no
// disassembler. Most false matches point nowhere, so callers must keep only
// targets that they know, such as the first byte of a function. Only a program
// linked at a fixed address has absolute pointers in its code.
func scanX86(code []byte, address uint64, fixed bool, visit func(reference)) {
	opens := x86Openings()
	for i := 0; i+5 <= len(code); i++ {
		if !fixed && !opens[code[i]][code[i+1]] {
			continue
		}
		op := code[i:]
		at := address + uint64(i)
		relative := func(length int, kind referenceKind) {
			if length <= len(op) {
				visit(reference{at, at + uint64(length) +
					uint64(int32(binary.LittleEndian.Uint32(op[length-4:]))), kind})
			}
		}
		switch {
		case op[0] == 0xe8 || op[0] == 0xe9: // call, jmp
			relative(5, branch)
		case op[0] == 0x0f && op[1]&0xf0 == 0x80: // conditional jump
			relative(6, branch)
		case op[0] == 0xff && op[1] == 0x25: // jmp *x(%rip)
			relative(6, through)
		case op[0]&0xfb == 0x48 && op[1] == 0x8d && op[2]&0xc7 == 0x05: // lea x(%rip)
			relative(7, pointer)
		case op[2]&0xc7 == 0x05 &&
			(op[0]&0xfb == 0x48 && op[1] == 0x8b || op[0] == 0x0f && (op[1] == 0x7e || op[1] == 0x16)):
			relative(7, through) // mov, movq or movhps from x(%rip)
		case fixed: // an immediate operand
			visit(reference{at, uint64(binary.LittleEndian.Uint32(op[1:])), pointer})
		}
	}
}

// scanARM64 follows the pairs that build an address: adrp gives a register a
// page, and a later add or ldr supplies the rest.
func scanARM64(code []byte, address uint64, visit func(reference)) {
	var pages [32]uint64
	var holdsPage [32]bool
	signed := func(value uint32, bits int) uint64 {
		return uint64(int64(value) << (64 - bits) >> (64 - bits))
	}
	for i := 0; i+4 <= len(code); i += 4 {
		op := binary.LittleEndian.Uint32(code[i:])
		at := address + uint64(i)
		page := pages[op>>5&31]
		low := uint64(op >> 10 & 0xfff)
		distance := signed(op>>5<<2|op>>29&3, 21)
		switch {
		case op&0x7c000000 == 0x14000000: // b, bl
			visit(reference{at, at + signed(op, 26)<<2, branch})
		case op&0x9f000000 == 0x90000000: // adrp
			pages[op&31] = at&^0xfff + distance<<12
			holdsPage[op&31] = true
		case op&0x9f000000 == 0x10000000: // adr
			visit(reference{at, at + distance, pointer})
		case op&0xffc00000 == 0x91000000 && holdsPage[op>>5&31]: // add
			visit(reference{at, page + low, pointer})
			holdsPage[op&31] = false
		case op&0xffc00000 == 0xf9400000 && holdsPage[op>>5&31]: // ldr
			visit(reference{at, page + low*8, through})
			holdsPage[op&31] = false
		}
	}
}
