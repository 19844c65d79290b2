package symbol

import (
	"bytes"
	"regexp"
	"slices"
)

// inference works out what the nameless functions of a stripped module are.
type inference struct {
	*module
	img      *image
	pointers map[uint64]uint64 // words that the loader sets, by address
	starts   map[uint64]int    // index in functions, by first address
	byName   map[string]int
	uses     [][]reference // for each function, those that reach another or data
}

// infer fills in guess and near, from the strongest evidence to the weakest.
func (m *module) infer(img *image, pointers map[uint64]uint64) {
	in := &inference{
		module: m, img: img, pointers: pointers, starts: map[uint64]int{}, byName: map[string]int{},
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
	in.uses = make([][]reference, len(in.functions))
	size := uint64(len(in.img.data))
	for i, f := range in.functions {
		if size < f.end-f.start {
			return // functions cannot add up to more than their file
		}
		size -= f.end - f.start
		in.img.scan(f.start, f.end-f.start, func(r reference) {
			if r.kind == through {
				r.target = in.pointers[r.target]
				r.kind = pointer
			}
			if r.target == 0 {
				return
			}
			_, known := in.starts[r.target]
			if known && r.target != f.start || r.kind == pointer && len(in.img.at(r.target, 1)) > 0 {
				in.uses[i] = append(in.uses[i], r)
			}
		})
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
func (f function) anchor() string {
	return f.name + f.guess + f.near // at most one is set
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

var (
	sourceFile = regexp.MustCompile(`^[\w./+-]+\.c$`)
	identifier = regexp.MustCompile(`^[A-Za-z_]\w{3,}$`)
)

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
			part, ok := in.starts[r.target]
			if ok && r.kind == branch && r.target < in.img.Entry && in.functions[part].name == "" {
				names = append(names, in.reportedNames(in.uses[part])...)
			}
		}
		names = slices.Compact(names)
		if len(names) == 1 {
			in.functions[i].near = names[0]
		}
	}
}

func (in *inference) reportedNames(uses []reference) []string {
	const sameCall = 24 // bytes of code between two arguments
	var names []string
	for j, r := range uses {
		if r.kind != pointer || !sourceFile.Match(in.text(r.target)) {
			continue
		}
		for _, other := range uses[max(j-1, 0):min(j+2, len(uses))] {
			if text := in.text(other.target); max(r.at, other.at)-min(r.at, other.at) <= sameCall &&
				identifier.Match(text) {
				names = append(names, string(text))
			}
		}
	}
	return names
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
				if in.blank(r.target) == nil {
					continue
				}
				i := in.starts[r.target]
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
