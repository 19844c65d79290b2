// Package doctor finds out what works on this machine by trying it, and how to
// fix what does not.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/server"
	"splab/lab/internal/server/host/container"
)

// State is how a check came out.
type State int

// The states. A Gap is something that splab can do without.
const (
	Works State = iota
	Untried
	Gap
	Broken
)

// Check is one thing that was tried.
type Check struct {
	Name   string
	State  State
	Detail string
	// Fix is a command, where one will do. It may be empty.
	Fix string
}

// Section is the checks of one server, or of this machine.
type Section struct {
	Title  string
	Server bool
	Checks []Check
}

// worst returns the gravest state among the checks.
func (s Section) worst() (state State) {
	for _, check := range s.Checks {
		state = max(state, check.State)
	}
	return state
}

// Options say what to try.
type Options struct {
	// Servers are tried whatever they must download or build. Without any,
	// splab's default servers are, as far as they are already here.
	Servers []server.Spec
	// Perf lets containers have the capabilities that perf needs.
	Perf bool
	// Status is told of each step. It must not be nil.
	Status func(step string)
}

// latest is the version of the default conda and container servers.
var latest = strconv.Itoa(server.NewestPackaged)

// Examine gives each section to show as soon as it is known. Its error says
// that a server asked for does not work, or that none can.
func Examine(ctx context.Context, opts Options, show func(Section)) error {
	var broken []string
	report := func(s Section) {
		if ctx.Err() == nil {
			show(s)
		}
		if s.Server && s.worst() == Broken {
			broken = append(broken, s.Title)
		}
	}
	if len(opts.Servers) > 0 {
		for _, spec := range opts.Servers {
			report(tryServer(ctx, spec, opts))
		}
	} else {
		report(tryServer(ctx, server.Spec{Name: server.Local, Text: server.Local, Kind: server.Local}, opts))
		report(tryDocker(ctx, opts))
		report(tryConda(ctx, opts))
		report(tryTools(ctx))
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case len(opts.Servers) > 0 && len(broken) > 0:
		return fmt.Errorf("cannot use %s", strings.Join(broken, ", "))
	case len(broken) == 3:
		return errors.New("no kind of server works here; any one of the servers' fixes above will do")
	}
	return nil
}

func latestOf(kind string) server.Spec {
	text := kind + ":" + latest
	return server.Spec{Name: text, Text: text, Kind: kind, Target: latest}
}

func tryDocker(ctx context.Context, opts Options) Section {
	spec := latestOf(server.Docker)
	opts.Status("looking for Docker")
	engine, err := container.Ping(ctx)
	if err != nil {
		return Section{spec.Name, true, []Check{failed("engine", Broken, err)}}
	}
	found := Check{Name: "engine", Detail: fmt.Sprintf("Docker %s answers (%s)", engine.Version, engine.Arch)}
	base, _ := container.BaseName(latest)
	_, built := container.Find(ctx, base)
	return tryIfHere(ctx, spec, found, built, opts)
}

func tryConda(ctx context.Context, opts Options) Section {
	spec := latestOf(server.Conda)
	if cache.Has(server.Conda, latest) {
		return tryServer(ctx, spec, opts)
	}
	tool, err := server.CondaTool()
	if err == nil {
		_, err = firstLine(ctx, tool, "--version")
	}
	if err != nil {
		detail, _, _ := strings.Cut(err.Error(), "; install")
		return Section{spec.Name, true, []Check{{"installer", Broken, detail, server.InstallMicromamba}}}
	}
	return tryIfHere(ctx, spec, Check{Name: "installer", Detail: tool + " runs"}, false, opts)
}

// tryIfHere follows the check of what provides a server with the server's own,
// unless that would mean a download.
func tryIfHere(ctx context.Context, spec server.Spec, provider Check, here bool, opts Options) Section {
	checks := []Check{{"server", Untried, "not downloaded yet", "splab doctor --pg " + spec.Text}}
	if here {
		checks = tryServer(ctx, spec, opts).Checks
	}
	return Section{spec.Name, true, append([]Check{provider}, checks...)}
}

// adviceWithCommand matches how splab's errors offer a command.
var adviceWithCommand = regexp.MustCompile(`^(.*?)(?:; on Debian or Ubuntu|; install one \(Debian or Ubuntu)?: (sudo [^\n,]*?)(?:\), or .*| \(on Ubuntu, (.*)\))?$`)

// failed sets an error's cause apart from its fix.
func failed(name string, state State, err error) Check {
	var noEngine *container.UnavailableError
	if errors.As(err, &noEngine) {
		return Check{name, state, noEngine.Cause, noEngine.Fix}
	}
	m := adviceWithCommand.FindStringSubmatch(err.Error())
	if m == nil {
		return Check{Name: name, State: state, Detail: err.Error()}
	}
	if m[3] != "" && distribution() == "ubuntu" {
		m[2] = aptInstall + m[3]
	}
	return Check{name, state, m[1], m[2]}
}
