// Package doctor finds out what works on this machine by trying it, and how to
// fix what does not.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/present/doc/plain"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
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

// Options are those of lab.DoctorOptions, which explains them.
type Options struct {
	Servers  []string
	Perf     bool
	Color    bool
	Progress progress.Func
}

// width is that of the text, in columns.
const width = 80

// Examine writes each section as soon as it is known. Its error says that a server
// asked for does not work, or that none can.
func Examine(ctx context.Context, w io.Writer, opts Options) error {
	specs, err := build.ParseAll(opts.Servers)
	if err != nil {
		return err
	}
	presence, err := cache.Announce()
	if err != nil {
		return err
	}
	defer presence.Leave()

	var writeErr error
	sections := 0
	err = examine(ctx, specs, opts, func(s Section) {
		opts.Progress.Clear()
		if sections > 0 && writeErr == nil {
			_, writeErr = io.WriteString(w, "\n")
		}
		if writeErr == nil {
			writeErr = plain.Text(w, s.doc(), plain.Terminal{Width: width, Color: opts.Color})
		}
		sections++
	})
	return errors.Join(err, writeErr)
}

// examine tries specs whatever they must download or build. Without any, it tries
// splab's default servers, as far as they are already here.
func examine(ctx context.Context, specs []build.Spec, opts Options, show func(Section)) error {
	const defaultServers = 3
	var broken []string
	report := func(s Section) {
		if ctx.Err() == nil {
			show(s)
		}
		if s.Server && s.worst() == Broken {
			broken = append(broken, s.Title)
		}
	}
	if len(specs) > 0 {
		for _, spec := range specs {
			report(tryServer(ctx, spec, opts))
		}
	} else {
		report(tryServer(ctx, build.Default(record.Local), opts))
		report(tryDocker(ctx, opts))
		report(tryConda(ctx, opts))
		report(tryTools(ctx))
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case len(specs) > 0 && len(broken) > 0:
		return fmt.Errorf("cannot use %s", strings.Join(broken, ", "))
	case len(broken) == defaultServers:
		return errors.New("no kind of server works here; any one of the servers' fixes above will do")
	}
	return nil
}

func tryDocker(ctx context.Context, opts Options) Section {
	spec := build.Default(record.Docker)
	opts.Progress.Stage("looking for Docker")
	engine, err := container.Ping(ctx)
	if err != nil {
		return Section{spec.Name, true, []Check{failed("engine", Broken, err)}}
	}
	found := Check{Name: "engine", Detail: fmt.Sprintf("Docker %s answers (%s)", engine.Version, engine.Arch)}
	base, _ := container.BaseName(spec.Target)
	_, built := container.Find(ctx, base)
	return tryIfHere(ctx, spec, found, built, opts)
}

func tryConda(ctx context.Context, opts Options) Section {
	spec := build.Default(record.Conda)
	if build.HasConda(spec.Target) {
		return tryServer(ctx, spec, opts)
	}
	tool, err := build.CondaTool()
	if err == nil {
		_, err = firstLine(ctx, tool, "--version")
	}
	if err != nil {
		check := failed("installer", Broken, err)
		check.Fix = build.InstallMicromamba
		return Section{spec.Name, true, []Check{check}}
	}
	return tryIfHere(ctx, spec, Check{Name: "installer", Detail: tool + " runs"}, false, opts)
}

// tryIfHere follows the check of what provides a server with the server's own,
// unless that would mean a download.
func tryIfHere(ctx context.Context, spec build.Spec, provider Check, here bool, opts Options) Section {
	checks := []Check{{"server", Untried, "not downloaded yet", "splab doctor --pg " + spec.Text}}
	if here {
		checks = tryServer(ctx, spec, opts).Checks
	}
	return Section{spec.Name, true, append([]Check{provider}, checks...)}
}

// failed sets an error's cause apart from its fix.
func failed(name string, state State, err error) Check {
	if fixable, ok := errors.AsType[*fault.Fixable](err); ok {
		return Check{Name: name, State: state, Detail: fixable.Cause, Fix: fixable.Command}
	}
	return Check{Name: name, State: state, Detail: err.Error()}
}
