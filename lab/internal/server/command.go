package server

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// ownGroup gives cmd a process group of its own. A terminal's Ctrl-C then
// reaches only splab, which ends things in order, and cancelling cmd's context
// ends its children too.
func ownGroup(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
}

// output runs cmd and returns what it printed. Its error ends with the last
// lines that the command wrote.
func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, lastLines(string(out), 15))
	}
	return strings.TrimSpace(string(out)), nil
}

// lastLines returns at most n lines from the end of text, indented.
func lastLines(text string, n int) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	lines = lines[max(0, len(lines)-n):]
	for i, line := range lines {
		if len(line) > 300 {
			lines[i] = strings.ToValidUTF8(line[:300], "") + "..."
		}
	}
	return "  " + strings.Join(lines, "\n  ")
}
