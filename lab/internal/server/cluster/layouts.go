package cluster

import (
	"context"
	"errors"
	"path"
	"slices"

	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

func (c *private) Link(
	ctx context.Context, layouts int, wanted func(module string) bool, status build.Status,
) error {
	var ofServer, ofExtensions error
	if c.build.Kind == record.Source {
		if ofServer = c.build.Link(ctx, layouts, wanted, status); ofServer == nil {
			c.info.Layouts = layouts
		}
	}
	if c.overlay == nil {
		return ofServer
	}
	status("linking the extensions of " + c.build.Name)
	if ofExtensions = c.overlay.Link(ctx, layouts); ofExtensions == nil {
		c.info.Extensions = slices.Clone(c.info.Extensions) // Info has handed them out
		for i, e := range c.info.Extensions {
			if e.Layouts > 0 {
				c.info.Extensions[i].Layouts = layouts
			}
		}
	}
	return errors.Join(ofServer, ofExtensions)
}

// postgresIn returns the program that runs a layout.
func (c *private) postgresIn(ctx context.Context, layout int) (string, error) {
	var server string
	if c.info.Layouts > 1 {
		server = c.build.LayoutDir(layout)
	}
	switch {
	case c.overlay != nil && c.info.HasLayouts():
		return c.overlay.Postgres, c.overlay.Choose(ctx, layout, server)
	case c.overlay != nil:
		return c.overlay.Postgres, nil
	case server != "":
		return path.Join(server, "bin", "postgres"), nil
	}
	return c.program("postgres"), nil
}
