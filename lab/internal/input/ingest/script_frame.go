package ingest

import (
	"bytes"
	"strings"
)

// frameText is a frame of perf script, not yet taken apart:
//
//	ADDRESS SYMBOL+0xOFFSET (MODULE)
type frameText struct {
	address []byte
	text    []byte // all after the address
	width   int    // of the address, with the spaces before it
	kernel  bool   // the address is in the kernel's half
}

func cutFrame(line []byte) (frameText, bool) {
	w := nextWord(line, 0)
	address := bytes.TrimPrefix(w.text, []byte("0x"))
	if len(address) > 16 || !all(address, isHex) {
		return frameText{}, false
	}
	// All ones is what an unwinder gives when it has lost its way.
	kernel := len(address) == 16 && string(address[:4]) == "ffff" && string(address[4:]) != "ffffffffffff"
	return frameText{address: address, text: skipSpace(line[w.end:]), width: w.width, kernel: kernel}, true
}

// plausible tells a frame from the header of a command such as dd or cc1, whose
// name is also an address: no function's name is a number.
func (f frameText) plausible() bool {
	if len(f.text) == 0 {
		return f.width >= addressWidth
	}
	return !isDigit(f.text[0]) || !nextWord(f.text, 0).isTask()
}

func (f frameText) hasModule() bool {
	_, module := splitModule(f.text)
	return len(module) > 0
}

// hasModulePath is false for a bare word in brackets, which other tools' stacks have too.
func (f frameText) hasModulePath() bool {
	_, module := splitModule(f.text)
	return len(module) > 0 && (module[0] == '/' || module[0] == '[')
}

// inlineFrame finds the frame on a header's own line. A data address or a
// tracepoint's text may come before it.
func inlineFrame(rest []byte) (frameText, bool) {
	start := 0
	for w := nextWord(rest, 0); len(w.text) > 0; w = nextWord(rest, w.end) {
		if w.isAddress() && w.end < len(rest) {
			start = w.end - w.width
		}
	}
	f, ok := cutFrame(rest[start:])
	return f, ok && f.plausible()
}

// splitModule splits "SYMBOL (MODULE)". Both may have spaces and brackets, as
// in "f(int) const (/opt/a (b)/c.so (deleted))".
func splitModule(text []byte) (symbol, module []byte) {
	end := bytes.LastIndexByte(text, ')')
	for open := 0; open < end-1; open++ {
		if text[open] == '(' && (open == 0 || isSpace(text[open-1])) &&
			(text[open+1] == '/' || text[open+1] == '[') {
			return bytes.TrimSpace(text[:open]), text[open+1 : end]
		}
	}
	if open := bytes.LastIndex(text, []byte(" (")); open >= 0 && end == len(text)-1 {
		// One word in brackets is a module given without its directory, or "inlined".
		if module := text[open+2 : end]; !bytes.ContainsAny(module, " ()*&,") {
			return bytes.TrimSpace(text[:open]), module
		}
	}
	return text, nil
}

func (f frameText) parse() frame {
	symbol, module := splitModule(f.text)
	if i := bytes.LastIndex(symbol, []byte("+0x")); i >= 0 && all(symbol[i+3:], isHex) {
		symbol = symbol[:i]
	}
	if string(module) == "inlined" {
		module = nil
	}
	return newFrame(strings.TrimSuffix(string(symbol), " (inlined)"), string(module), f.kernel)
}

// frameCache spares nearly every frame from being taken apart. It forgets all
// when it is full, since offsets make more keys than there are functions.
type frameCache struct {
	ids   [2]map[string]uint32 // user, kernel
	bytes int
}

func (c *frameCache) id(frames *frames, f frameText) uint32 {
	half := 0
	if f.kernel {
		half = 1
	}
	if id, ok := c.ids[half][string(f.text)]; ok {
		return id
	}
	if c.bytes == 0 || c.bytes > 16<<20 {
		*c = frameCache{ids: [2]map[string]uint32{{}, {}}}
	}
	id := frames.id(f.parse())
	c.ids[half][string(f.text)] = id
	c.bytes += len(f.text) + 50
	return id
}
