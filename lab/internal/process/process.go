// Package process runs other programs so that splab decides when they end.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Command prepares a program in a process group of its own. A terminal's Ctrl-C then
// reaches only splab, which ends things in order, and the end of ctx kills the
// program's children too.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}

// Combined runs cmd and returns all that it printed, trimmed. Its error ends with
// the last lines of that.
func Combined(ctx context.Context, cmd *exec.Cmd) (string, error) {
	const linesShown = 15
	out, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, LastLines(string(out), linesShown))
	}
	return strings.TrimSpace(string(out)), nil
}

// Output runs cmd and returns its standard output. When it fails, the error is what
// it said about that.
func Output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var out bytes.Buffer
	err := Into(ctx, cmd, &out)
	return out.Bytes(), err
}

// Into is Output for more than should be held in memory.
func Into(ctx context.Context, cmd *exec.Cmd, out io.Writer) error {
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = out, &stderr
	err := cmd.Run()
	said := strings.TrimSpace(stderr.String())
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case said != "":
		return errors.New(said)
	}
	return err
}

// LastLines returns at most n lines from the end of a log, indented.
func LastLines(log string, n int) string {
	const longestLine = 300
	log = strings.TrimSpace(log)
	if log == "" {
		return ""
	}
	lines := strings.Split(log, "\n")
	lines = lines[max(0, len(lines)-n):]
	for i, line := range lines {
		if len(line) > longestLine {
			lines[i] = strings.ToValidUTF8(line[:longestLine], "") + "..."
		}
	}
	return "  " + strings.Join(lines, "\n  ")
}

// Start starts cmd, and returns its standard input, which the caller must close.
//
// That is a socket. A full pipe would wake its writer for each page that is read, and a
// socket does so only when much of it is free, which matters for a large input.
func Start(cmd *exec.Cmd) (io.WriteCloser, error) {
	syscall.ForkLock.RLock() // so that no other program inherits an end
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	ours := os.NewFile(uintptr(ends[0]), "input")
	theirs := os.NewFile(uintptr(ends[1]), "input")
	cmd.Stdin = theirs
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	return ours, nil
}
