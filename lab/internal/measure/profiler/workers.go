package profiler

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// workerRuns is what the parallel workers of a run did.
type workerRuns struct {
	hits []hit
	// cpu is all that they used, and startUp the part from before they could sample
	// themselves. startUps has a hit for each worker.
	cpu, startUp time.Duration
	startUps     []hit
}

func (w *workerRuns) add(other workerRuns) {
	w.hits = append(w.hits, other.hits...)
	w.startUps = append(w.startUps, other.startUps...)
	w.cpu += other.cpu
	w.startUp += other.startUp
}

// follow ends a backend's part of a recording. It merges its places, and gives its runs their
// workers. The process is nil if places are not being followed.
func (r *recording) follow(ctx context.Context, conn *wire.Conn, runs []run) (*process, error) {
	if r.tree == nil {
		return nil, nil
	}
	backend, workers, err := readReports(ctx, conn)
	if err != nil {
		return nil, err
	}
	for _, x := range runs {
		r.followed += x.executions
	}
	leader := r.tree.add(backend, rootPlace)
	for _, w := range workers {
		if w.Window >= 1 && w.Window <= len(runs) {
			runs[w.Window-1].workers.add(r.readWorker(w, leader.id(backend.launcherOf(w))))
		}
	}
	return leader, nil
}

// launcherOf is the leader's own place that launched a worker. The leader may have gone on to
// another Gather of the same plan before the worker looked, but a Gather's number is one
// less than its child's.
func (leader *report) launcherOf(worker *report) int {
	top := slices.IndexFunc(worker.Places, func(p reportedPlace) bool {
		return p.Kind == record.InNode && p.Parent == rootPlace
	})
	statementOf := func(id int) int {
		for leader.Places[id].Kind == record.InNode {
			id = leader.Places[id].Parent
		}
		return id
	}
	isItsGather := func(p reportedPlace) bool {
		return p.Kind == record.InNode && strings.HasPrefix(p.Name, "Gather") &&
			p.Number+1 == worker.Places[top].Number
	}
	if top < 0 || isItsGather(leader.Places[worker.LaunchedFrom]) {
		return worker.LaunchedFrom
	}
	for id, p := range leader.Places {
		if isItsGather(p) && statementOf(id) == statementOf(worker.LaunchedFrom) {
			return id
		}
	}
	return worker.LaunchedFrom
}

func (r *recording) readWorker(w *report, launchedFrom int) workerRuns {
	r.tree.workers = max(r.tree.workers, w.Worker+1)
	var x run
	reader := tickReader{recording: r, space: symbol.ParseMaps(w.Maps), process: r.tree.add(w, launchedFrom)}
	reader.read(&x, w.Ticks)
	start := []*profile.Location{r.Location(record.Site{Name: record.WorkerStart})}
	return workerRuns{
		hits: x.hits, cpu: w.CPU, startUp: w.StartUp,
		startUps: []hit{{stack: start, periods: 1, place: launchedFrom}},
	}
}
