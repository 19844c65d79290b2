package pgbench

import (
	"bufio"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"splab/lab/internal/record"
)

// Log is what one pgbench did. Its times are by that one's clock.
type Log struct {
	// clients has each one's transactions, in order.
	clients [][]transaction
	// Transactions counts them all, the Failures too.
	Transactions int64
	Failures     record.Failures
	// FailedAt counts those by the file:line of their statement.
	FailedAt map[string]int
	// CPU is what pgbench itself used, and Ran how long it took until its last transaction ended.
	CPU, Ran time.Duration
}

// transaction has times since 1970, until setClock.
type transaction struct {
	// begin is the end of its client's last one, so that a client's transactions leave no gaps.
	begin, end time.Duration
	// latency is pgbench's own figure, which a failed one lacks.
	latency time.Duration
	failed  bool
}

func (t transaction) length() time.Duration { return t.end - t.begin }

// readLog reads the two lines of the shell's times, and then each lane's log.
func readLog(lines *bufio.Scanner, lanes []lane) (*Log, error) {
	l := &Log{}
	lines.Scan() // the shell's own
	lines.Scan()
	for field := range strings.FieldsSeq(lines.Text()) {
		used, err := time.ParseDuration(field)
		if err != nil {
			return nil, fmt.Errorf("the shell gave no CPU time for pgbench: %w", err)
		}
		l.CPU += used
	}
	for _, from := range lanes {
		l.clients = append(l.clients, make([][]transaction, from.clients)...)
		for lines.Scan() && lines.Text() != "" {
			if err := l.add(lines.Text(), from); err != nil {
				return nil, fmt.Errorf("pgbench's log is damaged, as by a full disk: %q: %w",
					lines.Text(), err)
			}
		}
	}
	return l, lines.Err()
}

// add takes a line of "client number latency script seconds microseconds".
func (l *Log) add(line string, from lane) error {
	fields := strings.Fields(line)
	if len(fields) != 6 {
		return errors.New("it has not six fields")
	}
	var failure error
	number := func(field string) int64 {
		n, err := strconv.ParseUint(field, 10, 40)
		if err != nil {
			failure = err
		}
		return int64(n)
	}
	client := int64(from.first) + number(fields[0])
	if client >= int64(len(l.clients)) {
		return errors.New("there is no such client")
	}
	t := transaction{
		end: time.Duration(number(fields[4]))*time.Second + time.Duration(number(fields[5]))*time.Microsecond,
	}
	switch outcome := fields[2]; outcome {
	case "deadlock":
		t.failed = true
		l.Failures.Deadlock++
	case "serialization":
		t.failed = true
		l.Failures.Serialization++
	default:
		t.latency = time.Duration(number(outcome)) * time.Microsecond
	}
	l.Transactions++
	l.clients[client] = append(l.clients[client], t)
	return failure
}

// setClock takes the pauses out of all times. A first transaction that failed begins with pgbench.
func (l *Log) setClock(c clock, ahead time.Duration) {
	at := func(logged time.Duration) time.Duration { return c.at(time.Unix(0, int64(logged-ahead))) }
	for _, own := range l.clients {
		for i := range own {
			t := &own[i]
			began := at(t.end - t.latency)
			t.end = at(t.end)
			t.latency = t.end - began
			if i > 0 {
				t.begin = own[i-1].end
			} else if !t.failed {
				t.begin = began
			}
			l.Ran = max(l.Ran, t.end)
		}
	}
}
