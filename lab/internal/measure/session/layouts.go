package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

// fewestLayouts bounds their default number, which is one for each second of the budget.
// More would hardly be run, and each takes time to link.
const fewestLayouts = 8

// layouts is the number for each build that has them.
func (s *Session) layouts() int {
	if s.opts.Layouts > 0 {
		return s.opts.Layouts
	}
	return min(max(fewestLayouts, int(s.opts.Budget.Seconds())), build.KeptLayouts)
}

// shuffledLayouts follows the seed, so that short runs do not all meet the same few.
func (s *Session) shuffledLayouts() []int {
	if len(s.relinked) == 0 {
		return nil
	}
	order := rand.New(rand.NewPCG(uint64(s.opts.Seed), 4)).Perm(s.layouts())
	for i := range order {
		order[i]++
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
	for i, at := range s.sites {
		if !s.wantsLayouts(at.Server) {
			continue
		}
		err := at.Server.Link(ctx, s.layouts(), at.usesModule, s.opts.Progress.Stage)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		info := at.Server.Info()
		if err != nil {
			setup.Diagnostics = append(setup.Diagnostics, record.Diagnostic{
				Code: record.NoLayouts,
				Text: fmt.Sprintf("%s was timed only as it was first linked: %v", info.Name, err),
			})
		}
		setup.Servers[i] = info
		if info.HasLayouts() {
			s.relinked = append(s.relinked, at.Server)
		}
	}
	s.layoutOrder = s.shuffledLayouts()
	return nil
}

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
