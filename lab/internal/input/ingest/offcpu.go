package ingest

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// An off-CPU profile, as bcc's offcputime writes it, has a stack for each place where a process gave up
// the CPU. Its counts are the time until the process ran again, in a unit that the file does not name.

// offCPUType names the weights of such a profile.
const offCPUType = "off-cpu"

// perfOffCPUEvent is the event of perf record --off-cpu, whose stacks have no frames of the kernel.
const perfOffCPUEvent = "offcpu-time"

// leastInScheduler is the share of the weight that must be in the scheduler. A profile of CPU time has
// stacks there too, but far fewer. An off-CPU profile lacks the kernel's frames in a few of its stacks.
const leastInScheduler = 0.9

// schedulers are the functions in which Linux takes a process off the CPU. A tracer's own may follow them.
var schedulers = []string{"schedule", "__schedule", "finish_task_switch"}

func (f frame) isScheduler() bool {
	name, _, _ := strings.Cut(f.name, ".")                          // as in finish_task_switch.isra.0
	mayBeOwn := name == "schedule" && f.module != record.KernelFile // of the program
	return slices.Contains(schedulers, name) && !mayBeOwn
}

// isOffCPU reports whether nearly all of the weight is in the scheduler.
func (r *foldedReader) isOffCPU() bool {
	var all, switched float64
	for _, row := range r.tally.rows {
		all += float64(row.weight)
		ids := stack(row.stack)
		for i := range ids.depth() {
			if r.frames.list[ids.at(i)].isScheduler() {
				switched += float64(row.weight)
				break
			}
		}
	}
	return switched >= leastInScheduler*all
}

// markWaiting ends each stack as splab's own recordings end a wait.
func markWaiting(p *profile.Profile) {
	function := &profile.Function{ID: uint64(len(p.Function) + 1), Name: record.Waiting}
	waiting := &profile.Location{ID: uint64(len(p.Location) + 1), Line: []profile.Line{{Function: function}}}
	p.Function = append(p.Function, function)
	p.Location = append(p.Location, waiting)
	for _, s := range p.Sample {
		if len(s.Location) == 0 || s.Location[0].Line[0].Function.Name != record.Waiting {
			s.Location = slices.Insert(s.Location, 0, waiting)
		}
	}
}
