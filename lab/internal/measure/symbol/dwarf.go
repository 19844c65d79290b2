package symbol

import (
	"cmp"
	"debug/dwarf"
	"path"
	"slices"
	"sort"
)

// debugInfo is a module's DWARF. A server has a thousand compilation units and a profile meets
// a tenth of them, so each is read when it is first needed. What cannot be read has no lines.
type debugInfo struct {
	data  *dwarf.Data
	spans []span // sorted
}

// span is a range of link-time addresses that one unit holds.
type span struct {
	start, end uint64
	unit       *unit
}

// unit is one C file as it was compiled.
type unit struct {
	entry   *dwarf.Entry
	isRead  bool
	rows    []lineRow               // sorted
	inlined []inlinedCall           // each before those within it
	calls   map[uint64]dwarf.Offset // the function that is called, by the return address
}

// position is a line in a file. The zero value is none.
type position struct {
	file string
	line int64
}

// lineRow holds from its address until the next row's.
type lineRow struct {
	address uint64
	position
}

type inlinedCall struct {
	ranges   [][2]uint64
	function dwarf.Offset
	from     position
}

// sourceFrame is a place in a function. The function is empty for the one that the symbol table names.
type sourceFrame struct {
	function string
	position
}

// readDebugInfo returns nil for a file that has none.
func readDebugInfo(img *image) *debugInfo {
	data, err := img.DWARF()
	if err != nil {
		return nil
	}
	d := &debugInfo{data: data}
	for r := data.Reader(); ; r.SkipChildren() {
		entry, err := r.Next()
		if entry == nil || err != nil {
			break
		}
		u := &unit{entry: entry, calls: map[uint64]dwarf.Offset{}}
		ranges, _ := data.Ranges(entry)
		for _, r := range ranges {
			d.spans = append(d.spans, span{r[0], r[1], u})
		}
	}
	slices.SortFunc(d.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return d
}

func (d *debugInfo) unitAt(address uint64) *unit {
	i := sort.Search(len(d.spans), func(i int) bool { return d.spans[i].start > address }) - 1
	if i < 0 || address >= d.spans[i].end {
		return &unit{}
	}
	u := d.spans[i].unit
	if !u.isRead {
		u.isRead = true
		d.readCalls(u, d.readLines(u))
	}
	return u
}

// readLines returns the unit's files, by the numbers that its entries use.
func (d *debugInfo) readLines(u *unit) (files []string) {
	r, err := d.data.LineReader(u.entry)
	if r == nil || err != nil {
		return nil
	}
	dir, _ := u.entry.Val(dwarf.AttrCompDir).(string)
	paths := map[*dwarf.LineFile]string{}
	for _, file := range r.Files() {
		if file != nil && path.IsAbs(file.Name) {
			paths[file] = path.Clean(file.Name)
		} else if file != nil {
			paths[file] = path.Join(dir, file.Name)
		}
		files = append(files, paths[file])
	}
	var ends []lineRow
	for entry := new(dwarf.LineEntry); r.Next(entry) == nil; {
		if entry.EndSequence {
			ends = append(ends, lineRow{address: entry.Address})
		} else {
			u.rows = append(u.rows, lineRow{entry.Address, position{paths[entry.File], int64(entry.Line)}})
		}
	}
	// Of the rows at one address the last holds, and one sequence may begin where another ends.
	u.rows = append(ends, u.rows...)
	slices.SortStableFunc(u.rows, func(a, b lineRow) int { return cmp.Compare(a.address, b.address) })
	return files
}

// tagGNUCallSite is what GCC wrote for a call before DWARF 5.
const tagGNUCallSite dwarf.Tag = 0x4109

func (d *debugInfo) readCalls(u *unit, files []string) {
	r := d.data.Reader()
	r.Seek(u.entry.Offset)
	for {
		entry, err := r.Next()
		if entry == nil || err != nil || entry.Tag == dwarf.TagCompileUnit && entry.Offset != u.entry.Offset {
			return
		}
		origin, _ := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		switch entry.Tag {
		case dwarf.TagInlinedSubroutine:
			call := inlinedCall{function: origin}
			call.ranges, _ = d.data.Ranges(entry)
			file, ok := entry.Val(dwarf.AttrCallFile).(int64)
			if ok && file >= 0 && file < int64(len(files)) {
				call.from.file = files[file]
				call.from.line, _ = entry.Val(dwarf.AttrCallLine).(int64)
			}
			u.inlined = append(u.inlined, call)
		case dwarf.TagCallSite:
			returnsTo, _ := entry.Val(dwarf.AttrCallReturnPC).(uint64)
			u.calls[returnsTo], _ = entry.Val(dwarf.AttrCallOrigin).(dwarf.Offset)
		case tagGNUCallSite:
			returnsTo, _ := entry.Val(dwarf.AttrLowpc).(uint64)
			u.calls[returnsTo] = origin
		}
	}
}

// framesAt gives the frames at an address, the innermost first. There is always one.
func (d *debugInfo) framesAt(address uint64) []sourceFrame {
	u := d.unitAt(address)
	var at position
	if i := sort.Search(len(u.rows), func(i int) bool { return u.rows[i].address > address }); i > 0 {
		at = u.rows[i-1].position
	}
	holds := func(r [2]uint64) bool { return r[0] <= address && address < r[1] }
	var frames []sourceFrame
	for _, call := range slices.Backward(u.inlined) {
		if !slices.ContainsFunc(call.ranges, holds) {
			continue
		}
		if name := d.function(call.function).name; name != "" {
			frames = append(frames, sourceFrame{name, at})
		}
		at = call.from
	}
	return append(frames, sourceFrame{position: at})
}

// declared is a function as its source has it.
type declared struct {
	name     string
	imported bool // the unit has no code for it
}

// calleeAt gives the function that the call at an address names. Its name is empty
// for a call through a pointer, and without full debug information.
func (d *debugInfo) calleeAt(address uint64) declared {
	return d.function(d.unitAt(address).calls[address+1])
}

func (d *debugInfo) function(offset dwarf.Offset) declared {
	const mostHops = 4 // from a clone to its original, and from a definition to its declaration
	r := d.data.Reader()
	for range mostHops {
		if offset == 0 {
			break
		}
		r.Seek(offset)
		entry, err := r.Next()
		if entry == nil || err != nil {
			break
		}
		if name, ok := entry.Val(dwarf.AttrName).(string); ok {
			symbol, _ := entry.Val(dwarf.AttrLinkageName).(string)
			imported, _ := entry.Val(dwarf.AttrDeclaration).(bool)
			return declared{cmp.Or(readable(symbol), name), imported}
		}
		origin, _ := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		specification, _ := entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		offset = cmp.Or(origin, specification)
	}
	return declared{}
}
