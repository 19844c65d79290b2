// Package pgbench runs the real pgbench, and makes samples of its log.
//
// pgbench has no way to leave out its warm-up, or to run for less than a second. So it is
// started with no end, and logs when each transaction ends. A sample is a window of that log:
//
//	time = clients × the window's length / transactions that succeeded within it
//
// Where that is fair, one pgbench gives many windows, and is paused between them. Its log
// is then read by a clock that stands still during the pauses.
//
//	program.go   which pgbench runs
//	script.go    what it is given; job.go has its arguments, and cpus.go its CPUs
//	process.go   starting, pausing and ending it, here or in a container
//	log.go       reading its log; failure.go reads its errors
//	window.go    a log to samples
//	pace.go      how long a warm-up and a sample must be
package pgbench

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"splab/lab/internal/process"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// Program is a pgbench that works.
type Program struct {
	// owner is the server that it came with.
	owner   cluster.Server
	Version string
	// CPUs counts those that it may run on, and cpus lists them, where that can be known.
	CPUs int
	cpus []int
	// goesOn is set if it counts deadlocks and serialization failures, which end an older one's client.
	goesOn bool
}

// Find gives the pgbench for each server. Those on this machine all get the newest one's, as the
// client is part of a transaction's time, and versions draw different numbers from one seed.
func Find(ctx context.Context, servers []cluster.Server) (map[cluster.Server]*Program, error) {
	isHere := func(srv cluster.Server) bool { return srv.Host() != nil && srv.Build().Kind != record.Docker }
	var newest cluster.Server
	for _, srv := range servers {
		if isHere(srv) && (newest == nil || srv.Info().VersionNum > newest.Info().VersionNum) {
			newest = srv
		}
	}
	programs := map[cluster.Server]*Program{}
	for _, srv := range servers {
		owner := srv
		if isHere(srv) {
			owner = newest
		}
		if programs[owner] == nil {
			var err error
			if programs[owner], err = programOf(ctx, owner); err != nil {
				return nil, err
			}
		}
		programs[srv] = programs[owner]
	}
	return programs, nil
}

func programOf(ctx context.Context, owner cluster.Server) (*Program, error) {
	p := &Program{owner: owner, CPUs: runtime.NumCPU()}
	version, err := p.say(ctx, "--version")
	if err != nil {
		return nil, err
	}
	if words := strings.Fields(version); len(words) > 2 { // "pgbench (PostgreSQL) 18.1"
		p.Version = words[2]
	}
	help, err := p.say(ctx, "--help")
	if err != nil {
		return nil, err
	}
	p.goesOn = strings.Contains(help, "--failures-detailed")
	if p.cpus = allowedCPUs(ctx, owner.Host()); p.cpus != nil {
		p.CPUs = len(p.cpus) // a container may be in a virtual machine
	}
	if owner.Build().Kind != record.Docker {
		p.CPUs = min(p.CPUs, runtime.GOMAXPROCS(0)) // which Go has lowered to any quota of its cgroup
	}
	return p, nil
}

func (p *Program) say(ctx context.Context, args ...string) (string, error) {
	cmd, err := p.owner.Client(ctx, "pgbench", "", args...)
	if err != nil {
		return "", err
	}
	said, err := process.Combined(ctx, cmd)
	if err != nil {
		return "", fmt.Errorf("the pgbench for %s does not run: %w", p.owner.Info().Name, err)
	}
	return said, nil
}

// CanPin reports whether pgbench can be held to CPUs.
func (p *Program) CanPin(ctx context.Context) bool {
	return p.cpus != nil &&
		p.owner.Host().Observer(ctx, "taskset", "-c", strconv.Itoa(p.cpus[0]), "true").Run() == nil
}
