package counter

import (
	"context"

	"splab/lab/internal/measure"
)

// Plans runs one sample, and counts the plans that the backend made for it, at any depth. It needs the probe,
// whose hooks then stay in that backend.
func Plans(ctx context.Context, backend measure.Backend) (int, error) {
	r, err := workMeter.take(ctx, backend)
	return int(r.counts["statements_planned"]), err
}
