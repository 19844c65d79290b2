package counter

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"splab/lab/internal/measure"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// A meter is a set of counts that can be taken from the same sample.
type meter struct {
	name   string
	counts []record.Count
}

var (
	cpuMeter  = meter{"cpu", []record.Count{"instructions", "cycles"}}
	workMeter = meter{"work", []record.Count{
		"peak_rss_bytes", "page_faults", "major_page_faults", "buffer_hits", "buffer_reads",
		"wal_bytes", "wal_records", "statements_parsed", "statements_planned", "executor_starts",
		"executor_runs", "transactions", "subtransactions", "planning_ns", "execution_ns",
	}}
	memoryMeter  = meter{"memory", record.MemoryCounts}
	syscallMeter = meter{"syscall", []record.Count{record.EverySyscall}}

	// meters are in the order in which they must run: "work" leaves hooks in
	// the backend, whose instructions "cpu" would count, and "memory" and
	// "syscall" leave it pages and copy-on-write faults that "work" would count.
	meters = []meter{cpuMeter, workMeter, memoryMeter, syscallMeter}
)

// settle lets the backend go back to sleep before a sample, as it has when
// someone attaches strace. Otherwise the first request may arrive so soon that
// the backend never waits for it, and makes two system calls fewer.
const settle = 5 * time.Millisecond

// A reading is what one meter made of one sample.
type reading struct {
	counts      map[record.Count]float64
	missing     map[record.Count]string
	diagnostics []record.Diagnostic
	callers     callers // of the memory meter
}

// take runs the meter over one sample.
func (m meter) take(ctx context.Context, backend measure.Backend) (reading, error) {
	// An empty window shows whether the meter works here without spending a
	// sample, and gets the loading of its code out of the way.
	trial, err := m.read(ctx, backend.Conn(), func() error { return nil })
	if err != nil || len(trial.counts) == 0 {
		return trial, err
	}
	if err := backend.Reset(ctx); err != nil {
		return reading{}, err
	}
	r, err := m.read(ctx, backend.Conn(), func() error {
		time.Sleep(settle)
		_, err := backend.Run(ctx)
		return err
	})
	if err != nil {
		return reading{}, err
	}
	return r, backend.Finish(ctx)
}

// read counts the requests that work sends on conn. After an error the meter
// may still be running, and stops when conn is closed.
func (m meter) read(ctx context.Context, conn *wire.Conn, work func() error) (reading, error) {
	if err := conn.Exec(ctx, "select splab.count_start('"+m.name+"')"); err != nil {
		return reading{}, err
	}
	if err := work(); err != nil {
		return reading{}, err
	}
	rows, err := conn.Rows(ctx, "select name, value, note from splab.count_stop()")
	if err != nil {
		return reading{}, err
	}

	r := reading{counts: map[record.Count]float64{}, missing: map[record.Count]string{}}
	for _, row := range rows {
		name := record.Count(row[0])
		switch value, note := row[1], row[2]; {
		case name == "":
			r.diagnostics = append(r.diagnostics, record.Diagnostic{Code: record.PartlyCounted, Text: note})
		case value == "":
			r.missing[name] = note
		default:
			if r.counts[name], err = strconv.ParseFloat(value, 64); err != nil {
				return reading{}, fmt.Errorf("count %s: %w", name, err)
			}
		}
	}
	return r, nil
}
