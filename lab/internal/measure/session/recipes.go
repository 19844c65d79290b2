package session

import (
	"context"
	"slices"

	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

// This file gives each result its recipe, and the data that the recipe calls for.

// begin readies the results and the servers for the passes, once all trials are done.
func (s *Session) begin(ctx context.Context) error {
	if err := s.follow(ctx, s.results); err != nil {
		return err
	}
	for _, at := range s.sites {
		if err := s.dropUnneeded(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) grouping() record.Grouping {
	axis := record.ContrastAxis(len(s.servers), len(s.plan.VariantNames()), s.plan.Survey)
	return record.Grouping{Axis: axis, Swept: s.plan.Swept}
}

// groupOf gives the results that share r's baseline, r included.
func (s *Session) groupOf(r *result) []*result {
	grouping := s.grouping()
	return slices.DeleteFunc(slices.Clone(s.results), func(other *result) bool {
		return grouping.Group(other.key) != grouping.Group(r.key)
	})
}

// decide gives the recipe that the facts so far call for.
func (s *Session) decide(r *result) recipe.Recipe {
	choices := recipe.Choices{Restore: s.plan.Restore, NoPinning: s.opts.NoPinning, Pgbench: r.load != nil}
	var facts []recipe.Facts
	for _, member := range s.groupOf(r) {
		facts = append(facts, member.facts)
		if member.key.Point != r.key.Point || member == r {
			choices.ClientsAtPoints = append(choices.ClientsAtPoints, member.Clients)
		}
	}
	return recipe.Decide(choices, facts)
}

// follow gives the results the recipes that their facts call for, and the data for those.
func (s *Session) follow(ctx context.Context, results []*result) error {
	for _, r := range results {
		r.recipe = s.decide(r)
	}
	return renewData(ctx, results)
}

// renewData has each writer that goes on begin again on a new copy of its data. Every pass after the timing
// pass begins so: that has shown that the data lasts as long as a pass, but not that it lasts longer.
func renewData(ctx context.Context, results []*result) error {
	for _, r := range results {
		if r.own != nil {
			if err := r.site.Drop(ctx, r.own.Name); err != nil {
				return err
			}
			r.own = nil
		}
		if r.facts.Writes && r.recipe.Lifetime == 0 {
			var err error
			if r.own, err = r.site.Copy(ctx, r.data, r.touched); err != nil {
				return err
			}
		}
	}
	return nil
}

// learn adds a timing pass's finding to the facts, and reports whether they call for another recipe.
func (s *Session) learn(misfit timing.Misfit) bool {
	r := s.result(misfit.Key)
	r.facts = r.facts.With(misfit)
	return !s.decide(r).Equal(r.recipe)
}

// dropUnneeded readies a server for the passes.
func (s *Session) dropUnneeded(ctx context.Context, at *site) error {
	var needed []string
	for _, r := range s.results {
		if r.site == at {
			needed = append(needed, r.data.Name, r.home().Name)
		}
	}
	if err := at.DropAllBut(ctx, needed...); err != nil || needed == nil || at.Server.Host() == nil {
		return err
	}
	// Otherwise the set-up's dirty pages would be written during the samples.
	return at.Exec(ctx, "postgres", "checkpoint")
}

// lease takes a recipe's lifetime. Whoever gets a lease must end it.
func (r *result) lease(ctx context.Context, lifetime int) (dataset.Lease, error) {
	if lifetime == 0 {
		return dataset.ForEver(r.home()), nil
	}
	fresh, err := r.site.LeaseCopy(ctx, r.data, r.touched, lifetime)
	if err == nil {
		r.copyTimes = append(r.copyTimes, r.site.CopyTime)
	}
	return fresh, err
}
