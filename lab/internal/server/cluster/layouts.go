package cluster

import (
	"context"
	"errors"
	"path"
	"runtime"
	"slices"

	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

// pendingLayouts is what a cluster keeps of the call of Link.
type pendingLayouts struct {
	// order has the layouts that are yet to be linked.
	order  []int
	wanted func(module string) bool
}

// take removes a layout and those that follow it, as many as can be linked at once.
// It gives none if that layout is not pending.
func (p *pendingLayouts) take(layout int) []int {
	first := slices.Index(p.order, layout)
	if first < 0 {
		return nil
	}
	end := min(first+runtime.NumCPU(), len(p.order))
	taken := p.order[first:end]
	p.order = slices.Concat(p.order[:first], p.order[end:])
	return taken
}

func (c *private) Link(
	ctx context.Context, order []int, wanted func(module string) bool, status build.Status,
) error {
	c.pending = pendingLayouts{order, wanted}
	first := c.pending.take(order[0])
	var ofServer, ofExtensions error
	if c.build.Kind == record.Source {
		if ofServer = c.build.Link(ctx, first, wanted, status); ofServer == nil {
			c.info.Layouts = len(order)
		}
	}
	if c.overlay == nil {
		return ofServer
	}
	status("linking the extensions of " + c.build.Name)
	if ofExtensions = c.overlay.Link(ctx, first); ofExtensions == nil {
		c.info.Extensions = slices.Clone(c.info.Extensions) // Info has handed them out
		for i, e := range c.info.Extensions {
			if e.Layouts > 0 {
				c.info.Extensions[i].Layouts = len(order)
			}
		}
	}
	return errors.Join(ofServer, ofExtensions)
}

func (c *private) LinkAhead(ctx context.Context, layout int) error {
	pending := c.pending
	layouts := pending.take(layout)
	if len(layouts) == 0 {
		return nil
	}
	if c.info.Layouts > 1 {
		if err := c.build.Link(ctx, layouts, pending.wanted, func(string) {}); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(c.info.Extensions, func(e record.Extension) bool { return e.Layouts > 1 }) {
		if err := c.overlay.Link(ctx, layouts); err != nil {
			return err
		}
	}
	c.pending = pending
	return nil
}

// postgresIn returns the program that runs a layout.
func (c *private) postgresIn(ctx context.Context, layout int) (string, error) {
	if err := c.LinkAhead(ctx, layout); err != nil {
		return "", err
	}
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
