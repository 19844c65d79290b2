package profiler

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"splab/lab/internal/input/ingest"
	"splab/lab/internal/server/host"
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

// scriptFrame is a line of a stack.
type scriptFrame ingest.ScriptFrame

func (f *scriptFrame) inKernel() bool { return f.Address>>63 == 1 }

// generated recognises perf's names for executable memory with no file.
func (f *scriptFrame) generated() bool {
	return f.Module == "//anon" ||
		strings.HasPrefix(f.Module, "/tmp/perf-") && strings.HasSuffix(f.Module, ".map")
}

func (f *scriptFrame) inFile() bool {
	return strings.HasPrefix(f.Module, "/") && !f.generated() && !f.inKernel()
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

func runScript(ctx context.Context, host host.Host, file string) (*script, error) {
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

// parseScript reads the output of perfScript.
func parseScript(r io.Reader) (*script, error) {
	records, err := ingest.ReadScriptRecords(r)
	if err != nil {
		return nil, err
	}
	s := &script{events: map[int][]event{}}
	for _, r := range records {
		e := event{at: r.At}
		switch {
		case strings.HasPrefix(r.Event, clockEvent):
			e.stack = s.noteSample(r)
		case strings.HasPrefix(r.Note, lostNote):
			e.kind = lost
			if e.lost, err = strconv.Atoi(r.Note[strings.LastIndexByte(r.Note, ' ')+1:]); err != nil {
				return nil, fmt.Errorf("cannot read perf script's %q: %w", r.Note, err)
			}
			s.lost += e.lost
		case switches[r.Note] != sampled:
			e.kind = switches[r.Note]
		default:
			return nil, fmt.Errorf("perf script printed the unknown event %.120q", r.Event+r.Note)
		}
		s.events[r.Thread] = append(s.events[r.Thread], e)
	}
	return s, nil
}

const (
	clockEvent = "cpu-clock"
	lostNote   = "PERF_RECORD_LOST" // ends with the number of records
)

var switches = map[string]eventKind{
	"PERF_RECORD_SWITCH IN":          switchedIn,
	"PERF_RECORD_SWITCH OUT":         slept,
	"PERF_RECORD_SWITCH OUT preempt": preempted,
}

// noteSample learns what a sample tells of the whole recording, and returns its stack.
func (s *script) noteSample(r ingest.ScriptRecord) []*scriptFrame {
	s.samples++
	// The modifiers follow a colon, or a slash in newer versions.
	modifiers := strings.TrimPrefix(r.Event, clockEvent)
	s.userOnly = strings.Contains(modifiers, "u") && !strings.Contains(modifiers, "k")

	var stack []*scriptFrame
	for _, line := range r.Stack {
		if f := (*scriptFrame)(line); f.Address != endOfStack {
			stack = append(stack, f)
			// No library is 4 GB long, and none is mapped below that.
			s.absolute = s.absolute || f.inFile() && f.Address>>32 != 0
		}
	}
	if n := len(stack); n > 1 && stack[n-1].inFile() && !isWhole(stack) {
		s.cut++
	}
	return stack
}

func isWhole(stack []*scriptFrame) bool {
	return slices.ContainsFunc(stack, func(f *scriptFrame) bool { return f.Symbol == "main" })
}
