package symbol

import (
	"bytes"
	"encoding/binary"
)

// frameBounds returns the range of every function that an .eh_frame section
// describes. Stripping keeps that section, because unwinding needs it. The
// format is in the Linux Standard Base, "Exception Frames". Records that it
// cannot read are passed over.
func frameBounds(section []byte, address uint64) []function {
	var list []function
	encodings := map[uint64]byte{} // by the offset of their CIE
	for offset := uint64(0); offset+8 <= uint64(len(section)); {
		size := uint64(binary.LittleEndian.Uint32(section[offset:]))
		body := window(section, offset+4, size)
		if size < 4 || uint64(len(body)) < size {
			break // the terminator, or a 64-bit length, which no linker writes here
		}
		r := &cursor{data: body[4:]}
		if back := uint64(binary.LittleEndian.Uint32(body)); back == 0 {
			if encoding := r.addressEncoding(); !r.failed {
				encodings[offset] = encoding
			}
		} else if encoding, ok := encodings[offset+4-back]; ok {
			start := r.encoded(encoding)
			length := r.encoded(encoding)
			if encoding&0xf0 == pcRelative {
				start += address + offset + 8
			}
			if !r.failed && encoding&0xf0 <= pcRelative {
				list = append(list, function{start: start, end: start + length})
			}
		}
		offset += 4 + size
	}
	return list
}

const pcRelative = 0x10 // DW_EH_PE_pcrel

// cursor reads fields in turn. After it has failed, they are all zero.
type cursor struct {
	data   []byte
	failed bool
}

// addressEncoding reads a CIE, and returns how its FDEs write addresses.
func (r *cursor) addressEncoding() byte {
	version := r.take(1)[0]
	augmentation, rest, _ := bytes.Cut(r.data, []byte{0})
	r.data = rest
	if !bytes.HasPrefix(augmentation, []byte("z")) {
		return 0 // a plain pointer
	}
	r.skipNumber() // code alignment
	r.skipNumber() // data alignment
	if version == 1 {
		r.take(1) // return address register
	} else {
		r.skipNumber()
	}
	r.skipNumber() // length of what follows
	for _, letter := range augmentation[1:] {
		switch letter {
		case 'R':
			return r.take(1)[0]
		case 'P':
			r.encoded(r.take(1)[0])
		case 'L':
			r.take(1)
		}
	}
	return 0
}

// encoded reads a number in the format that the low bits of encoding give.
func (r *cursor) encoded(encoding byte) uint64 {
	switch encoding & 0x0f {
	case 0x00, 0x04, 0x0c:
		return binary.LittleEndian.Uint64(r.take(8))
	case 0x03:
		return uint64(binary.LittleEndian.Uint32(r.take(4)))
	case 0x0b:
		return uint64(int32(binary.LittleEndian.Uint32(r.take(4))))
	}
	r.failed = true
	return 0
}

// skipNumber passes over a LEB128.
func (r *cursor) skipNumber() {
	for more := true; more; {
		more = r.take(1)[0]&0x80 != 0
	}
}

func (r *cursor) take(n int) []byte {
	r.failed = r.failed || len(r.data) < n
	if r.failed {
		return make([]byte, n)
	}
	field := r.data[:n]
	r.data = r.data[n:]
	return field
}
