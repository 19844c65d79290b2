package record

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Symbol is a function's name in a profile. pprof, folded stacks and run.json have
// only a name to say how sure it is, so that is part of its form:
//
//	AllocSetAlloc                           read from a symbol table
//	AllocSetAlloc?                          inferred
//	postgres+0x4a3f20                       nameless, but with known bounds
//	postgres+0x4a3f20 near heap_getnext?    nameless, and probably of that function's file
//
// Only this file knows that form.
type Symbol string

// The frames that stand for something other than a function.
const (
	Unknown   = "[unknown]"
	Kernel    = "[kernel]"
	Waiting   = "[waiting]"
	Generated = "[generated]" // JIT-compiled code
	Unlisted  = "[unlisted]"  // what a pasted report leaves out
	// WorkerStart is a parallel worker's time before it loads the probe, and can sample itself.
	WorkerStart = "[worker-start]"
	// Workers asked for the allocations and copies that were counted in parallel workers.
	Workers = "[parallel-workers]"
)

// KernelFile is the module of the kernel's functions.
const KernelFile = "[kernel.kallsyms]"

// Inferred marks a name as a guess.
func Inferred(name string) Symbol { return Symbol(name + "?") }

// IsInferred reports whether s is, or ends in, a guess.
func (s Symbol) IsInferred() bool { return strings.HasSuffix(string(s), "?") }

// Bare is the name without the mark of a guess.
func (s Symbol) Bare() string { return strings.TrimSuffix(string(s), "?") }

// Nameless is a function that is known only by its place in a module.
type Nameless struct {
	Module  string
	Address uint64
	// Near is a named function beside it, or is empty.
	Near string
}

// Symbol gives the function's stand-in name.
func (n Nameless) Symbol() Symbol {
	name := fmt.Sprintf("%s+%#x", n.Module, n.Address)
	if n.Near == "" {
		return Symbol(name)
	}
	return Inferred(name + " near " + n.Near)
}

var namelessForm = regexp.MustCompile(`^(\S+)\+(0x[0-9a-f]+)(?: near (\S+)\?)?$`)

// Nameless takes such a name apart, and reports whether s is one.
func (s Symbol) Nameless() (Nameless, bool) {
	if !strings.Contains(string(s), "+0x") { // which is far quicker than the pattern
		return Nameless{}, false
	}
	parts := namelessForm.FindStringSubmatch(string(s))
	if parts == nil {
		return Nameless{}, false
	}
	address, err := strconv.ParseUint(parts[2], 0, 64)
	return Nameless{Module: parts[1], Address: address, Near: parts[3]}, err == nil
}
