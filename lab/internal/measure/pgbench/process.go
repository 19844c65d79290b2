package pgbench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"time"
)

// supervisor runs pgbench, which is $0, for as long as its own standard input is open. That
// begins with a script of $1 bytes. Each line after it names a signal, and gets an empty line
// for an answer. The end of input, which the kernel gives even after kill -9 of splab, kills pgbench.
//
// $2 has a line for each lane: its CPU or "any", and its own arguments. Once all have gone, it
// prints an exit status, their CPU time, and their logs with an empty line after each. Those
// wait in files until then, so that splab has nothing to read while a sample runs.
//
// SIGALRM is how --time ends pgbench. It is ignored until pgbench is ready for it.
const supervisor = `size=$1 lanes=$2; shift 2
trap '' ALRM PIPE
dir=$(mktemp -d) && cd "$dir" || exit
trap 'cd / && rm -rf "$dir"' EXIT
head -c "$size" >` + scriptFile + `
pids=
while read -r cpu own; do
  case $cpu in any) pin= ;; *) pin="taskset -c $cpu" ;; esac
  $pin "$0" $own "$@" </dev/null >/dev/null 2>errors.${#pids} &
  pids="$pids $!"
done <<END
$lanes
END
echo
exec 3<&0
( while read -r signal <&3; do kill -s "$signal" $pids; echo; done
  kill -s KILL $pids ) 2>/dev/null &
watcher=$!
status=0
for pid in $pids; do wait $pid 2>/dev/null || status=$?; done
kill $watcher 2>/dev/null
wait $watcher 2>/dev/null
echo $status
times
for pid in $pids; do cat pgbench_log.$pid pgbench_log.$pid.* 2>/dev/null; echo; done
cat errors.* >&2`

// Process is a pgbench that has started. Whoever starts one must Close it.
type Process struct {
	job     Job
	signals io.WriteCloser
	answers chan struct{}
	clock   clock

	// The rest may be read once ended is closed.
	ended chan struct{}
	log   *Log
	err   error
}

// Start returns as soon as pgbench has been launched, which is when its clock reads zero.
func (j Job) Start(ctx context.Context) (*Process, error) {
	// Close ends it, as killing the supervisor would leave its files.
	cmd, err := j.owner.ClientUnder(context.WithoutCancel(ctx), supervisor, "pgbench", j.arguments()...)
	if err != nil {
		return nil, err
	}
	p := &Process{job: j, answers: make(chan struct{}, 1), ended: make(chan struct{})}
	var stdout, stderr io.Reader
	var pipeErrs [3]error
	p.signals, pipeErrs[0] = cmd.StdinPipe()
	stdout, pipeErrs[1] = cmd.StdoutPipe()
	stderr, pipeErrs[2] = cmd.StderrPipe()
	if err := errors.Join(pipeErrs[:]...); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start pgbench: %w", err)
	}
	go p.read(cmd, stdout, stderr)
	if err := p.tell(ctx, j.Script.Text); err != nil {
		p.Close()
		return nil, err
	}
	p.clock.started = time.Now()
	return p, nil
}

// read takes all that the supervisor prints.
func (p *Process) read(cmd *exec.Cmd, stdout, stderr io.Reader) {
	defer close(p.ended)
	var said complaints
	var reading sync.WaitGroup
	reading.Go(func() { said = readComplaints(stderr) })
	lines := bufio.NewScanner(stdout)
	for lines.Scan() && lines.Text() == "" {
		select {
		case p.answers <- struct{}{}:
		default: // nobody waits for it any more
		}
	}
	status := lines.Text()
	p.log, p.err = readLog(lines, p.job.lanes())
	_, _ = io.Copy(io.Discard, stdout) // what follows a damaged line
	reading.Wait()
	_ = cmd.Wait() // the status that matters is pgbench's
	if status != "0" {
		p.err = said.explain(p.job, status)
	} else if p.err == nil {
		said.addUnlogged(p.log)
		p.log.FailedAt = said.failedAt(p.job.Script)
	}
}

// tell sends a line, and waits for its answer. It is no error that pgbench has ended well.
func (p *Process) tell(ctx context.Context, line string) error {
	_, _ = io.WriteString(p.signals, line+"\n") // fails only when the supervisor has gone
	select {
	case <-p.answers:
		return nil
	case <-p.ended:
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Now is how long pgbench has run. It must not be paused.
func (p *Process) Now() time.Duration { return p.clock.at(time.Now()) }

// Wait lets so much time pass, unless pgbench ends first.
func (p *Process) Wait(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-p.ended:
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Sample lets a window of about that length pass.
func (p *Process) Sample(ctx context.Context, length time.Duration) (Window, error) {
	from := p.Now()
	err := p.Wait(ctx, length)
	return Window{From: from, To: p.Now()}, err
}

// Pause stops pgbench. Its backends finish the statements that they have.
func (p *Process) Pause(ctx context.Context) error {
	err := p.tell(ctx, "STOP")
	p.clock.pause(time.Now())
	return err
}

// Resume follows Pause.
func (p *Process) Resume(ctx context.Context) error {
	p.clock.resume(time.Now())
	return p.tell(ctx, "CONT")
}

// ResumeToEnd is Resume, for only the transactions that are under way.
func (p *Process) ResumeToEnd(ctx context.Context) error {
	if err := p.tell(ctx, "ALRM"); err != nil {
		return err
	}
	return p.Resume(ctx)
}

// Finish has each client end its transaction, or its number of them, and returns the log.
// pgbench must not be paused.
func (p *Process) Finish(ctx context.Context) (*Log, error) {
	const again = 100 * time.Millisecond
	for !p.hasEnded() {
		if p.job.Transactions == 0 {
			if err := p.tell(ctx, "ALRM"); err != nil {
				return nil, err
			}
		}
		if err := p.Wait(ctx, again); err != nil {
			return nil, err
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	p.log.setClock(p.clock, p.job.Ahead)
	return p.log, nil
}

func (p *Process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Close kills pgbench, if it has not finished.
func (p *Process) Close() {
	const patience = 5 * time.Second
	_ = p.signals.Close() // fails only when the supervisor has gone
	select {
	case <-p.ended:
	case <-time.After(patience): // a container that hangs goes with its server
	}
}
