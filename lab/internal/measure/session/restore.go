package session

import (
	"context"
	"errors"
	"slices"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// placeWriters gives each result that writes a database of its own, or has it restored.
//
// If one writer needs fresh data, all get it. They are then alike in starting on a new
// backend, and just after a checkpoint, which makes a page's first change cost more WAL.
// A sample of pgbench's repeats its work, which fresh data would not make steady.
func (s *Session) placeWriters(ctx context.Context) error {
	unsteady := slices.ContainsFunc(s.results, func(r *result) bool { return r.first.Unsteady != nil })
	for _, r := range s.results {
		r.restored = s.plan.Restore == experiment.RestoreOn ||
			s.plan.Restore != experiment.RestoreOff && unsteady && r.writes() && r.load == nil
		var err error
		if !r.restored && r.first.Work != nil {
			err = r.moveOut(ctx)
		}
		if err == nil && r.first.Answer == nil && r.Pgbench == nil {
			r.first.Answer, err = r.recheck(ctx, s.opts.Seed)
		}
		if err != nil {
			return err
		}
	}
	for _, at := range s.sites {
		if err := s.settle(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

// writes is false for a result that the server only seemed to write for.
func (r *result) writes() bool {
	work := r.first.Work
	return r.first.Unsteady != nil || work != nil && work.Rows+work.CatalogRows > 0
}

func (r *result) moveOut(ctx context.Context) (err error) {
	r.own, err = r.site.copy(ctx, r.data)
	return err
}

// settle readies a server for the passes.
func (s *Session) settle(ctx context.Context, at *site) (err error) {
	var needed []string
	for _, r := range s.results {
		if r.site != at {
			continue
		}
		// A database cannot be copied while anyone is connected to it.
		copied := func(other *result) bool { return other.restored && other.data == r.data }
		if !r.restored && r.own == nil && slices.ContainsFunc(s.results, copied) {
			if err := s.moveReaders(ctx, r); err != nil {
				return err
			}
		}
		needed = append(needed, r.data.name, r.home().name)
	}
	if err := at.dropAllBut(ctx, needed...); err != nil || needed == nil || at.Server.Host() == nil {
		return err
	}
	// Otherwise the set-up's dirty pages would be written during the samples.
	_, err = at.ask(ctx, "postgres", "checkpoint")
	return err
}

// moveReaders gives one copy to all that read the same data as first.
func (s *Session) moveReaders(ctx context.Context, first *result) error {
	err := first.moveOut(ctx)
	for _, r := range s.results {
		if r.data == first.data && !r.restored && r.own == nil {
			r.own = first.own
		}
	}
	return err
}

// Restore is for when a check after the timing pass has found a writer's work changed.
// It reports whether writers get fresh data from now on, and did not before.
func (s *Session) Restore(ctx context.Context, after record.Checks) (bool, error) {
	changed := func(r *result) bool { return !r.restored && after[r.key].Unsteady != nil }
	if s.plan.Restore == experiment.RestoreOff || !slices.ContainsFunc(s.results, changed) {
		return false, nil
	}
	for _, r := range s.results {
		if changed(r) {
			r.first.Unsteady = after[r.key].Unsteady
		}
		if r.writes() {
			r.restored = true
			r.own = nil
		}
	}
	var err error
	for _, at := range s.sites {
		err = errors.Join(err, s.settle(ctx, at))
	}
	return true, err
}

// freshBackend starts a backend in a new copy of the result's data, which goes with it.
func (r *result) freshBackend(ctx context.Context, seed uint64) (*backend, error) {
	name, err := r.site.Server.CopyDatabase(ctx, r.data.name)
	if err != nil {
		return nil, err
	}
	b, err := r.connectTo(ctx, name, seed)
	if err != nil {
		return nil, err
	}
	// if that fails, it goes with the server
	b.dropData = func() { _ = r.site.Server.DropDatabase(ctx, name) }
	if err := r.loadPages(ctx, b.conn); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// loadPages also maps them into the backend's memory, as a warm-up would have.
func (r *result) loadPages(ctx context.Context, conn *wire.Conn) error {
	if err := r.data.pages.Load(ctx, conn); err != nil {
		return err
	}
	return r.touched.Load(ctx, conn)
}
