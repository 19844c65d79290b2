package profiler

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/server/host"
)

// perfSetup keeps perf from the user's configuration, ~/.debug and the network.
// $1 is its data file.
const perfSetup = `data=$1
shift
export LC_ALL=C HOME="${data%/*}" PERF_CONFIG=/dev/null DEBUGINFOD_URLS=
`

// perfRecord runs perf so that it ends when its standard input does. That is
// the one signal that crosses `docker exec`, and it comes even if splab is
// killed. perf ends with its workload, here a cat that passes on the commands.
const perfRecord = perfSetup + `mkfifo "$data.control" && exec 3<>"$data.control" && rm "$data.control" &&
exec perf record "$@" --output "$data" --control fd:3,1 -- sh -c 'exec cat >&3 2>&-'`

const (
	// perfPatience is how long perf may take to answer or to write out its data.
	perfPatience = time.Minute
	// perfGrace is how long an unwanted perf has to go by itself.
	perfGrace = time.Second
)

// perfProcess is a running perf record. It must be abandoned in the end, even if finished.
type perfProcess struct {
	commands io.WriteCloser
	acks     chan struct{}
	kill     context.CancelFunc

	ended  chan struct{} // closed once err and stderr may be read
	err    error
	stderr bytes.Buffer
}

// startPerf returns once perf is listening.
func startPerf(ctx context.Context, host host.Host, file string, args []string) (*perfProcess, error) {
	// Killing a client of a container would leave perf running in it.
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	p := &perfProcess{acks: make(chan struct{}, 1), ended: make(chan struct{}), kill: kill}
	cmd := host.Observer(life, "sh", slices.Concat([]string{"-c", perfRecord, "sh", file}, args)...)
	cmd.Stderr = &p.stderr
	cmd.WaitDelay = perfGrace
	commands, errIn := cmd.StdinPipe()
	replies, errOut := cmd.StdoutPipe()
	err := errors.Join(errIn, errOut)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, fmt.Errorf("cannot start perf: %w", err)
	}
	p.commands = commands
	go p.watch(cmd, replies)
	if err := p.command(ctx, "disable"); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *perfProcess) watch(cmd *exec.Cmd, replies io.Reader) {
	for lines := bufio.NewScanner(replies); lines.Scan(); {
		if strings.Trim(lines.Text(), "\x00") == "ack" {
			select {
			case p.acks <- struct{}{}:
			default:
			}
		}
	}
	p.err = cmd.Wait()
	close(p.ended)
}

// command returns when perf has obeyed. After an error perf is gone.
func (p *perfProcess) command(ctx context.Context, word string) error {
	_, _ = io.WriteString(p.commands, word+"\n") // a dead perf is seen below, with the reason
	if err := p.await(ctx, p.acks); err != nil {
		return err
	}
	select {
	case <-p.ended:
		return p.failure()
	default:
		return nil
	}
}

// finish returns when the data file is whole.
func (p *perfProcess) finish(ctx context.Context) error {
	_ = p.commands.Close() // already closed if perf has died
	if err := p.await(ctx, nil); err != nil {
		return err
	}
	if p.err != nil {
		return p.failure()
	}
	return nil
}

// await returns nil when ack comes or perf ends.
func (p *perfProcess) await(ctx context.Context, ack <-chan struct{}) error {
	ctx, cancel := context.WithTimeoutCause(ctx, perfPatience,
		fmt.Errorf("perf has not answered for %v", perfPatience))
	defer cancel()
	select {
	case <-ack:
	case <-p.ended:
	case <-ctx.Done():
		p.abandon()
		return context.Cause(ctx)
	}
	return nil
}

func (p *perfProcess) abandon() {
	_ = p.commands.Close() // may be closed already
	select {
	case <-p.ended:
	case <-time.After(perfGrace):
	}
	p.kill()
	<-p.ended
}

func (p *perfProcess) failure() error {
	p.kill()
	return &perfError{"perf record", p.err, p.stderr.String()}
}

// perfError is the end of a perf command that should have gone on, or succeeded.
type perfError struct {
	command string
	exit    error // nil for exit status 0
	stderr  string
}

func (e *perfError) Unwrap() error { return e.exit }

func (e *perfError) Error() string {
	text := e.command + " ended early"
	if e.exit != nil {
		text = fmt.Sprintf("%s failed (%v)", e.command, e.exit)
	}
	var said []string
	for line := range strings.Lines(e.stderr) {
		line = strings.TrimSpace(line)
		if line != "" && line != "Error:" && !strings.HasPrefix(line, "Events ") &&
			!strings.HasPrefix(line, "[ perf record") {
			said = append(said, line)
		}
	}
	if len(said) > 0 {
		text += ": " + strings.Join(said[:min(len(said), 3)], " ")
	}
	return text
}
