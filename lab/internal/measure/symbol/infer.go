package symbol

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// inference works out what the nameless functions of a stripped module are.
type inference struct {
	*module
	img      *image
	pointers map[uint64]uint64 // words that the loader sets, by address
	starts   map[uint64]int    // index in functions, by first address
	byName   map[string]int
	uses     [][]use // for each function
}

// use is a reference that reaches another function, or data.
type use struct {
	reference
	function int // the index of the function that starts at the target, or -1
}

// infer fills in guess and near, from the strongest evidence to the weakest.
func (m *module) infer(img *image, pointers map[uint64]uint64) {
	in := &inference{
		module: m, img: img, pointers: pointers,
		starts: make(map[uint64]int, len(m.functions)), byName: make(map[string]int, len(img.dynamic)),
	}
	for i, f := range m.functions {
		in.starts[f.start] = i
		in.byName[f.name] = i
	}
	in.findUses()
	in.nameCPUVersions()
	_, server := in.byName["PostgresMain"]
	if server {
		in.nameMethods()
		in.nameNodeFunctions()
		in.nameColumnReaders()
	}
	in.placeByErrorReports()
	in.placeByUsers()
	if server {
		in.placeByNeighbours()
	}
}

func (in *inference) findUses() {
	in.uses = make([][]use, len(in.functions))
	size := uint64(len(in.img.data))
	var found []use
	for i, f := range in.functions {
		if size < f.end-f.start {
			return // functions cannot add up to more than their file
		}
		size -= f.end - f.start
		found = found[:0]
		in.img.scan(f.start, f.end-f.start, func(r reference) {
			if r.kind == through {
				r.target = in.pointers[r.target]
				r.kind = pointer
			}
			if r.target == 0 || r.kind == branch && f.start <= r.target && r.target < f.end {
				return
			}
			target, known := in.starts[r.target]
			if !known {
				target = -1
			}
			if known && target != i || r.kind == pointer && len(in.img.at(r.target, 1)) > 0 {
				found = append(found, use{r, target})
			}
		})
		in.uses[i] = slices.Clone(found)
	}
}

// blank returns the function that starts at address, if nothing is known of it yet.
func (in *inference) blank(address uint64) *function {
	if i, ok := in.starts[address]; ok && in.functions[i].anchor() == "" {
		return &in.functions[i]
	}
	return nil
}

// anchor returns the name that best tells which part of the program f is in.
func (f *function) anchor() string {
	return cmp.Or(f.name, f.guess, f.near) // at most one is set
}

// nameCPUVersions names the routines that a selector chooses among, such as
// the C library's many versions of memcpy.
func (in *inference) nameCPUVersions() {
	for _, selector := range in.img.selectors() {
		in.img.scan(selector.start, selector.end-selector.start, func(r reference) {
			if f := in.blank(r.target); f != nil && r.kind == pointer {
				f.guess = selector.name
			}
		})
	}
}

// placeByErrorReports reads the __func__ that ereport and elog pass beside
// __FILE__. It may be that of a function that was inlined, so it places the
// function without naming it.
func (in *inference) placeByErrorReports() {
	for i, uses := range in.uses {
		if in.functions[i].anchor() != "" {
			continue
		}
		names := in.reportedNames(uses)
		for _, r := range uses {
			// GCC moves a function's error paths to a cold part, which the
			// linker puts ahead of the entry point.
			part := r.function
			if part >= 0 && r.kind == branch && r.target < in.img.Entry && in.functions[part].name == "" {
				names = append(names, in.reportedNames(in.uses[part])...)
			}
		}
		names = slices.Compact(names)
		if len(names) == 1 {
			in.functions[i].near = names[0]
		}
	}
}

func (in *inference) reportedNames(uses []use) []string {
	const sameCall = 24 // bytes of code between two arguments
	var names []string
	for j, r := range uses {
		if r.kind != pointer || !isSourceFile(in.text(r.target)) {
			continue
		}
		for _, other := range uses[max(j-1, 0):min(j+2, len(uses))] {
			if text := in.text(other.target); max(r.at, other.at)-min(r.at, other.at) <= sameCall &&
				isIdentifier(text) {
				names = append(names, string(text))
			}
		}
	}
	return names
}

func isSourceFile(text []byte) bool {
	isOdd := func(r rune) bool { return isOutsideWords(r) && !strings.ContainsRune("./+-", r) }
	stem, isC := bytes.CutSuffix(text, []byte(".c"))
	return isC && len(stem) > 0 && !bytes.ContainsFunc(stem, isOdd)
}

// isIdentifier is false for the shortest names, which any bytes could spell by chance.
func isIdentifier(text []byte) bool {
	const shortest = 4
	return len(text) >= shortest && !unicode.IsDigit(rune(text[0])) &&
		!bytes.ContainsFunc(text, isOutsideWords)
}

func isOutsideWords(r rune) bool {
	return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
}

// text returns the short C string at address, if there is one.
func (in *inference) text(address uint64) []byte {
	if text, _, ended := bytes.Cut(in.img.at(address, 200), []byte{0}); ended {
		return text
	}
	return nil
}

// placeByUsers relies on C's rule that only its own source file can refer to a
// static function. It spreads outwards from the functions that are known, so
// each takes the anchor of its closest user.
func (in *inference) placeByUsers() {
	var known []int
	for i, f := range in.functions {
		if f.anchor() != "" {
			known = append(known, i)
		}
	}
	for len(known) > 0 {
		users := map[int]int{}
		for _, user := range known {
			for _, r := range in.uses[user] {
				i := r.function
				if i < 0 || in.functions[i].anchor() != "" {
					continue
				}
				if rival, ok := users[i]; !ok || distance(i, user) < distance(i, rival) {
					users[i] = user
				}
			}
		}
		known = known[:0]
		for i, user := range users {
			in.functions[i].near = in.functions[user].anchor()
			known = append(known, i)
		}
	}
}

// distance orders users by place in the file, with no ties.
func distance(from, to int) int {
	if to > from {
		return 2*(to-from) - 1
	}
	return 2 * (from - to)
}

// placeByNeighbours handles functions that only a table refers to. Compilers
// put those at the top of their file, so the next name is the likelier one.
func (in *inference) placeByNeighbours() {
	var next string
	for i := len(in.functions) - 1; i >= 0; i-- {
		if f := &in.functions[i]; f.anchor() == "" {
			f.near = next
		} else if f.name != "" || f.guess != "" {
			next = f.anchor()
		}
	}
}
