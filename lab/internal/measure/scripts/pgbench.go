package scripts

import (
	"context"
	"fmt"
	"strconv"

	"splab/lab/internal/process"
	"splab/lab/internal/server/cluster"
)

// initializePgbench makes pgbench's tables, with the settings that psql would have had.
func (j Job) initializePgbench(ctx context.Context) error {
	address := j.Server.Address(j.Database, j.Settings.With(j.Before.Settings))
	cmd, err := j.Server.Client(ctx, "pgbench", "",
		"--initialize", "--quiet", "--scale", strconv.Itoa(j.Step.Scale), address)
	if err == nil {
		_, err = process.Combined(ctx, cmd)
	}
	if err != nil {
		return cluster.WithLog(j.Server, fmt.Errorf("--setup %s: %w", j.Step.Name, err))
	}
	return nil
}
