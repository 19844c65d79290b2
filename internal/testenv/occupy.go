package testenv

import (
	"context"
	"runtime"
	"testing"
)

// OccupyCPUs keeps a thread busy for each CPU until the test ends.
func OccupyCPUs(tb testing.TB) {
	for range runtime.NumCPU() {
		go func(ctx context.Context) {
			for ctx.Err() == nil {
				runtime.Gosched() // which leaves the test's own goroutines their turns
			}
		}(tb.Context())
	}
}
