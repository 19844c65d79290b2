package container

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// Dial connects to a Unix socket in the container, through relay.c.
func (c *Container) Dial(ctx context.Context, socket string) (net.Conn, error) {
	return dial(ctx, c.Command(context.WithoutCancel(ctx), relayPath, socket))
}

// dial starts a relay with one end of a socket pair as its input and output.
// Unlike a pair of pipes, the other end is a net.Conn with deadlines as it is.
// Closing it ends the relay.
func dial(ctx context.Context, relay *exec.Cmd) (net.Conn, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	relay.Stdin = theirs
	relay.Stdout = theirs
	relay.Stderr = &stderr
	err = relay.Start()
	_ = theirs.Close()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, err = conn.Read(make([]byte, 1))
	if stop() && err == nil {
		go func() { _ = relay.Wait() }()
		return conn, nil
	}
	_ = conn.Close()
	if ctx.Err() != nil {
		_ = relay.Process.Kill()
	}
	_ = relay.Wait() // what it said tells more than its status
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, fmt.Errorf("the relay in the container ended: %s", strings.TrimSpace(stderr.String()))
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	// macOS has no SOCK_CLOEXEC, so no other child may start in between.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	file := os.NewFile(uintptr(fds[0]), "relay")
	theirs = os.NewFile(uintptr(fds[1]), "relay")
	defer func() { _ = file.Close() }() // FileConn makes a copy
	if ours, err = net.FileConn(file); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}
