package session

import (
	"context"

	"splab/lab/internal/measure/dataset"
)

// spareData serves a result's untimed executions after its profile. Their backends take turns on one copy
// of the data while that lasts, since to make a copy takes longer than they do.
type spareData struct {
	result *result
	lease  dataset.Lease
}

// open starts a backend, not yet warmed, on data that can serve so many executions. The backend before it
// must have been closed.
func (s *spareData) open(ctx context.Context, executions int, seed uint64) (*backend, error) {
	if s.lease.Database == nil || s.lease.Room() < executions {
		s.end()
		lease, err := s.result.lease(ctx, s.result.recipe.Lifetime)
		if err != nil {
			return nil, err
		}
		s.lease = lease
	}
	lent := s.lease
	lent.End = func() {}
	return s.result.openIn(ctx, lent, anyCPU, seed)
}

func (s *spareData) end() {
	if s.lease.Database != nil {
		s.lease.End()
	}
	s.lease = dataset.Lease{}
}
