package session

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server"
)

// Trial is what one untimed run of a cell showed.
type Trial struct {
	Answer *Answer
	// Plan outlines the plans of the statements that have one.
	Plan string
	// RoundTrip is the time of an empty request, which every request includes.
	RoundTrip time.Duration
	// WALInMemory is set if the timed part wrote WAL, and no disk is behind that.
	WALInMemory bool
}

// Try runs a cell once, to learn its answer. Cells that get the same seed draw
// the same random values.
func (c *Cell) Try(ctx context.Context, seed int64) (Trial, error) {
	s, err := c.open(ctx, server.FreeCPU(), uint64(seed))
	if err != nil {
		return Trial{}, err
	}
	defer s.Close()
	var trial Trial
	values := c.draw(s.rng)
	statements := slices.Clone(c.SQL)
	for i := range statements {
		statements[i].Text = c.literal(statements[i].Text, values)
	}
	if err := s.Reset(ctx); err != nil {
		return trial, err
	}
	walBefore, err := c.walInMemory(ctx)
	if err != nil {
		return trial, err
	}
	if len(c.Check) == 0 {
		trial.Answer, err = s.answer(ctx, statements)
	} else if _, err = s.Run(ctx); err == nil {
		trial.Answer, err = s.answer(ctx, c.Check)
	}
	s.owed = err == nil
	if err != nil {
		return trial, err
	}
	walAfter, err := c.walInMemory(ctx)
	if err != nil {
		return trial, err
	}
	trial.WALInMemory = walAfter != walBefore
	if err := s.Finish(ctx); err != nil {
		return trial, err
	}
	if trial.RoundTrip, err = s.roundTrip(ctx); err != nil {
		return trial, err
	}
	trial.Plan = s.outline(ctx, statements)
	return trial, context.Cause(ctx)
}

// walInMemory returns where the server's WAL ends, or "" if that is on a disk.
// It asks on a connection of its own, as the cell's may be within a transaction.
func (c *Cell) walInMemory(ctx context.Context) (string, error) {
	if !server.InMemory(c.Server.Info().FileSystem) {
		return "", nil
	}
	conn, err := c.Server.Connect(ctx, "postgres")
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.Value(ctx, "select pg_catalog.pg_current_wal_insert_lsn()")
}

func (s *session) answer(ctx context.Context, statements sqlscript.Script) (*Answer, error) {
	answer := &Answer{}
	var changed int64
	for _, statement := range statements {
		var err error
		if statement.CopyIn || statement.Gexec || statement.Begins("explain") { // whose output holds times
			err = s.cell.runOne(ctx, s.conn, statement)
		} else {
			var types []uint32
			limited, cancel := s.conn.Limit(ctx, s.cell.Timeout)
			var rows int64
			rows, err = s.conn.Each(limited, statement.Text,
				func(columns []uint32) { answer, types = &Answer{}, columns },
				func(row [][]byte) { answer.add(row, types) })
			cancel()
			changed += rows
		}
		if err != nil {
			return nil, s.cell.failed(ctx, statement, withRepeatHint(err))
		}
	}
	answer.sort()
	answer.Changed = changed
	return answer, nil
}

func (s *session) roundTrip(ctx context.Context) (time.Duration, error) {
	empty, err := server.Encode(&pgproto3.Query{})
	if err != nil {
		return 0, err
	}
	times := make([]time.Duration, 9)
	for i := range times {
		if times[i], err = s.play(ctx, []server.Request{empty}); err != nil {
			return 0, err
		}
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// outline keeps only the nodes of each plan, as versions spell the rest
// differently. A statement that cannot be explained on its own is left out.
func (s *session) outline(ctx context.Context, statements sqlscript.Script) string {
	var nodes []string
	for _, statement := range statements {
		if !statement.BeginsAny("select", "with", "table", "values", "insert", "update", "delete", "merge", "execute") ||
			strings.Contains(statement.Text, ";") { // what follows a semicolon would be run
			continue
		}
		rows, _ := s.conn.Rows(ctx, "explain (costs off) "+statement.Text)
		for i, row := range rows {
			if line := strings.TrimSpace(row[0]); i == 0 || strings.HasPrefix(line, "->") {
				node, _, _ := strings.Cut(strings.TrimLeft(line, "-> "), " on ")
				nodes = append(nodes, node)
			}
		}
	}
	return strings.Join(nodes, " > ")
}
