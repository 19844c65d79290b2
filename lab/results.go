package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/record"
	"splab/lab/internal/server"
)

// prepare makes the data on every server, and lays out the run's results.
func (c *comparison) prepare(ctx context.Context) error {
	run := c.run.record
	for _, srv := range c.servers {
		if missing := srv.Extension(server.Probe); missing != nil && c.opts.Cache == "cold" {
			return fmt.Errorf("--cache cold needs splab's extension: %w", missing)
		}
		c.progress(Progress{Stage: "preparing data on " + srv.Info().Name})
		cells, skipped, err := session.Prepare(ctx, srv, c.plan.Cases, len(c.servers) > 1, c.opts.Timeout)
		if err != nil {
			return err
		}
		c.cells, run.Skipped = append(c.cells, cells...), append(run.Skipped, skipped...)
	}
	if len(c.cells) == 0 {
		var reasons strings.Builder
		for _, skip := range run.Skipped {
			fmt.Fprintf(&reasons, "\n  %s: %s", skip.Variant, skip.Reason)
		}
		return fmt.Errorf("no variant can run here:%s", reasons.String())
	}
	// The plan's order, with each case's servers side by side.
	position := map[string]int{}
	for i, each := range c.plan.Cases {
		position[each.Variant+each.Point] = i
	}
	slices.SortStableFunc(c.cells, func(a, b *session.Cell) int { return position[a.Variant+a.Point] - position[b.Variant+b.Point] })
	for _, cell := range c.cells {
		if c.opts.Cache == "cold" {
			cell.Chill = c.chill
			if cell.Repeat > 1 || cell.Copies > 1 {
				c.warn(cell.Variant + " runs its SQL many times in a sample, and only the first time is the cache cold.")
			}
		}
		run.Results = append(run.Results, c.newResult(cell))
	}
	for i := range run.Skipped {
		c.weighSkip(&run.Skipped[i])
	}
	return nil
}

// weighSkip notes whether a skipped variant was asked for, and warns if it was
// to be a baseline.
func (c *comparison) weighSkip(skip *record.Skipped) {
	skip.Named = slices.Contains(c.plan.Named, skip.Variant)
	standIn := c.standInFor(*skip)
	if standIn == nil {
		return
	}
	skip.StandIn = strings.TrimSuffix(standIn.Name, standIn.Point)
	c.warn(fmt.Sprintf("The baseline, %s, was skipped, so %s stands in for it.", skip.Name(len(c.servers)), skip.StandIn))
}

// standInFor returns the cell that is a baseline only because of skip, if any.
func (c *comparison) standInFor(skip record.Skipped) *session.Cell {
	if len(c.servers) == 1 {
		if skip.Variant == c.plan.Baseline {
			return c.cells[0]
		}
		return nil
	}
	for _, cell := range c.cells {
		if base := c.baselineOf(cell); cell.Variant == skip.Variant && base != cell && skip.Server == c.servers[0].Info().Name {
			return base
		}
	}
	return nil
}

func (c *comparison) chill(ctx context.Context, conn *server.Conn) error {
	warning, err := counter.Evict(ctx, conn)
	c.warn(warning)
	return err
}

func (c *comparison) newResult(cell *session.Cell) record.Result {
	result := record.Result{Name: cell.Name, Variant: cell.Variant, Server: cell.Server.Info().Name, Params: cell.Params,
		Description: cell.Description, SQL: cell.SQL.String(), Units: cell.Units, Rate: cell.Rate,
		Published: cell.Published, Samples: []record.Sample{}}
	baseline := c.baselineOf(cell)
	if baseline != cell {
		result.Baseline = baseline.Name
	}
	if len(c.servers) == 1 && baseline != cell && baseline.Published > 0 {
		result.PublishedRatio = cell.Published / baseline.Published
	}
	return result
}

// baselineOf returns what cell is compared with; itself if it is a baseline.
func (c *comparison) baselineOf(cell *session.Cell) *session.Cell {
	if len(c.servers) > 1 {
		return c.firstAt(cell.Point, cell.Variant)
	}
	return c.referenceAt(cell.Point)
}

// referenceAt is the baseline variant at a sweep point, or the first that runs there.
func (c *comparison) referenceAt(point string) *session.Cell {
	return cmp.Or(c.firstAt(point, c.plan.Baseline), c.firstAt(point, ""))
}

// firstAt returns the first cell of that variant, or of any, at a sweep point.
func (c *comparison) firstAt(point, variant string) *session.Cell {
	for _, cell := range c.cells {
		if cell.Point == point && (variant == "" || cell.Variant == variant) {
			return cell
		}
	}
	return nil
}

// checkAnswers runs each cell once, and compares what they return.
func (c *comparison) checkAnswers(ctx context.Context) error {
	c.progress(Progress{Stage: "checking answers"})
	for i, cell := range c.cells {
		trial, err := cell.Try(ctx, c.run.record.Seed)
		if err != nil {
			return fmt.Errorf("%s: %w", cell.Name, err)
		}
		c.trials = append(c.trials, trial)
		c.run.record.Results[i].Answer = trial.Answer.String()
	}
	trialOf := func(cell *session.Cell) session.Trial { return c.trials[slices.Index(c.cells, cell)] }
	for _, cell := range c.cells {
		if base := c.baselineOf(cell); len(c.servers) > 1 && trialOf(base).Plan != trialOf(cell).Plan {
			c.warn(fmt.Sprintf("The comparison may be unfair, as the plans differ: %s has %s, and %s has %s.",
				base.Name, trialOf(base).Plan, cell.Name, trialOf(cell).Plan))
		}
		reference := c.referenceAt(cell.Point)
		want, got := trialOf(reference).Answer.Differs(trialOf(cell).Answer, c.plan.Tolerance)
		switch {
		case want == "" || c.plan.Answers == experiment.MayDiffer:
		case c.plan.Answers == experiment.ShouldBeEqual:
			c.warn(fmt.Sprintf("The answers differ, so these may not do the same job: %s gives %s, and %s gives %s.", reference.Name, want, cell.Name, got))
		default:
			return fmt.Errorf("the answers differ, so nothing was timed:\n  %s: %s\n  %s: %s\n"+
				"Fix the variant, or if they are meant to differ, put answers = \"any\" in the experiment", reference.Name, want, cell.Name, got)
		}
	}
	return nil
}
