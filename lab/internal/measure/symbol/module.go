package symbol

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"sort"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"splab/lab/internal/record"
)

// module is the functions of one executable or shared library.
type module struct {
	name      string // the file's, without its directory
	buildID   string
	hasNote   bool // buildID is the linker's, not a digest of the file
	segments  []segment
	functions []function // sorted by start, which is unique
	debug     *debugInfo // nil without any
	warnings  []string
}

// segment maps part of the file to the addresses that the linker chose.
type segment struct{ offset, size, address uint64 }

// function is a range of link-time addresses. With no name, guess or near, it
// is known only by its bounds.
type function struct {
	start, end uint64
	name       string // a fact
	guess      string // probably its name
	near       string // a function that is probably in the same source file
}

func load(ctx context.Context, files Files, file string) (*module, error) {
	img, err := openImage(ctx, files, file)
	if err != nil {
		return nil, err
	}
	m := &module{name: strings.ReplaceAll(path.Base(file), " ", "_")}
	m.readELF(ctx, files, file, img)
	if !m.hasNote {
		digest := sha256.Sum256(img.data)
		m.buildID = hex.EncodeToString(digest[:20])
	}
	return m, nil
}

// find returns the index of the function that holds a link-time address, or -1.
func (m *module) find(address uint64) int {
	i := sort.Search(len(m.functions), func(i int) bool { return m.functions[i].start > address }) - 1
	if i < 0 || address >= m.functions[i].end {
		return -1
	}
	return i
}

// linkAddress is that of the code at an offset in the file, or 0.
func (m *module) linkAddress(offset uint64) uint64 {
	for _, s := range m.segments {
		if offset >= s.offset && offset-s.offset < s.size {
			return offset - s.offset + s.address
		}
	}
	return 0
}

// nameAt names the code at a link-time address.
func (m *module) nameAt(address uint64) string {
	if i := m.find(address); i >= 0 {
		return m.spell(m.functions[i])
	}
	return record.Unknown
}

// spell gives the forms that docs/breakdowns.md lists and package attribute reads.
func (m *module) spell(f function) string {
	switch {
	case f.name != "":
		return readable(f.name)
	case f.guess != "":
		return string(record.Inferred(f.guess))
	}
	return string(record.Nameless{Module: m.name, Address: f.start, Near: f.near}.Symbol())
}

// readable gives a C++ function the name that its source has.
func readable(symbol string) string {
	return demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams)
}
