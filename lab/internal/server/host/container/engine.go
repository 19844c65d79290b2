// Package container runs a PostgreSQL image through the docker command. It
// shares nothing with a container but standard input and output, so the engine
// may be in a virtual machine or on another computer.
package container

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// pingTimeout bounds the wait for an engine that accepts and never answers.
const pingTimeout = 10 * time.Second

// Engine describes a Docker engine that answered.
type Engine struct {
	Version string
	Arch    string // as Go names it
}

// UnavailableError says why there is no engine to use.
type UnavailableError struct {
	Installed bool // the docker command is here
	Cause     string
	Fix       string // a command, where one will do
}

func (e *UnavailableError) Error() string { return e.Cause + "; fix: " + e.Fix }

// Ping asks the engine that the docker command is set to use. Unless ctx ends,
// its error is an *UnavailableError.
func Ping(ctx context.Context) (Engine, error) {
	install, start := "sudo apt-get install docker.io", "sudo systemctl start docker"
	if runtime.GOOS == "darwin" {
		install, start = "brew install --cask docker", "open -a Docker"
	}
	if _, err := exec.LookPath("docker"); err != nil {
		return Engine{}, &UnavailableError{false, "docker is not installed", install}
	}
	limited, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	out, err := docker(limited, "version", "--format", "{{json .}}")
	system, engine := parseVersion(out)
	switch {
	case ctx.Err() != nil:
		return Engine{}, context.Cause(ctx)
	case limited.Err() != nil:
		return Engine{}, &UnavailableError{true, fmt.Sprintf("the Docker engine did not answer in %v", pingTimeout), start}
	case said(err, "permission denied"):
		return Engine{}, &UnavailableError{true, "this user may not use the Docker engine", `sudo usermod -aG docker "$USER" && newgrp docker`}
	case err != nil:
		cause, _, _ := strings.Cut(err.Error(), "\n")
		cause = strings.TrimSuffix(cause, ". Is the docker daemon running?")
		return Engine{}, &UnavailableError{true, "no Docker engine answers (" + cause + ")", start}
	case system != "linux":
		return Engine{}, &UnavailableError{true, fmt.Sprintf("the Docker engine (%s) does not run Linux containers", system), "switch it to Linux containers"}
	}
	return engine, nil
}

// parseVersion reads `docker version` as JSON. Podman's docker command joins the
// system and the architecture, and has no server when it is itself the engine.
func parseVersion(text string) (system string, engine Engine) {
	type program struct{ Version, Os, Arch, OsArch string }
	var versions struct{ Client, Server program }
	_ = json.Unmarshal([]byte(text), &versions) // which leaves the system unknown
	p := cmp.Or(versions.Server, versions.Client)
	system, arch, _ := strings.Cut(cmp.Or(p.OsArch, p.Os+"/"+p.Arch), "/")
	return system, Engine{Version: p.Version, Arch: arch}
}

// said reports whether an engine's error has a phrase. Docker and Podman
// capitalise theirs differently.
func said(err error, phrase string) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), phrase)
}

// command prepares the docker command in a process group of its own, so that
// Ctrl-C reaches splab alone and splab ends things in order.
func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The group includes plug-ins such as buildx, which outlive a killed client.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}

// docker runs the docker command and returns what it printed, trimmed.
func docker(ctx context.Context, args ...string) (string, error) {
	out, err := output(ctx, command(ctx, args...))
	return strings.TrimSpace(string(out)), err
}

// output runs cmd. When it fails, the error is what it said about that.
func output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err == nil {
		return out, nil
	}
	if ctx.Err() != nil {
		return out, context.Cause(ctx)
	}
	if message := strings.TrimSpace(stderr.String()); message != "" {
		return out, errors.New(message)
	}
	return out, err
}
