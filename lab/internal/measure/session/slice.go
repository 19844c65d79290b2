package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

// wholeWindow never closes. Its period sets how often the probe looks for parallel workers.
var wholeWindow = timing.Window{Period: 10 * time.Millisecond, Length: 10 * time.Millisecond}

// tryTurns ends the trial of a result with long samples. It finds what the result's backends
// need for taking turns, other than what only a timed sample can show.
func (t *trial) tryTurns(ctx context.Context) error {
	r := t.result
	switch {
	case r.site.Server.Extension(build.Probe) != nil:
		r.noTurns = "is on a server without splab's probe"
	case r.cold:
		r.noTurns = "starts with cold caches"
	case r.first.Work != nil:
		r.noTurns = "writes"
	case t.relock != "":
		r.noTurns = "holds an advisory lock"
	case !r.mayAskFirst():
		r.noTurns = "begins with SET TRANSACTION"
	default:
		_, err := takeTurns(ctx, t.conn, wholeWindow, 1, func() error { return t.conn.Exec(ctx, "") })
		reported, ok := errors.AsType[*wire.SQLError](err)
		if !ok {
			return err
		}
		r.noTurns = "cannot take turns (" + reported.Message + ")"
	}
	return nil
}

// isLong goes by the trial, and so may be true of a result that turns out quicker.
func (b *bench) isLong(r *result) bool {
	return !b.session.opts.Whole && r.took >= timing.ShortestSliced
}

func (b *bench) Unsliceable(key record.Key) string {
	r := b.session.result(key)
	var round time.Duration
	for _, other := range b.session.results {
		round += other.took
	}
	switch {
	case !b.isLong(r):
		return ""
	case r.noTurns != "":
		return r.noTurns
	case r.restored:
		return "gets fresh data for each sample"
	case r.site.Timeout > 0 && 2*round > r.site.Timeout:
		return "might outlast --timeout in turns with the others"
	}
	return ""
}

// slicer is a timer whose backend can take turns.
type slicer struct {
	timer
	warmUp timing.Usage
	// wholeLaps are the warm-up's. A sliced statement's would include the others' turns.
	wholeLaps []time.Duration
}

// openSlicer warms its backend under the probe's eye, to learn what a whole sample uses.
func (b *bench) openSlicer(ctx context.Context, r *result, seed uint64) (*slicer, error) {
	opened, err := r.open(ctx, b.cpu, seed)
	if err != nil {
		return nil, err
	}
	s := &slicer{timer: timer{backend: opened, bench: b}}
	err = opened.warm(ctx, func() (err error) {
		s.warmUp, err = opened.sampleWithin(ctx, wholeWindow)
		return err
	})
	if err != nil {
		opened.Close()
		return nil, err
	}
	s.wholeLaps = opened.laps
	return s, nil
}

func (s *slicer) WarmUp() timing.Usage { return s.warmUp }

func (s *slicer) Slice(ctx context.Context, window timing.Window) (timing.Usage, error) {
	used, err := s.sampleWithin(ctx, window)
	if err != nil {
		s.conn.Close() // or the others might wait for ever for its locks
		if reported, ok := errors.AsType[*wire.SQLError](err); ok && !reported.IsServerTrouble() {
			return used, fmt.Errorf("%w (%s)", timing.ErrBeside, reported.Message)
		}
		return used, err
	}
	if s.wholeLaps != nil {
		s.bench.asides[s.result].addLaps(s.wholeLaps)
	}
	return used, nil
}

// sampleWithin is measure.Sample, with the timed part held to a window.
func (b *backend) sampleWithin(ctx context.Context, window timing.Window) (timing.Usage, error) {
	if err := b.Reset(ctx); err != nil {
		return timing.Usage{}, err
	}
	used, err := takeTurns(ctx, b.conn, window, len(b.requests), func() error {
		_, err := b.Run(ctx)
		return err
	})
	if err != nil {
		return used, err
	}
	return used, b.Finish(ctx)
}

// takeTurns holds the requests that send makes to a window.
func takeTurns(
	ctx context.Context, conn *wire.Conn, window timing.Window, requests int, send func() error,
) (timing.Usage, error) {
	err := conn.Exec(ctx, fmt.Sprintf("select splab.turns_start(%d, %d, %d, %d)",
		window.Period.Microseconds(), window.Offset.Microseconds(), window.Length.Microseconds(), requests))
	if err != nil {
		return timing.Usage{}, err
	}
	if err := send(); err != nil {
		return timing.Usage{}, err
	}
	rows, err := conn.Rows(ctx,
		"select cpu_ns, waited_ns, parallel, pages_read, pages_used, peak_rss_bytes from splab.turns_stop()")
	if err != nil {
		return timing.Usage{}, err
	}
	return timing.Usage{
		CPU:       time.Duration(integer(rows[0][0])),
		Waited:    time.Duration(integer(rows[0][1])),
		Parallel:  rows[0][2] == "t",
		PagesRead: integer(rows[0][3]),
		PagesUsed: integer(rows[0][4]),
		PeakBytes: integer(rows[0][5]),
	}, nil
}
