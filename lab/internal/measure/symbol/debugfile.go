package symbol

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/hex"
	"hash/crc32"
	"path"
)

const debugRoot = "/usr/lib/debug"

// debugSymbols returns the symbol table of a stripped file's debug file, which
// it looks for where gdb does. Finding none is no error, unless a debuginfod
// server that the user named has failed.
func debugSymbols(ctx context.Context, files Files, file string, img *image) ([]elf.Symbol, error) {
	id := img.buildID()
	link, checksum := img.debugLink()
	var candidates []string
	if len(id) > 2 {
		candidates = append(candidates, path.Join(debugRoot, ".build-id", id[:2], id[2:]+".debug"))
	}
	if dir := path.Dir(file); link != "" {
		candidates = append(candidates, path.Join(dir, link), path.Join(dir, ".debug", link),
			path.Join(debugRoot, dir, link))
	}
	for _, candidate := range candidates {
		data, err := files.ReadFile(ctx, candidate)
		if err != nil || id == "" && crc32.ChecksumIEEE(data) != checksum {
			continue
		}
		if symbols := symbolsOfBuild(data, id); symbols != nil {
			return symbols, nil
		}
	}
	return fromDebuginfod(ctx, id)
}

// symbolsOfBuild returns a debug file's symbols, or nil if it belongs to
// another build, whose names would all be wrong.
func symbolsOfBuild(data []byte, id string) []elf.Symbol {
	debug, err := parseELF(data)
	if err != nil || debug.buildID() != id {
		return nil
	}
	return debug.ownSymbols()
}

// buildID returns the linker's fingerprint of the build in hex, or "".
func (img *image) buildID() string {
	const header = 16 // two sizes, a type, and "GNU"
	note, _ := img.section(".note.gnu.build-id")
	if len(note) < header {
		return ""
	}
	return hex.EncodeToString(window(note, header, uint64(img.ByteOrder.Uint32(note[4:]))))
}

// debugLink returns the name and CRC of the debug file that objcopy linked to, or "".
func (img *image) debugLink() (string, uint32) {
	link, _ := img.section(".gnu_debuglink")
	name, rest, _ := bytes.Cut(link, []byte{0})
	if len(name) == 0 || len(rest) < 4 {
		return "", 0
	}
	return path.Base(string(name)), img.ByteOrder.Uint32(rest[len(rest)-4:])
}
