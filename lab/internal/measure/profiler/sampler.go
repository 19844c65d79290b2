// Package profiler turns live backends into profiles, with perf or with the sampler
// in splab_probe.
//
// A recording runs a result's samples on several backends, and observes each only
// between the start and the end of a sample. Either sampler sorts that time three
// ways. Running time has a stack. Waiting is time off the CPU that the work asked
// for: it has wall time but no CPU time. Preemption is time that other processes
// took, and is left out.
//
// With either, the probe follows each backend through the user's SQL, so that a stack
// has a place there and a wait has its event. Parallel workers sample themselves, and so
// do the backends of pgbench.
package profiler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/measure"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/host"
)

// Mode is a value of --profile.
type Mode string

// The modes.
const (
	// Auto is the first of Perf and Self that works.
	Auto Mode = "auto"
	Perf Mode = "perf"
	Self Mode = "self"
	Off  Mode = "off"
	// Quickest is the first of Self and Perf that works. It is no value of the flag.
	Quickest Mode = "quickest"
)

// IsChosen is false for a mode that takes whichever sampler works.
func (m Mode) IsChosen() bool { return m != Auto && m != Quickest }

// Sampler records profiles on one server, one at a time. Nothing runs between recordings.
type Sampler struct {
	method  method
	host    host.Host
	symbols *symbol.Resolver
	noPerf  error
	noProbe error
}

// method is one way of seeing stacks.
type method interface {
	mode() Mode
	record(ctx context.Context, j *job) (*recording, error)
}

// New returns a sampler that has just worked on a backend from open. mode is not Off.
func New(ctx context.Context, mode Mode, srv cluster.Server, open measure.Opener) (*Sampler, error) {
	s, err := newSampler(srv)
	if err != nil {
		return nil, err
	}
	backend, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer backend.Close()

	var failures []error
	for _, candidate := range candidates[mode] {
		err := s.adopt(ctx, candidate, srv, backend)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err == nil {
			return s, nil
		}
		failures = append(failures, err)
	}
	if mode == Perf {
		return nil, fmt.Errorf("%w; or use --profile self, which needs no privilege", s.noPerf)
	}
	return nil, errors.Join(failures...)
}

// candidates are the samplers that each mode tries, in order.
var candidates = map[Mode][]Mode{Auto: {Perf, Self}, Quickest: {Self, Perf}, Perf: {Perf}, Self: {Self}}

// adopt makes Perf or Self the method, and says why it does not work, if it does not.
func (s *Sampler) adopt(ctx context.Context, mode Mode, srv cluster.Server, backend measure.Backend) error {
	if mode == Perf {
		s.method = newPerf(ctx, s.host)
		if err := s.try(ctx, backend); err != nil {
			s.noPerf = diagnosePerf(ctx, srv, err)
		}
		return s.noPerf
	}
	s.method = &self{bufferKB: selfBufferKB}
	err := s.noProbe
	if err == nil {
		err = s.try(ctx, backend)
	}
	if err != nil {
		return fmt.Errorf("the backend cannot sample itself: %w", err)
	}
	return nil
}

func newSampler(srv cluster.Server) (*Sampler, error) {
	host := srv.Host()
	if host == nil {
		return nil, errors.New("splab profiles only servers that it starts; use --pg local, " +
			"conda:VERSION or docker:VERSION")
	}
	s := &Sampler{host: host, symbols: symbol.New(host), noProbe: srv.Extension(build.Probe)}
	s.symbols.Sources = srv.SourceFile
	return s, nil
}

// Mode is Perf or Self.
func (s *Sampler) Mode() Mode { return s.method.mode() }

// Symbols has the modules that the profiles have needed so far.
func (s *Sampler) Symbols() *symbol.Resolver { return s.symbols }

// NoPerf says why Auto did not take perf, and how to fix that. Else it is nil.
func (s *Sampler) NoPerf() error { return s.noPerf }

// Record profiles what open's backends run, for about budget in all, on several
// fresh backends. Each runs at least once, however long that takes. execution is the time of one, or zero.
func (s *Sampler) Record(
	ctx context.Context, open measure.Opener, budget, execution time.Duration,
) (*profile.Profile, error) {
	j, err := newJob(ctx, s.host, open, budget, execution)
	if err != nil {
		return nil, err
	}
	defer j.close()
	p, err := s.profile(ctx, j)
	if (err == nil && stacksOf(p) < fewestStacks || errors.Is(err, errNoSamples)) && j.usesUpData {
		return nil, ErrThin
	}
	return p, err
}

func stacksOf(p *profile.Profile) (stacks int64) {
	for _, sample := range p.Sample {
		stacks += sample.Value[0]
	}
	return stacks
}

// ErrThin is for work that uses up its data, and is too short to be seen in the copies that fit.
var ErrThin = errors.New("it needs new copies of the data, and the work on those that fit the time is too " +
	"short to show a cause; raise --time, give the SQL more rows, or undo it with ROLLBACK or --reset")

func (s *Sampler) profile(ctx context.Context, j *job) (*profile.Profile, error) {
	noPlaces := s.prepare(ctx, j)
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
	if j.hasProbe {
		if err := r.nameWaits(ctx, j.backends[0].Conn()); err != nil {
			return nil, err
		}
	} else {
		r.warn(record.NoPlaces, "there are no lines, statements, plan nodes, waits or parallel workers "+
			"in the profile: "+noPlaces.Error(), "")
	}
	return s.finish(ctx, r)
}

// finish gives a recording its names.
func (s *Sampler) finish(ctx context.Context, r *recording) (*profile.Profile, error) {
	p, err := r.profile(s.Mode())
	if err != nil {
		return nil, err
	}
	if err := s.symbols.Resolve(ctx, p); err != nil {
		return nil, err
	}
	r.addExecution()
	p = p.Compact()
	return p, p.CheckValid()
}

// prepare has the probe set its hooks before any run. It returns why that cannot be,
// in which case perf still works.
func (s *Sampler) prepare(ctx context.Context, j *job) error {
	if s.noProbe != nil {
		return s.noProbe
	}
	for _, backend := range j.backends {
		if _, _, err := readReports(ctx, backend.Conn()); err != nil {
			return err
		}
	}
	j.hasProbe = true
	return nil
}

var errBrokenStacks = errors.New("its stacks do not reach the backend's main loop")

// try records a short query. A tool can start well and still see nothing.
func (s *Sampler) try(ctx context.Context, backend measure.Backend) error {
	p, err := s.profile(ctx, &job{
		host: s.host, backends: []measure.Backend{trial{backend}}, budget: 40 * time.Millisecond,
	})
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

// trial is a few milliseconds of work in place of a backend's sample.
type trial struct{ measure.Backend }

func (trial) Reset(context.Context) error  { return nil }
func (trial) Finish(context.Context) error { return nil }

func (t trial) Run(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := t.Conn().Exec(ctx, "select pg_catalog.count(*) from pg_catalog.generate_series(1, 50000)")
	return time.Since(start), err
}
