// Package container runs a PostgreSQL image through the docker command. It
// shares nothing with a container but standard input and output, so the engine
// may be in a virtual machine or on another computer.
package container

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/process"
)

// pingTimeout bounds the wait for an engine that accepts and never answers.
const pingTimeout = 10 * time.Second

// Engine describes a Docker engine that answered.
type Engine struct {
	Version string
	Arch    string // as Go names it
}

// Installed reports whether the docker command is here.
func Installed() bool {
	_, err := exec.LookPath("docker")
	return err == nil
}

// Ping asks the engine that the docker command is set to use. Unless ctx ends,
// its error is a *fault.Fixable.
func Ping(ctx context.Context) (Engine, error) {
	install := "sudo apt-get install docker.io"
	start := "sudo systemctl start docker"
	if runtime.GOOS == "darwin" {
		install = "brew install --cask docker"
		start = "open -a Docker"
	}
	if !Installed() {
		return Engine{}, fault.Fix("docker is not installed", install)
	}
	limited, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	out, err := docker(limited, "version", "--format", "{{json .}}")
	system, engine := parseVersion(out)
	switch {
	case ctx.Err() != nil:
		return Engine{}, context.Cause(ctx)
	case limited.Err() != nil:
		return Engine{}, fault.Fix(fmt.Sprintf("the Docker engine did not answer in %v", pingTimeout), start)
	case said(err, "permission denied"):
		return Engine{}, fault.Fix("this user may not use the Docker engine",
			`sudo usermod -aG docker "$USER" && newgrp docker`)
	case err != nil:
		cause, _, _ := strings.Cut(err.Error(), "\n")
		cause = strings.TrimSuffix(cause, ". Is the docker daemon running?")
		return Engine{}, fault.Fix("no Docker engine answers ("+cause+")", start)
	case system != "linux":
		return Engine{}, fault.Fix(fmt.Sprintf("the Docker engine (%s) does not run Linux containers",
			system), "switch it to Linux containers")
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

// command prepares the docker command. Its process group includes plug-ins such as
// buildx, which would outlive a killed client.
func command(ctx context.Context, args ...string) *exec.Cmd {
	return process.Command(ctx, "docker", args...)
}

// docker runs the docker command and returns what it printed, trimmed.
func docker(ctx context.Context, args ...string) (string, error) {
	out, err := process.Output(ctx, command(ctx, args...))
	return strings.TrimSpace(string(out)), err
}
