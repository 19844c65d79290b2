//go:build !linux

package wire

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// Only Linux lets a program make its own system calls.
var rawRead, rawWrite = unix.Read, unix.Write

func cpuTime(int) (time.Duration, error) { return 0, errors.ErrUnsupported }
