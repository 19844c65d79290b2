package ingest

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// ScriptRecord is one record of perf script, with the details that a profile drops.
type ScriptRecord struct {
	Thread int
	At     time.Duration // by the clock that perf record was given
	// Event is set on a sample, as in "cpu-clock:u". Any other record has a Note
	// instead, as in "PERF_RECORD_SWITCH OUT preempt".
	Event, Note string
	Stack       []*ScriptFrame // leaf first
}

// ScriptFrame is a line of a stack. Equal lines share one.
type ScriptFrame struct {
	Address        uint64
	Symbol, Module string
}

// ReadScriptRecords reads the output of a perf script that splab ran itself, with
// the fields tid, time, event, ip, sym and dso. Unlike Read, it passes over nothing.
func ReadScriptRecords(r io.Reader) ([]ScriptRecord, error) {
	var records []ScriptRecord
	frames := map[string]*ScriptFrame{}
	in := newLines(r, splitAt('\n'))
	for in.next() {
		var err error
		switch {
		case len(in.text) == 0:
		case in.text[0] != '\t':
			var next ScriptRecord
			next, err = parseRecord(in.text)
			records = append(records, next)
		case len(records) == 0:
			err = errors.New("a frame before any sample")
		default:
			f := frames[string(in.text)]
			if f == nil {
				f, err = parseScriptFrame(in.text)
				frames[string(in.text)] = f
			}
			last := &records[len(records)-1]
			last.Stack = append(last.Stack, f)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read perf script's line %.120q: %w", in.text, err)
		}
	}
	return records, in.err()
}

func parseRecord(line []byte) (ScriptRecord, error) {
	h, _ := parseHeader(line)
	thread, errThread := strconv.Atoi(string(h.task))
	at, errAt := time.ParseDuration(string(h.time) + "s")
	if errThread != nil || errAt != nil {
		return ScriptRecord{}, errors.New("it lacks a thread or a time")
	}
	r := ScriptRecord{Thread: thread, At: at, Event: string(h.event)}
	if h.sideband {
		r.Note = strings.Join(strings.Fields(string(h.rest)), " ")
	}
	return r, nil
}

func parseScriptFrame(line []byte) (*ScriptFrame, error) {
	f, _ := cutFrame(line)
	address, err := strconv.ParseUint(string(f.address), 16, 64)
	symbol, module := splitModule(f.text)
	return &ScriptFrame{Address: address, Symbol: string(symbol), Module: string(module)}, err
}
