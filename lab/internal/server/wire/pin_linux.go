package wire

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// FreeCPU returns a CPU to Pin to. It is the one that this thread is on: the
// scheduler has chosen it as idle, and on a mixed processor as fast.
func FreeCPU() int {
	var cpu uint32
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0); errno != 0 {
		return -1
	}
	return int(cpu)
}

func pin(pid, cpu int) error {
	if cpu < 0 {
		return errors.ErrUnsupported
	}
	var set unix.CPUSet
	set.Set(cpu)
	// Another user's process may be looked at, but not moved. It may have pinned itself.
	var present unix.CPUSet
	if unix.SchedGetaffinity(pid, &present) == nil && present == set {
		return nil
	}
	return unix.SchedSetaffinity(pid, &set)
}

// pinThread moves the calling thread, which must be locked, until undo is called.
func pinThread(cpu int) (undo func()) {
	var before unix.CPUSet
	if unix.SchedGetaffinity(0, &before) != nil || pin(0, cpu) != nil {
		return func() {}
	}
	return func() { _ = unix.SchedSetaffinity(0, &before) }
}
