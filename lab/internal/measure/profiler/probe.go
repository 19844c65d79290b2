package profiler

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// This file talks to the part of splab_probe that follows a backend through the user's SQL.
// extension/probe/src/places/places.h has the model.

// startPlaces is an item for the SELECT that opens a gate.
func startPlaces(period time.Duration, glance bool) string {
	return fmt.Sprintf("splab.places_start(%d, %t)", period.Microseconds(), glance)
}

// stopPlaces is an item for the SELECT that closes a gate. That statement is followed like
// any other, and then left out by this text.
const stopPlaces = "pg_catalog.to_json(splab.places_stop())"

// usage is what stopPlaces says of a run.
type usage struct {
	CPU       time.Duration `json:"cpu_ns"` // without the workers'
	TempBytes int64         `json:"temp_bytes"`
}

// report is what one process has to tell. Its places have ids of their own.
type report struct {
	Places []reportedPlace
	// Marks is the address at which a frame of the stack means the first place, or 0.
	Marks uint64
	JIT   bool
	// Definer is set if a function of the user's went through fmgr_security_definer.
	Definer bool
	// NoLines is why lines of PL/pgSQL may be missing, or is empty.
	NoLines string `json:"no_lines"`
	Glances []glance

	// The rest is a worker's, or a backend's of pgbench. Window numbers the runs of a worker's
	// leader from 1, and Worker its fellows from 0.
	Window, Worker int
	LaunchedFrom   int           `json:"launched_from"`
	StartUp        time.Duration `json:"start_up_ns"`
	CPU            time.Duration `json:"cpu_ns"`
	Ticks          []tick
	Maps           string
}

type reportedPlace struct {
	record.Place
	Source string
	// MultiExec is a node's child that has no hook of its own, or 0.
	MultiExec int `json:"multi_exec"`
}

// glance is a look at a backend from a thread of its own.
type glance struct {
	At    time.Duration // since 1970
	Place int
	Wait  uint32
}

// readReports gives the backend's report and those of its workers, and starts them all afresh.
func readReports(ctx context.Context, conn *wire.Conn) (backend *report, workers []*report, err error) {
	reports, err := askForReports(ctx, conn, "splab.places_report()")
	if err != nil {
		return nil, nil, err
	}
	return reports[0], reports[1:], nil
}

func askForReports(ctx context.Context, conn *wire.Conn, call string) (reports []*report, _ error) {
	text, err := conn.Value(ctx, "select pg_catalog.encode("+call+", 'base64')")
	if err != nil {
		return nil, err
	}
	lines, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(lines) {
		r := &report{}
		if err := json.Unmarshal(line, r); err != nil {
			return nil, fmt.Errorf("the probe's report is damaged, as by a full disk: %w", err)
		}
		reports = append(reports, r)
	}
	return reports, nil
}

// nameWaits asks the server, as only it knows its wait events.
func (r *recording) nameWaits(ctx context.Context, conn *wire.Conn) error {
	for _, runs := range r.backends {
		for _, x := range runs {
			for _, h := range x.allHits() {
				if _, named := r.waits[h.wait]; named || h.wait == 0 {
					continue
				}
				name, err := conn.Value(ctx, fmt.Sprintf("select splab.wait_event_name(%d)", h.wait))
				if err != nil {
					return err
				}
				r.waits[h.wait] = name
			}
		}
	}
	return nil
}
