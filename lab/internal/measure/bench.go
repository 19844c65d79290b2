package measure

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"splab/lab/internal/server"
)

// cellBench times cells on their real servers.
type cellBench struct {
	cells []*Cell
	// restarted are the servers to restart between blocks.
	restarted []server.Server
	cpu       int
}

// NewBench returns a Bench whose results are the cells.
//
// Backends inherit their postmaster's address layout and shared memory, so
// fresh backends alone do not share out that luck when cells are on several
// servers. Then the servers are restarted between blocks too.
func NewBench(cells []*Cell) Bench {
	b := &cellBench{cells: cells}
	for _, cell := range cells {
		if !slices.Contains(b.restarted, cell.Server) {
			b.restarted = append(b.restarted, cell.Server)
		}
	}
	if len(b.restarted) == 1 || os.Getenv("X_NORESTART") != "" {
		b.restarted = nil
	}
	return b
}

func (b *cellBench) Size() int { return len(b.cells) }

func (b *cellBench) Renew(ctx context.Context, block int) error {
	errs := make([]error, len(b.restarted))
	var wait sync.WaitGroup
	for i, srv := range b.restarted {
		if block > 0 {
			wait.Go(func() { errs[i] = srv.Restart(ctx) })
		}
	}
	wait.Wait()
	b.cpu = server.FreeCPU()
	if os.Getenv("X_NOPIN") != "" {
		b.cpu = -1
	}
	return errors.Join(errs...)
}

func (b *cellBench) Open(ctx context.Context, result int, seed uint64) (Timer, error) {
	s, err := b.cells[result].openWarm(ctx, b.cpu, seed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.cells[result].Name, err)
	}
	return s, nil
}
