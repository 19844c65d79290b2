package symbol

import (
	"encoding/binary"
	"slices"
	"strings"
)

// This file holds what splab knows of the server's tables of function
// pointers, from 12 on. A table that does not look as expected is left alone.

const (
	wordSize = 8
	// tableAMWords is the size of TableAmRoutine in 12. It has only grown since.
	tableAMWords = 42
)

// nameMethods names the static functions in the tables for memory contexts,
// tuple slots and the heap.
func (in *inference) nameMethods() {
	// From 16 on, these methods are exported.
	contextMethods := strings.Fields("Alloc Free Realloc Reset Delete GetChunkSpace IsEmpty Stats")
	for prefix, creator := range map[string]string{
		"AllocSet":   "AllocSetContextCreateInternal",
		"Generation": "GenerationContextCreate",
		"Slab":       "SlabContextCreate",
	} {
		for _, table := range in.pointedAtBy(creator) {
			words := in.words(table, len(contextMethods))
			if !slices.ContainsFunc(words, func(w uint64) bool { return in.blank(w) == nil }) {
				in.nameAll(words, prefix, contextMethods)
			}
		}
	}

	// Where slot types share a method, it has the name of the first one here.
	for _, slot := range [][2]string{
		{"TTSOpsVirtual", "tts_virtual_"}, {"TTSOpsHeapTuple", "tts_heap_"},
		{"TTSOpsMinimalTuple", "tts_minimal_"}, {"TTSOpsBufferHeapTuple", "tts_buffer_heap_"},
	} {
		in.nameSlotMethods(slot[0], slot[1])
	}

	// TableAmRoutine changes in most releases, so count from its exported members.
	for _, table := range in.pointedAtBy("GetHeapamTableAmRoutine") {
		words := in.words(table, tableAMWords)
		for _, run := range []string{
			"slot_callbacks =heap_beginscan",
			"=table_block_parallelscan_reinitialize index_fetch_begin index_fetch_reset index_fetch_end " +
				"index_fetch_tuple",
			"tuple_insert tuple_insert_speculative tuple_complete_speculative =heap_multi_insert " +
				"tuple_delete tuple_update tuple_lock",
		} {
			in.nameRun(words, strings.Fields(run))
		}
		for _, word := range words {
			if f := in.blank(word); f != nil {
				f.near = "GetHeapamTableAmRoutine"
			}
		}
	}
}

func (in *inference) nameSlotMethods(table, prefix string) {
	for _, s := range in.img.dynamic {
		if s.Name != table {
			continue
		}
		methods := strings.Fields("init release clear getsomeattrs getsysattr materialize copyslot " +
			"get_heap_tuple get_minimal_tuple copy_heap_tuple copy_minimal_tuple")
		if s.Size == uint64(2+len(methods))*wordSize {
			methods = slices.Insert(methods, 5, "is_current_xact_tuple") // 17 and later
		}
		if s.Size == uint64(1+len(methods))*wordSize {
			in.nameAll(in.words(s.Value+wordSize, len(methods)), prefix, methods)
		}
	}
}

// nameRun names adjacent heap methods. The one marked "=" is exported, and
// shows where in the table the run lies.
func (in *inference) nameRun(words []uint64, run []string) {
	marked := slices.IndexFunc(run, func(name string) bool { return name[0] == '=' })
	if i, ok := in.byName[run[marked][1:]]; ok {
		first := slices.Index(words, in.functions[i].start) - marked
		if first >= 0 && first+len(run) <= len(words) {
			in.nameAll(words[first:], "heapam_", run)
		}
	}
}

func (in *inference) nameAll(words []uint64, prefix string, names []string) {
	for i, name := range names {
		if f := in.blank(words[i]); f != nil {
			f.guess = prefix + name
		}
	}
}

// nameNodeFunctions uses the executor's convention that ExecInitSort stores
// the address of ExecSort in the node that it makes.
func (in *inference) nameNodeFunctions() {
	for _, f := range in.functions {
		node, ok := strings.CutPrefix(f.name, "ExecInit")
		if _, isNode := in.byName["ExecEnd"+node]; !ok || !isNode || node == "Node" {
			continue
		}
		targets := slices.DeleteFunc(in.pointedAtBy(f.name), func(a uint64) bool {
			return in.blank(a) == nil
		})
		for _, target := range targets {
			if len(targets) == 1 {
				in.blank(target).guess = "Exec" + node
			} else {
				in.blank(target).near = "Exec" + node
			}
		}
	}
}

// nameColumnReaders finds the copies of heap_getattr, which from 15 on is an
// inline function that compilers often emit whole in each file that uses it.
// Each calls its three slow paths, and no other exported function. So do some
// callbacks that have it inlined, but their addresses are taken.
func (in *inference) nameColumnReaders() {
	want := []string{"getmissingattr", "heap_getsysattr", "nocachegetattr"}
	readers := map[uint64]bool{} // by first address
	for i, uses := range in.uses {
		if in.functions[i].anchor() != "" {
			continue
		}
		var callees []string
		for _, r := range uses {
			j := r.function
			if j >= 0 && !strings.HasPrefix(in.functions[j].name, "err") && in.functions[j].name != "" {
				callees = append(callees, in.functions[j].name)
			}
		}
		slices.Sort(callees)
		if slices.Equal(slices.Compact(callees), want) {
			readers[in.functions[i].start] = true
		}
	}
	for _, uses := range in.uses {
		for _, r := range uses {
			if r.kind == pointer && r.function >= 0 {
				delete(readers, r.target)
			}
		}
	}
	for start := range readers {
		in.blank(start).guess = "heap_getattr"
	}
}

// pointedAtBy returns the distinct addresses that an exported function takes.
func (in *inference) pointedAtBy(name string) []uint64 {
	var targets []uint64
	if i, ok := in.byName[name]; ok {
		for _, r := range in.uses[i] {
			if r.kind == pointer && !slices.Contains(targets, r.target) {
				targets = append(targets, r.target)
			}
		}
	}
	return targets
}

// words returns n pointers at address, as they are once the file is loaded.
func (in *inference) words(address uint64, n int) []uint64 {
	words := make([]uint64, n)
	for i := range words {
		at := address + uint64(i)*wordSize
		if value, relocated := in.pointers[at]; relocated {
			words[i] = value
		} else if raw := in.img.at(at, wordSize); len(raw) == wordSize {
			words[i] = binary.LittleEndian.Uint64(raw)
		}
	}
	return words
}
