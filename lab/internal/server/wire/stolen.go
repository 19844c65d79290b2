package wire

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"
)

// This file measures the time that other processes take from a backend and its client, by Linux's own
// accounts of each. A mean can then leave that time out, and still count every execution.

// usage is what a backend and the thread that talks to it have used so far. It is zero where that is not
// known.
// A container's relay fills in the same fields, in this order.
type usage struct {
	Backend, Client scheduled
	// ChildFaults counts the page faults of the postmaster's children that have exited.
	ChildFaults int64
}

// scheduled is the time that a process has spent on a CPU, and in the queue for one.
type scheduled struct{ Running, Queued time.Duration }

func readUsage(backend int) usage {
	var u usage
	var errs [4]error
	var own, postmaster processStat
	own, errs[0] = readStat(backend)
	postmaster, errs[1] = readStat(own.parent)
	u.Backend, errs[2] = readScheduled(backend, fmt.Sprintf("/proc/%d/schedstat", backend))
	u.Client, errs[3] = readScheduled(0, "/proc/thread-self/schedstat")
	u.ChildFaults = postmaster.childFaults
	if errors.Join(errs[:]...) != nil {
		return usage{}
	}
	return u
}

// readScheduled does not take the running time from the file, which is up to a clock tick behind.
func readScheduled(pid int, file string) (s scheduled, err error) {
	text, err := os.ReadFile(file)
	if err == nil {
		_, err = fmt.Sscan(string(text), new(int64), &s.Queued)
	}
	if err == nil {
		s.Running, err = cpuTime(pid)
	}
	return s, err
}

// processStat has two fields of /proc/PID/stat.
type processStat struct {
	parent      int
	childFaults int64
}

func readStat(pid int) (s processStat, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return s, err
	}
	afterName := string(text[bytes.LastIndexByte(text, ')')+1:])
	skip := new(string)
	_, err = fmt.Sscan(afterName, skip, &s.parent, skip, skip, skip, skip, skip, skip, &s.childFaults)
	return s, err
}

// account fills in Stolen and Running. streamed says that the client read some reply in several pieces.
//
// Time in the queue is stolen, unless the backend and its client were waiting for each other. The backend
// waits for the client for no longer than the client runs. The client waits for about as long, while the
// backend goes to sleep after each reply, but for any length of time while a reply is streamed. And the
// two may be in the queue at once, so no more can be stolen than the time in which neither ran.
//
// Nothing is stolen if the server has ended a process meanwhile. That was a parallel worker, and to queue
// behind its own workers is part of a query's time.
func (p *Played) account(before, after usage, streamed bool) {
	if before == (usage{}) || after == (usage{}) {
		return
	}
	backend := after.Backend.since(before.Backend)
	client := after.Client.since(before.Client)
	p.Running = backend.Running + client.Running
	if after.ChildFaults != before.ChildFaults {
		return
	}
	clientsOwnWait := client.Running
	if streamed {
		clientsOwnWait = backend.Running
	}
	queued := max(0, backend.Queued-client.Running) + max(0, client.Queued-clientsOwnWait)
	p.Stolen = max(0, min(queued, p.Took-p.Running))
}

func (s scheduled) since(before scheduled) scheduled {
	return scheduled{Running: s.Running - before.Running, Queued: s.Queued - before.Queued}
}
