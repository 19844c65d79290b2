package profiler

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"splab/lab/internal/server"
)

// perfScript has perf unwind the stacks. Without --no-inline it would run
// addr2line, which can take minutes.
const perfScript = perfSetup + `exec perf script --input "$data" --fields tid,time,event,ip,sym,dso --ns \
	--show-switch-events --show-lost-events --no-inline --no-demangle --max-stack 1024`

type eventKind int

const (
	sampled eventKind = iota
	switchedIn
	slept
	preempted
	lost
)

type event struct {
	kind  eventKind
	at    time.Duration // since 1970
	lost  int
	stack []*scriptFrame // leaf first
}

// endOfStack is the address that perf prints where it could unwind no further.
const endOfStack = ^uint64(0)

// scriptFrame is a line of a stack. Equal lines share one.
type scriptFrame struct {
	address      uint64
	symbol, file string
}

func (f *scriptFrame) inKernel() bool { return f.address>>63 == 1 }

// generated recognises perf's names for executable memory with no file.
func (f *scriptFrame) generated() bool {
	return f.file == "//anon" || strings.HasPrefix(f.file, "/tmp/perf-") && strings.HasSuffix(f.file, ".map")
}

func (f *scriptFrame) inFile() bool {
	return strings.HasPrefix(f.file, "/") && !f.generated() && !f.inKernel()
}

// script is what perf script printed.
type script struct {
	events map[int][]event // by thread, in order of time
	// userOnly is set when perf was not allowed to sample the kernel.
	userOnly bool
	// absolute is set when frames in files have addresses. Some versions of
	// perf print those, and others offsets in the file.
	absolute bool

	samples, lost int
	cut           int // stacks that end in the program's code but short of main
}

func runScript(ctx context.Context, host server.Host, file string) (*script, error) {
	cmd := host.Observer(ctx, "sh", "-c", perfScript, "sh", file)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start perf script: %w", err)
	}
	s, err := parseScript(out)
	_, _ = io.Copy(io.Discard, out) // or perf would never end after a bad line
	if err := cmd.Wait(); err != nil {
		return nil, &perfError{"perf script", err, stderr.String()}
	}
	return s, err
}

// parseScript reads the output of perfScript and nothing else. Package ingest
// reads other people's, which lack the switches and need no addresses.
func parseScript(r io.Reader) (*script, error) {
	s := &script{events: map[int][]event{}}
	frames := map[string]*scriptFrame{}
	var last *event
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		var err error
		switch line := lines.Bytes(); {
		case len(bytes.TrimSpace(line)) == 0:
		case line[0] != '\t':
			last, err = s.addEvent(string(line))
		case last == nil:
			err = errors.New("a frame before any sample")
		default:
			f := frames[string(line)]
			if f == nil {
				f, err = s.parseFrame(string(line))
				frames[string(line)] = f
			}
			if err == nil && f.address != endOfStack {
				last.stack = append(last.stack, f)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read perf script's line %.120q: %w", lines.Text(), err)
		}
	}
	for _, events := range s.events {
		for _, e := range events {
			if n := len(e.stack); n > 1 && e.stack[n-1].inFile() &&
				!slices.ContainsFunc(e.stack, func(f *scriptFrame) bool { return f.symbol == "main" }) {
				s.cut++
			}
		}
	}
	return s, lines.Err()
}

// addEvent reads a line such as "812 1798186997.204279566: cpu-clock:u:".
func (s *script) addEvent(line string) (*event, error) {
	fields := strings.Fields(line)
	if len(fields) < 3 {
		return nil, errors.New("too few fields")
	}
	tid, err := strconv.Atoi(fields[0])
	if err != nil {
		return nil, err
	}
	var e event
	if e.at, err = time.ParseDuration(strings.TrimSuffix(fields[1], ":") + "s"); err != nil {
		return nil, err
	}
	switch what := strings.Join(fields[2:], " "); {
	case what == "PERF_RECORD_SWITCH IN":
		e.kind = switchedIn
	case what == "PERF_RECORD_SWITCH OUT":
		e.kind = slept
	case what == "PERF_RECORD_SWITCH OUT preempt":
		e.kind = preempted
	case strings.HasPrefix(what, "PERF_RECORD_LOST"):
		e.kind = lost
		if e.lost, err = strconv.Atoi(fields[len(fields)-1]); err != nil {
			return nil, err
		}
		s.lost += e.lost
	case strings.HasPrefix(what, "cpu-clock"):
		// The modifiers follow a colon, or a slash in newer versions.
		modifiers := strings.TrimPrefix(fields[2], "cpu-clock")
		s.userOnly = strings.Contains(modifiers, "u") && !strings.Contains(modifiers, "k")
		s.samples++
	default:
		return nil, errors.New("unknown event")
	}
	s.events[tid] = append(s.events[tid], e)
	return &s.events[tid][len(s.events[tid])-1], nil
}

// parseFrame reads a line such as "4a3f20 palloc (/usr/bin/postgres)".
func (s *script) parseFrame(line string) (*scriptFrame, error) {
	hex, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	address, err := strconv.ParseUint(hex, 16, 64)
	if err != nil {
		return nil, err
	}
	symbol, file, _ := strings.Cut(rest, " (")
	f := &scriptFrame{address, symbol, strings.TrimSuffix(file, ")")}
	// No library is 4 GB long, and none is mapped below that.
	s.absolute = s.absolute || f.inFile() && address>>32 != 0
	return f, nil
}
