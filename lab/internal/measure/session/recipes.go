package session

import (
	"context"
	"fmt"
	"math"
	"slices"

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
	for _, r := range s.results {
		if r.first.Answer == nil && r.Pgbench == nil {
			var err error
			if r.first.Answer, err = r.takeAnswer(ctx, s.opts.Seed); err != nil {
				return err
			}
		}
	}
	for _, at := range s.sites {
		if err := s.dropUnneeded(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

// groupOf gives the results that share r's baseline, r included.
func (s *Session) groupOf(r *result) []*result {
	axis := record.AxisFor(len(s.servers))
	if s.plan.Survey {
		axis = record.Builds
	}
	return slices.DeleteFunc(slices.Clone(s.results), func(other *result) bool {
		return axis.Group(other.key) != axis.Group(r.key)
	})
}

// decide gives the recipe that the facts so far call for.
func (s *Session) decide(r *result) recipe.Recipe {
	var facts []recipe.Facts
	for _, member := range s.groupOf(r) {
		facts = append(facts, member.facts)
	}
	choices := recipe.Choices{Restore: s.plan.Restore, NoPinning: s.opts.NoPinning, Pgbench: r.load != nil}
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
			if err := r.site.drop(ctx, r.own.name); err != nil {
				return err
			}
			r.own = nil
		}
		if r.facts.Writes && r.recipe.Lifetime == 0 {
			var err error
			if r.own, err = r.site.copy(ctx, r.data, r.touched); err != nil {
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
			needed = append(needed, r.data.name, r.home().name)
		}
	}
	if err := at.dropAllBut(ctx, needed...); err != nil || needed == nil || at.Server.Host() == nil {
		return err
	}
	// Otherwise the set-up's dirty pages would be written during the samples.
	_, err := at.ask(ctx, "postgres", "checkpoint")
	return err
}

// lease is a database in which a result may run so many executions.
type lease struct {
	*database
	lifetime int
	// end drops the database, if it is a copy that was made for this lease.
	end func()
}

// room is the number of executions that the data can still serve.
func (l lease) room() int {
	if l.lifetime == 0 {
		return math.MaxInt
	}
	return max(0, l.lifetime-l.executions)
}

// forEver is a lease on a database that is not renewed.
func forEver(in *database) lease { return lease{database: in, end: func() {}} }

// lease takes a recipe's lifetime. Whoever gets a lease must end it.
func (r *result) lease(ctx context.Context, lifetime int) (lease, error) {
	if lifetime == 0 {
		return forEver(r.home()), nil
	}
	if err := r.site.failedDrop; err != nil { // More copies would fill the disk.
		return lease{}, fmt.Errorf("dropping a copy of the data: %w", err)
	}
	fresh, err := r.site.copy(ctx, r.data, r.touched)
	if err != nil {
		return lease{}, err
	}
	r.copyTimes = append(r.copyTimes, r.site.copyTime)
	end := func() { r.site.failedDrop = r.site.drop(ctx, fresh.name) }
	return lease{database: fresh, lifetime: lifetime, end: end}, nil
}
