package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

// fewestLayouts bounds their default number, which is one for each second of the budget.
// More would hardly be run.
const fewestLayouts = 8

// layouts is the number for each build that has them.
func (s *Session) layouts() int {
	if s.opts.Layouts > 0 {
		return s.opts.Layouts
	}
	return min(max(fewestLayouts, int(s.opts.Budget.Seconds())), build.KeptLayouts)
}

// shuffledLayouts follows the seed, but only within each group of fewestLayouts. A run that ends
// early then needs the same few as the last one did, which a build in the cache already has.
func (s *Session) shuffledLayouts() []int {
	order := make([]int, s.layouts())
	for i := range order {
		order[i] = i + 1
	}
	rng := rand.New(rand.NewPCG(uint64(s.opts.Seed), 4))
	for group := range slices.Chunk(order, fewestLayouts) {
		rng.Shuffle(len(group), func(i, j int) { group[i], group[j] = group[j], group[i] })
	}
	return order
}

// noteModules remembers what a backend of a source build has loaded. Only Linux says.
func (s *site) noteModules(ctx context.Context, pid int) {
	if s.Server.Build().Kind != record.Source {
		return
	}
	maps, _ := s.Server.Host().ReadFile(ctx, fmt.Sprintf("/proc/%d/maps", pid))
	s.mapped += string(maps)
}

// usesModule always counts PL/pgSQL, which a variant may reach only now and then.
func (s *site) usesModule(file string) bool {
	return strings.HasPrefix(file, "plpgsql.") || strings.Contains(s.mapped, "/"+file+"\n")
}

// wantsLayouts is false for an extension that is compared with nothing built apart from it,
// unless the user asks: restarts would cost more than they tell.
func (s *Session) wantsLayouts(srv cluster.Server) bool {
	b := srv.Build()
	varied := b.Kind == record.Source || len(b.Given()) > 0 && (len(s.servers) > 1 || s.opts.Layouts > 1)
	return varied && s.layouts() > 1 && s.firstOn(srv) != nil && s.mayRestart()
}

// linkLayouts follows the trials, which show the modules that matter.
func (s *Session) linkLayouts(ctx context.Context, setup *record.Setup) error {
	order := s.shuffledLayouts()
	for i, at := range s.sites {
		if !s.wantsLayouts(at.Server) {
			continue
		}
		err := at.Server.Link(ctx, order, at.usesModule, s.opts.Progress.Stage)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		info := at.describe()
		if err != nil {
			setup.Diagnostics = append(setup.Diagnostics, record.Diagnostic{
				Code: record.NoLayouts,
				Text: fmt.Sprintf("%s was timed only as it was first linked: %v", info.Name, err),
			})
		}
		setup.Servers[i] = info
		if info.HasLayouts() {
			s.relinked = append(s.relinked, at.Server)
			s.layoutOrder = order
		}
	}
	return nil
}

// nextLayout gives the layout of the block that is about to begin, and has it linked.
func (p *timingPass) nextLayout(ctx context.Context) (int, error) {
	if len(p.layoutOrder) == 0 {
		return build.AsLinked, nil
	}
	layout := p.layoutOrder[p.blocks%len(p.layoutOrder)]
	began := time.Now()
	err := cluster.InParallel(p.relinked, func(srv cluster.Server) error {
		return srv.LinkAhead(ctx, layout)
	})
	p.linking += time.Since(began)
	return layout, err
}

// now is the pass's clock. It stands still while layouts are linked, so that the budget buys
// as many samples whatever the cache has.
func (p *timingPass) now() time.Time { return time.Now().Add(-p.linking) }

// restart runs that layout on those of the servers that have layouts.
func (s *Session) restart(ctx context.Context, servers []cluster.Server, layout int) error {
	// Whichever goes first gets the memory that was freed first, so that is left to chance.
	servers = slices.Clone(servers)
	rand.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	return cluster.InParallel(servers, func(srv cluster.Server) error {
		if slices.Contains(s.relinked, srv) {
			return srv.Restart(ctx, layout)
		}
		return srv.Restart(ctx, build.AsLinked)
	})
}
