// Package process runs other programs so that splab decides when they end.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	said := strings.TrimSpace(stderr.String())
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return out, context.Cause(ctx)
	case said != "":
		return out, errors.New(said)
	}
	return out, err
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
