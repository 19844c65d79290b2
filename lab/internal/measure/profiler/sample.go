// Package profiler turns live backends into profiles, with perf or with the
// sampler in splab_probe. It reaches the server only through server.Host and
// server.Conn, so the backends may be in a container inside a virtual machine.
package profiler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/fault"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/server"
)

// Sampler records profiles on one server, one at a time.
type Sampler struct {
	method  method
	host    server.Host
	symbols *symbol.Resolver
	note    string
}

// method is one way of seeing stacks.
type method interface {
	name() string
	record(ctx context.Context, j *job) (*recording, error)
}

// New returns a sampler that has just worked on a backend from open. The mode
// is "perf", "self", or "auto" for the first of those that works.
func New(ctx context.Context, mode string, srv server.Server, open server.Opener) (*Sampler, error) {
	if mode != "auto" && mode != "perf" && mode != "self" {
		return nil, fault.Inputf("there is no sampler %q; use auto, perf or self", mode)
	}
	host := srv.Host()
	if host == nil {
		return nil, errors.New("splab profiles only servers that it starts; use --pg local, conda:VERSION or docker:VERSION")
	}
	subject, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer subject.Close()

	s := &Sampler{host: host, symbols: symbol.New(host)}
	var noPerf error
	if mode != "self" {
		s.method = newPerf(ctx, host)
		if noPerf = s.try(ctx, subject); noPerf == nil {
			return s, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		noPerf = diagnosePerf(ctx, srv, noPerf)
		if mode == "perf" {
			return nil, fmt.Errorf("%w; or use --profile self, which needs no privilege", noPerf)
		}
		s.note = noPerf.Error()
	}

	s.method = &self{bufferKB: selfBufferKB}
	if err = srv.Extension(server.Probe); err == nil {
		err = s.try(ctx, subject)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, errors.Join(noPerf, fmt.Errorf("the backend cannot sample itself: %w", err))
	}
	return s, nil
}

// Name is "perf" or "self".
func (s *Sampler) Name() string { return s.method.name() }

// Note says why "auto" did not take perf, and how to fix that. Else it is empty.
func (s *Sampler) Note() string { return s.note }

// Close releases the symbol tables. Nothing runs between recordings.
func (s *Sampler) Close() { s.symbols = symbol.New(s.host) }

// Record profiles what open's subjects run, for about budget in all, on several
// fresh backends. Each runs at least once, however long that takes.
func (s *Sampler) Record(ctx context.Context, open server.Opener, budget time.Duration) (*profile.Profile, error) {
	j, err := newJob(ctx, s.host, open, budget)
	if err != nil {
		return nil, err
	}
	defer j.close()
	return s.profile(ctx, j)
}

func (s *Sampler) profile(ctx context.Context, j *job) (*profile.Profile, error) {
	r, err := s.method.record(ctx, j)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	if r.roundTrip, r.meanTrip, err = j.roundTrip(ctx); err != nil {
		return nil, err
	}
	p, err := r.profile(s.Name())
	if err != nil {
		return nil, err
	}
	if err := s.symbols.Resolve(ctx, p); err != nil {
		return nil, err
	}
	return p, p.CheckValid()
}

var errBrokenStacks = errors.New("its stacks do not reach the backend's main loop")

// try records a short query. A tool can start well and still see nothing.
func (s *Sampler) try(ctx context.Context, subject server.Subject) error {
	p, err := s.profile(ctx, &job{host: s.host, subjects: []server.Subject{trial{subject}}, budget: 40 * time.Millisecond})
	if err != nil {
		return err
	}
	for _, f := range p.Function {
		if f.Name == "PostgresMain" {
			return nil
		}
	}
	return errBrokenStacks
}

// trial is a few milliseconds of work on another subject's backend.
type trial struct{ server.Subject }

func (trial) Reset(context.Context) error  { return nil }
func (trial) Finish(context.Context) error { return nil }

func (t trial) Run(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := t.Conn().Exec(ctx, "select pg_catalog.count(*) from pg_catalog.generate_series(1, 50000)")
	return time.Since(start), err
}
