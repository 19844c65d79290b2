package wire

import (
	"errors"
	"io"
	"net"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// longestRawRead bounds the time for which a read can hold up Go's scheduler. A socket with a timeout
// also ends its read at a signal, and so at the one by which Go preempts a goroutine.
const longestRawRead = 100 * time.Millisecond

// blocking lets use talk to socket with plain blocking system calls, from a
// thread on cpu. Go's network poller would wake the reader through another
// thread, which adds tens of uneven microseconds to each round trip.
func blocking(socket *net.UnixConn, cpu int, use func(*descriptor) error) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer pinThread(cpu)()
	controlErr := raw.Control(func(fd uintptr) {
		timeout := unix.NsecToTimeval(int64(longestRawRead))
		err = errors.Join(unix.SetsockoptTimeval(int(fd), unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout),
			unix.SetNonblock(int(fd), false))
		if err == nil {
			err = errors.Join(use(&descriptor{fd: int(fd)}), unix.SetNonblock(int(fd), true))
		}
	})
	return errors.Join(controlErr, err)
}

// descriptor is a blocking socket.
//
// Its system calls begin as raw ones, which Go's scheduler is not told of. The scheduler would hand the
// thread's work to another during each wait, and those threads then wake on the backend's CPU.
type descriptor struct {
	fd int
	// isShared is set if two goroutines use it at once. It then makes no raw reads.
	isShared bool
	// reads counts the calls of Read.
	reads int
}

func (d *descriptor) Read(p []byte) (int, error) {
	d.reads++
	read := rawRead
	if d.isShared {
		read = unix.Read
	}
	n, err := read(d.fd, p)
	for errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
		n, err = unix.Read(d.fd, p)
	}
	switch {
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.ErrUnexpectedEOF
	}
	return n, nil
}

func (d *descriptor) Write(p []byte) (int, error) {
	write := unix.Write
	if len(p) <= fitsSocket {
		write = rawWrite
	}
	sent := 0
	for sent < len(p) {
		n, err := write(d.fd, p[sent:])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return sent, err
		}
		sent += max(n, 0)
	}
	return sent, nil
}
