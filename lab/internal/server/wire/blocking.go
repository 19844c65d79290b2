package wire

import (
	"errors"
	"io"
	"net"
	"runtime"

	"golang.org/x/sys/unix"
)

// blocking lets use talk to socket with plain blocking system calls, from a
// thread on cpu. Go's network poller would wake the reader through another
// thread, which adds tens of uneven microseconds to each round trip.
func blocking(socket *net.UnixConn, cpu int, use func(io.ReadWriter) error) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer pinThread(cpu)()
	controlErr := raw.Control(func(fd uintptr) {
		if err = unix.SetNonblock(int(fd), false); err == nil {
			err = errors.Join(use(descriptor(fd)), unix.SetNonblock(int(fd), true))
		}
	})
	return errors.Join(controlErr, err)
}

// descriptor is a blocking socket.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(int(d), p)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.ErrUnexpectedEOF
		default:
			return n, nil
		}
	}
}

func (d descriptor) Write(p []byte) (int, error) {
	sent := 0
	for sent < len(p) {
		n, err := unix.Write(int(d), p[sent:])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return sent, err
		}
		sent += max(n, 0)
	}
	return sent, nil
}
