package count

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"splab/lab/internal/server"
)

// settle lets the backend go back to sleep before a sample, as it has when
// someone attaches strace. Otherwise the first request may arrive so soon that
// the backend never waits for it, and makes two system calls fewer.
const settle = 5 * time.Millisecond

// A reading is what one meter made of one sample.
type reading struct {
	counts   map[string]float64
	missing  map[string]string
	warnings []string
}

// take runs the meter over a few samples.
func (m meter) take(ctx context.Context, subject server.Subject) ([]reading, error) {
	// An empty window shows whether the meter works here without spending a
	// sample, and gets the loading of its code out of the way.
	trial, err := m.read(ctx, subject.Conn(), func() error { return nil })
	if err != nil || len(trial.counts) == 0 {
		return []reading{trial}, err
	}

	var readings []reading
	for n := range repeats {
		if err := subject.Reset(ctx); err != nil {
			return nil, err
		}
		began := time.Now()
		r, err := m.read(ctx, subject.Conn(), func() error {
			time.Sleep(settle)
			_, err := subject.Run(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
		readings = append(readings, r)
		if n == 0 && time.Since(began) > m.patience {
			break
		}
	}
	return readings, nil
}

// read counts the requests that work sends on conn. After an error the meter
// may still be running, and stops when conn is closed.
func (m meter) read(ctx context.Context, conn *server.Conn, work func() error) (reading, error) {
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

	r := reading{counts: map[string]float64{}, missing: map[string]string{}}
	for _, row := range rows {
		switch name, value, note := row[0], row[1], row[2]; {
		case name == "":
			r.warnings = append(r.warnings, note)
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

// add merges the readings of one meter. A count is missing only if no reading
// has it. A system call that only some readings name was made zero times in
// the others, unless the tracer failed in those.
func (r *Result) add(readings []reading) {
	names := map[string]bool{}
	for _, one := range readings {
		for name := range one.counts {
			names[name] = true
		}
	}

	for _, one := range readings {
		for name := range names {
			if _, failed := one.missing[name]; !failed && len(one.counts) > 0 {
				r.Samples[name] = append(r.Samples[name], one.counts[name])
			}
		}
		for name, reason := range one.missing {
			if !names[name] && (len(one.counts) > 0 || len(names) == 0) {
				r.Missing[name] = reason
			}
		}
		for _, warning := range one.warnings {
			if !slices.Contains(r.Warnings, warning) {
				r.Warnings = append(r.Warnings, warning)
			}
		}
	}
}
