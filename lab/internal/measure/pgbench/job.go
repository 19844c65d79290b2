package pgbench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// endless is a value of --time that no run reaches.
const endless = "10000000"

// Job is one run of pgbench.
type Job struct {
	*Program
	Script Script
	// Address is that of the database.
	Address  string
	Protocol string
	Clients  int
	Seed     uint64
	// Transactions, unless it is zero, ends each client after so many.
	Transactions int
	Placing      Placing
	// FirstCPU is where a pinned pgbench begins to place its clients, if it may use that CPU.
	FirstCPU int
	// OnRunningServer is set if the role has no rights beyond its database.
	OnRunningServer bool
	// Ahead is how far the clock where pgbench runs is ahead of this machine's.
	Ahead time.Duration
}

// Placing is how clients are spread over processes and CPUs. It bears on their times, so results
// that are compared must have the same. CanPin must allow any but Unpinned.
type Placing int

// The placings.
const (
	// Unpinned is one pgbench, left to the scheduler.
	Unpinned Placing = iota
	// ByCPU gives each CPU a pgbench of its own, whose backends join it there.
	ByCPU
	// ByClient gives each client one, for scripts that use :client_id, which each pgbench counts from 0.
	ByClient
)

// Threads counts pgbench's, in all its processes.
func (p *Program) Threads(clients int, placing Placing) int {
	if placing == ByClient {
		return clients
	}
	return min(clients, p.CPUs)
}

// lane is one process of pgbench's, with some of the clients.
//
// Left to the scheduler, a client and its backend may be on one CPU or on two, for seconds at a
// time, and a short transaction then takes up to three times as long. To pin them side by side,
// a backend must know whose it is, which it can tell of a process but not of a thread.
type lane struct {
	cpu            string
	first, clients int
	threads        int
}

func (j Job) lanes() []lane {
	count := j.Threads(j.Clients, j.Placing)
	if j.Placing == Unpinned {
		return []lane{{cpu: "any", clients: j.Clients, threads: count}}
	}
	lanes := make([]lane, count)
	from := max(0, slices.Index(j.cpus, j.FirstCPU))
	for i := range lanes {
		first := i * j.Clients / count
		next := (i + 1) * j.Clients / count
		lanes[i] = lane{
			cpu: strconv.Itoa(j.cpus[(from+i)%len(j.cpus)]), first: first, clients: next - first, threads: 1,
		}
	}
	return lanes
}

// seed is within the range of pgbench's integers.
func (j Job) seed() uint64 { return j.Seed % (1 << 62) }

// arguments are the supervisor's.
func (j Job) arguments() []string {
	var lines []string
	for _, l := range j.lanes() {
		line := fmt.Sprintf("%s --client %d --jobs %d --random-seed %d",
			l.cpu, l.clients, l.threads, j.seed()+uint64(l.first))
		if j.Placing == ByClient {
			line += fmt.Sprintf(" --define client_id=%d", l.first)
		}
		lines = append(lines, line)
	}
	// All clients have the same seeds in these, as they would in one pgbench. The script's own come
	// later, and win.
	seeds := []string{
		"--define", fmt.Sprint("default_seed=", j.seed()), "--define", fmt.Sprint("random_seed=", j.seed()),
	}
	args := slices.Concat([]string{strconv.Itoa(len(j.Script.Text) + 1), strings.Join(lines, "\n")},
		seeds, j.Script.Arguments(scriptFile), []string{"--no-vacuum", "--log", "--protocol", j.Protocol})
	if j.goesOn {
		args = append(args, "--failures-detailed", "--verbose-errors")
	}
	if j.Transactions > 0 {
		return append(args, "--transactions", strconv.Itoa(j.Transactions), j.Address)
	}
	return append(args, "--time", endless, j.Address)
}
