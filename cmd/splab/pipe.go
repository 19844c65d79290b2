package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// untilReaderGoes ends ctx when splab writes to a pipe whose reader has gone, as
// under `| head`. To die of SIGPIPE there would leave the cluster behind.
func untilReaderGoes(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	go func() {
		for range broken {
			if readerHasGone() { // else it was a server's socket
				cancel()
			}
		}
	}()
	return ctx, cancel
}

// readerHasGone reports whether standard output or standard error is a broken pipe.
func readerHasGone() bool {
	streams := []unix.PollFd{
		{Fd: int32(unix.Stdout), Events: unix.POLLOUT},
		{Fd: int32(unix.Stderr), Events: unix.POLLOUT},
	}
	_, _ = unix.Poll(streams, 0) // if it fails, no event is set
	return (streams[0].Revents|streams[1].Revents)&(unix.POLLERR|unix.POLLHUP) != 0
}
