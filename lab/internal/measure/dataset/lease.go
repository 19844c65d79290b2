package dataset

import (
	"context"
	"fmt"

	"splab/lab/internal/measure"
	"splab/lab/internal/server/cluster"
)

// Lease is a database in which a result may run so many executions.
type Lease struct {
	*Database
	// Lifetime is zero if there is no limit.
	Lifetime int
	// End drops the database, if it is a copy that was made for this lease.
	End func()
}

// Room is the number of executions that the data can still serve.
func (l Lease) Room() int {
	if l.Lifetime == 0 {
		return measure.Unlimited
	}
	return max(0, l.Lifetime-l.Executions)
}

// ForEver is a lease on a database that is not renewed.
func ForEver(in *Database) Lease { return Lease{Database: in, End: func() {}} }

// LeaseCopy is Copy, for so many executions. Whoever gets a lease must end it.
func (s *Store) LeaseCopy(
	ctx context.Context, from *Database, further cluster.Pages, lifetime int,
) (Lease, error) {
	if s.failedDrop != nil { // More copies would fill the disk.
		return Lease{}, fmt.Errorf("dropping a copy of the data: %w", s.failedDrop)
	}
	fresh, err := s.Copy(ctx, from, further)
	if err != nil {
		return Lease{}, err
	}
	end := func() { s.failedDrop = s.Drop(ctx, fresh.Name) }
	return Lease{Database: fresh, Lifetime: lifetime, End: end}, nil
}
