package wire

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func rawRead(fd int, p []byte) (int, error)  { return rawTransfer(unix.SYS_READ, fd, p) }
func rawWrite(fd int, p []byte) (int, error) { return rawTransfer(unix.SYS_WRITE, fd, p) }

func rawTransfer(call uintptr, fd int, p []byte) (int, error) {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))),
		uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// cpuTime is that of all the threads of a process, or with a pid of zero, of the calling thread.
func cpuTime(pid int) (time.Duration, error) {
	clock := int32(unix.CLOCK_THREAD_CPUTIME_ID)
	if pid != 0 {
		clock = int32(^pid<<3 | 2) // as clock_getcpuclockid(3) computes it
	}
	var used unix.Timespec
	err := unix.ClockGettime(clock, &used)
	return time.Duration(used.Nano()), err
}
