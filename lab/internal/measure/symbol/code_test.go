package symbol

import (
	"encoding/binary"
	"slices"
	"testing"
)

func TestScanARM64(t *testing.T) {
	var code []byte
	for _, op := range []uint32{
		0x94000010, // bl   +0x40
		0x17fffffe, // b    -8
		0xb0000010, // adrp x16, +1 page
		0xf9400e11, // ldr  x17, [x16, #24]
		0xf0ffffe1, // adrp x1, -1 page
		0x91048c21, // add  x1, x1, #0x123
		0x91000421, // add  x1, x1, #1: no longer a page
		0x10000082, // adr  x2, +16
	} {
		code = binary.LittleEndian.AppendUint32(code, op)
	}
	var got []reference
	scanARM64(code, 0x5100, func(r reference) { got = append(got, r) })
	want := []reference{
		{0x5100, 0x5140, branch}, {0x5104, 0x50fc, branch}, {0x510c, 0x6018, through},
		{0x5114, 0x4123, pointer}, {0x511c, 0x512c, pointer},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func FuzzFrameBounds(f *testing.F) {
	img, err := parseELF(build(f).stripped)
	if err != nil {
		f.Fatal(err)
	}
	section, address := img.section(".eh_frame")
	f.Add(section, address)
	f.Fuzz(func(t *testing.T, section []byte, address uint64) {
		if n := len(frameBounds(section, address)); n > len(section)/16 {
			t.Errorf("%d functions from %d bytes", n, len(section))
		}
	})
}
