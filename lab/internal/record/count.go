package record

import (
	"slices"
	"strings"
)

// Count names something that is counted, such as "buffer_hits" or "syscall.read".
// The names come from splab_probe and from experiment files, so the set is open,
// and their form tells their kind. Only this file knows that form.
type Count string

const (
	// Syscalls is the number of system calls of all kinds.
	Syscalls Count = "syscalls"
	// RowsWritten is the rows that were inserted, updated or deleted, at any depth.
	RowsWritten Count = "rows_written"
	// Allocations and the rest are the counts of memory.
	Allocations     Count = "allocations"
	AllocatedBytes  Count = "allocated_bytes"
	ContextsCreated Count = "contexts_created"
	MemcpyCalls     Count = "memcpy_calls"
	MemcpyBytes     Count = "memcpy_bytes"
	// EverySyscall stands for all of them among the counts that are missing.
	EverySyscall Count = "syscall"
)

// MemoryCounts come from one sample, and cost little to take.
var MemoryCounts = []Count{Allocations, AllocatedBytes, ContextsCreated, MemcpyCalls, MemcpyBytes}

// IsOfMemory reports whether c is among MemoryCounts.
func (c Count) IsOfMemory() bool { return slices.Contains(MemoryCounts, c) }

// IsSyscall reports whether c counts one system call.
func (c Count) IsSyscall() bool { return strings.HasPrefix(string(c), string(EverySyscall)+".") }

// IsTime reports whether c is in nanoseconds.
func (c Count) IsTime() bool { return strings.HasSuffix(string(c), "_ns") }

// IsSize reports whether c is in bytes.
func (c Count) IsSize() bool { return strings.HasSuffix(string(c), "_bytes") }

// IsPeak reports whether c is a high-water mark, which does not add up over
// units of work and so is never divided by them.
func (c Count) IsPeak() bool { return strings.HasPrefix(string(c), "peak_") }

// Count returns a count per sample, and whether it is known. A system call that
// is absent from a result whose calls were counted was never made.
func (r *Result) Count(c Count) (value float64, known bool) {
	if value, ok := r.Counts[c]; ok {
		return value, true
	}
	traced := len(r.Counts) > 0 && r.CountsMissing[EverySyscall] == ""
	return 0, c.IsSyscall() && traced && r.CountsMissing[c] == ""
}

// CountPerUnit is Count per unit of work.
func (r *Result) CountPerUnit(c Count) (value float64, known bool) {
	value, known = r.Count(c)
	if !c.IsPeak() && r.Units > 0 {
		value /= r.Units
	}
	return value, known
}

// CountChange compares one count with the baseline's.
type CountChange struct {
	Ratio   *Estimate `json:"ratio,omitempty"` // nil when either side is zero
	Verdict Verdict   `json:"verdict"`
}
