package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"splab/lab/internal/server"
)

// cellBench times cells on their real servers.
type cellBench struct {
	cells []*Cell
	// restarted are the servers to restart before each block.
	restarted []server.Server
	cpu       int
}

// NewBench returns a Bench whose results are the cells.
//
// Backends inherit their postmaster's address layout and shared memory, so
// fresh backends alone do not share out that luck when cells have data of their
// own, on several servers or in several databases. Then the servers are
// restarted before each block too, which also gives all data the same start in
// shared buffers.
func NewBench(cells []*Cell) Bench {
	b := &cellBench{cells: cells}
	if !slices.ContainsFunc(cells, func(c *Cell) bool { return c.Server != cells[0].Server || c.Database != cells[0].Database }) {
		return b
	}
	for _, cell := range cells {
		if !slices.Contains(b.restarted, cell.Server) {
			b.restarted = append(b.restarted, cell.Server)
		}
	}
	return b
}

func (b *cellBench) Size() int { return len(b.cells) }

func (b *cellBench) Renew(ctx context.Context) error {
	errs := make([]error, len(b.restarted))
	var wait sync.WaitGroup
	for i, srv := range b.restarted {
		wait.Go(func() { errs[i] = srv.Restart(ctx) })
	}
	wait.Wait()
	b.cpu = server.FreeCPU()
	return errors.Join(errs...)
}

func (b *cellBench) Open(ctx context.Context, result int, seed uint64) (Timer, error) {
	s, err := b.cells[result].openWarm(ctx, b.cpu, seed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.cells[result].Name, err)
	}
	return s, nil
}
